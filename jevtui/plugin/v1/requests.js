// Translates OpenCode 1's names and rules into the engine's terms.

// The engine knows a tool or a permission by its name in version 2.
const RENAMED = new Map([["bash", "shell"], ["task", "subagent"]])

/** @param {string} name */
export function renamed(name) {
  return RENAMED.get(name) ?? name
}

/** @typedef {{permission: string, pattern: string, action: string}} HostRule */

/**
 * @param {HostRule[]} rules
 * @param {object[]} installed Those that `jevtui install` added.
 */
export function engineRules(rules, installed) {
  const plain = rules.map(({ permission, pattern, action }) => ({ action: permission, resource: pattern, effect: action }))
  return { version: 1, rules: plain, installed }
}
