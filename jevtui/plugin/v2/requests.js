// Translates what OpenCode 2 evaluates, and its rules, into the engine's terms.

import { MAX_DETAIL_LENGTH, capped, markStock, searchedPaths } from "../requests.js"

/** @typedef {import("@opencode/plugin/promise/permission").PermissionEvaluation} Evaluation */
/** @typedef {import("../requests.js").Subject} Subject */

/**
 * @param {Evaluation} evaluation
 * @param {string | undefined} tool
 * @returns {Subject}
 */
export function evaluatedSubject({ action, resources, metadata }, tool) {
  /** @type {any} */
  const about = metadata ?? {}
  switch (action) {
    case "shell":
      // A scheduled check, which is no tool call.
      return { action, resources: typeof about.run === "string" ? [about.run] : [...resources] }
    case "grep":
    case "glob":
      return { action, resources: searchedPaths(about), detail: resources.join("\n") }
    case "edit": {
      /** @type {{file: string, patch: string, status: string}[]} */
      const files = about.files ?? []
      const deleted = files.filter((file) => file.status === "deleted").map((file) => file.file)
      return {
        action,
        resources: [...resources],
        removes: tool === "opencode_worktree_remove" ? [...resources] : deleted,
        detail: capped(files.map((file) => file.patch).join(""), MAX_DETAIL_LENGTH),
      }
    }
    default: {
      const { url, format, timeout, ...telling } = about
      const detail = Object.keys(telling).length ? JSON.stringify(telling, null, 1) : ""
      return { action, resources: [...resources], detail }
    }
  }
}

/**
 * @param {import("./index.js").Host} host
 * @param {string} sessionID
 * @param {string} [agent]
 */
export async function hostRules({ ctx, installed }, sessionID, agent) {
  const session = await ctx.session.get({ sessionID })
  const { data } = await ctx.agent.get({ agentID: agent ?? session.agent ?? "build" })
  return markStock([...data.permissions, ...(session.permissions ?? [])], installed.rules)
}
