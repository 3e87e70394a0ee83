// Translates what OpenCode 2 evaluates into the engine's terms.

import { isAbsolute, resolve } from "node:path"
import { MAX_DETAIL_LENGTH, capped } from "../requests.js"

/** @typedef {import("@opencode/plugin/promise/permission").PermissionEvaluation} Evaluation */
/** @typedef {import("../requests.js").Subject} Subject */

const EVALUATED_OR_INERT = /^(worktree_remove|read_mcp_resource|list_mcp_resources|models|session_rename|\w+_list)$/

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
      return { action, resources: [about.path || "."], include: about.include ?? "", detail: resources.join("\n") }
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
 * For OpenCode's tools that manage OpenCode itself, most of which it puts to no rule.
 * @param {import("./index.js").Host} host
 * @param {{tool: string, sessionID: string, input: any}} event
 * @returns {Promise<Subject | undefined>}
 */
export async function unevaluatedSubject({ ctx }, { tool, sessionID, input }) {
  const action = /^opencode_(.*)/.exec(tool)?.[1]
  if (!action || EVALUATED_OR_INERT.test(action)) return
  if (action !== "session_move") {
    const resource = String(input?.name ?? input?.title ?? "*")
    return { action, resources: [resource], detail: capped(JSON.stringify(input ?? {}, null, 1), MAX_DETAIL_LENGTH) }
  }
  const moved = input?.sessionID ?? sessionID
  const from = (await ctx.session.get({ sessionID: moved })).location.directory
  const named = String(input?.directory).trim()
  const to = isAbsolute(named) || /^~(\/|$)/.test(named) ? named : resolve(from, named)
  // Another session may belong to another project.
  return { action: "session_move", resources: moved === sessionID ? [to] : [to, from] }
}
