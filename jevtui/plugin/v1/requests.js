// Translates an OpenCode 1 tool call into the engine's terms, and into what OpenCode will evaluate.

import { readFileSync, statSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { MAX_DETAIL_LENGTH, capped, markStock, searchedPaths, shellSubject } from "../requests.js"

/** @typedef {import("../requests.js").Subject} Subject */
/**
 * @typedef {object} Request
 * @property {Subject} subject
 * @property {string} permission
 * @property {string[]} patterns What OpenCode matches its rules for `permission` against.
 * @property {string[]} outside And those for `external_directory`.
 */

const MAX_FILE_BYTES = 20_000_000
// The engine and the person's rules know an action by its name in version 2.
/** @type {Record<string, string>} */
const RENAMED = { bash: "shell", task: "subagent" }
/** @type {Record<string, string>} */
const RESOURCE_OF = { webfetch: "url", websearch: "query", skill: "name", task: "subagent_type" }

/** @param {string} name A tool's or a permission's. */
export function renamed(name) {
  return name.replace(/^(bash|task)(?=$| )/, (old) => RENAMED[old])
}

/** @typedef {{permission: string, pattern: string, action: string}} HostRule */

/**
 * @param {HostRule[]} rules
 * @param {readonly import("../requests.js").Rule[]} installed
 */
export function engineRules(rules, installed) {
  const plain = rules.map(({ permission, pattern, action }) => ({ action: permission, resource: pattern, effect: action }))
  // This version ignores version 2's catch-all for `shell`, which would pass for one on `bash` once renamed.
  const applying = plain.filter(({ action, resource }) => !(/^shell\b/.test(action) && /^\**$/.test(resource)))
  return markStock(applying, installed).map((rule) => ({ ...rule, action: renamed(rule.action) }))
}

/**
 * Throws if an argument that names a resource is not text.
 * @param {string} tool
 * @param {any} args
 * @param {{workspace: string, worktree: string}} place
 * @returns {Request}
 */
export function requestOf(tool, args, { workspace, worktree }) {
  /** @param {string} name */
  const text = (name) => {
    if (typeof args?.[name] !== "string") throw new Error(`jevtui: The ${tool} tool needs \`${name}\`, as a string.`)
    return args[name]
  }
  const absolute = (/** @type {string} */ path) => resolve(workspace, path)
  const roots = worktree === "/" ? [workspace] : [workspace, worktree]
  /** @type {(paths: string[], isFolder?: (path: string) => unknown) => string[]} */
  const outside = (paths, isFolder = (path) => statOf(path)?.isDirectory()) =>
    paths
      .filter((path) => roots.every((root) => relative(root, path).split("/")[0] === ".."))
      .map((path) => join(isFolder(path) ? path : dirname(path), "*"))
  /** @type {(subject: Subject, named?: string[]) => Request} */
  const onFiles = (subject, named = subject.resources) => ({
    subject,
    permission: subject.action,
    patterns: named.map((path) => relative(worktree, path)),
    outside: outside(subject.resources, subject.action === "edit" ? () => false : undefined),
  })

  switch (tool) {
    case "bash": {
      const patterns = commandsIn(text("command"))
      return { subject: shellSubject(args), permission: tool, patterns, outside: outside([absolute(args.workdir ?? "")]) }
    }
    case "read":
      return onFiles({ action: "read", resources: [absolute(text("filePath"))] })
    case "grep":
    case "glob": {
      const path = absolute(args.path ?? "")
      const subject = { action: tool, resources: searchedPaths({ ...args, path }), detail: text("pattern") }
      return { subject, permission: tool, patterns: [args.pattern], outside: outside([path]) }
    }
    case "write":
    case "edit": {
      const path = absolute(text("filePath"))
      const content = contentOf(path)
      const change = tool === "write" ? [content, text("content")] : [replaced(content, text("oldString")), text("newString")]
      return onFiles({ action: "edit", resources: [path], detail: capped(diff(path, change), MAX_DETAIL_LENGTH) })
    }
    case "apply_patch": {
      const heads = [...text("patchText").matchAll(/(?:^\s*|\n)\*\*\* (Add File|Update File|Delete File|Move to):([^\n]*)/g)]
      if (!heads.length) throw new Error("jevtui: The patch names no file.")
      const files = heads.map(([, verb, path]) => ({ verb, path: absolute(path.trim()) }))
      const pathsOf = (/** @type {typeof files} */ some) => [...new Set(some.map(({ path }) => path))]
      // A file that is added over another replaces it.
      const overwritten = files.filter(({ verb }) => verb === "Add File").map(({ path }) => [path, contentOf(path)])
      const lost = overwritten.flatMap(([path, content]) => (content ? [diff(path, [content, ""])] : []))
      const subject = {
        action: "edit",
        resources: pathsOf(files),
        removes: pathsOf(files.filter(({ verb }) => verb === "Delete File")),
        detail: capped([args.patchText, ...lost].join("\n"), MAX_DETAIL_LENGTH),
      }
      return onFiles(subject, pathsOf(files.filter(({ verb }) => verb !== "Move to")))
    }
    default: {
      const key = RESOURCE_OF[tool]
      const { [key]: _, format, timeout, ...telling } = args ?? {}
      const patterns = [key ? text(key) : "*"]
      const told = key ? telling : (args ?? {})
      const detail = Object.keys(told).length ? capped(JSON.stringify(told, null, 1), MAX_DETAIL_LENGTH) : ""
      return { subject: { action: renamed(tool), resources: patterns, detail }, permission: tool, patterns, outside: [] }
    }
  }
}

/**
 * A guess at how OpenCode splits a command line. It splits inside quotes too, and so errs towards
 * expecting a prompt.
 * @param {string} line
 */
function commandsIn(line) {
  return line
    .split(/[;|\n()`]|(?<![<>])&(?!>)/)
    .map((command) => command.trim())
    .filter((command) => command && !/^(cd|chdir|pushd|popd)(\s|$)/.test(command))
}

/** @param {string} path */
function statOf(path) {
  try {
    return statSync(path)
  } catch {
    return undefined
  }
}

/** @param {string} path */
function contentOf(path) {
  const stat = statOf(path)
  return stat?.isFile() && stat.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : ""
}

/**
 * What an edit replaces. Text that is not in the file OpenCode finds by its first and last lines.
 * @param {string} content
 * @param {string} wanted
 */
function replaced(content, wanted) {
  if (content.includes(wanted)) return wanted
  const [lines, anchors] = [content.split("\n"), wanted.trim().split("\n")]
  const first = lines.findIndex((line) => line.trim() === anchors[0].trim())
  const last = lines.findIndex((line, place) => place >= first + 2 && line.trim() === anchors.at(-1)?.trim())
  return first < 0 || last < 0 || anchors.length < 3 ? wanted : lines.slice(first, last + 1).join("\n")
}

/**
 * One hunk, from the first line that differs to the last.
 * @param {string} path
 * @param {string[]} change The text before and after.
 */
function diff(path, change) {
  const [before, after] = change.map((text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []))
  const shared = Math.min(before.length, after.length)
  let [start, end] = [0, 0]
  while (start < shared && before[start] === after[start]) start++
  while (start + end < shared && before.at(-1 - end) === after.at(-1 - end)) end++
  /** @type {(sign: string, lines: string[]) => string} */
  const marked = (sign, lines) =>
    lines
      .slice(start, lines.length - end)
      .map((line) => `${sign}${line}\n`)
      .join("")
  return `--- ${path}\n+++ ${path}\n@@\n${marked("-", before)}${marked("+", after)}`
}
