// Translates OpenCode 1's names and rules into the engine's terms.

import { markStock } from "../requests.js"

// The engine and the person's rules know an action by its name in version 2.
/** @type {Record<string, string>} */
const RENAMED = { bash: "shell", task: "subagent" }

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
