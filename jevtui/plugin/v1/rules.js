// OpenCode 1 does not tell a plugin what its rules say of a call, so this works it out as it does.

import { markStock } from "../requests.js"
import { renamed } from "./requests.js"

/** @typedef {{permission: string, pattern: string, action: string}} HostRule */

export const OUTSIDE = "external_directory"

export class Rules {
  /**
   * @param {HostRule[]} rules The agent's, the session's and those from "always", in that order.
   * @param {readonly import("../requests.js").Rule[]} installed
   */
  constructor(rules, installed) {
    const plain = rules.map(({ permission, pattern, action }) => ({ action: permission, resource: pattern, effect: action }))
    this.all = markStock(plain, installed)
  }

  get forEngine() {
    return this.all.map((rule) => ({ ...rule, action: renamed(rule.action) }))
  }

  /**
   * A pattern that is denied counts too, since its call does not run either.
   * @param {string} permission
   * @param {string[]} patterns
   */
  asks(permission, patterns) {
    return patterns.some((pattern) => this.#ruling(permission, pattern)?.effect !== "allow")
  }

  /**
   * Whether the person has asked for this very prompt, with a rule that is no catch-all.
   * @param {string} permission
   * @param {string[]} patterns
   */
  namesInAsk(permission, patterns) {
    return patterns.some((pattern) => {
      const rule = this.#ruling(permission, pattern)
      return rule?.effect === "ask" && !rule.stock && /[^*]/.test(rule.resource)
    })
  }

  /** @type {(permission: string, pattern: string) => ReturnType<typeof markStock>[number] | undefined} */
  #ruling(permission, pattern) {
    return this.all.findLast((rule) => matches(rule.action, permission) && matches(rule.resource, pattern))
  }
}

/**
 * OpenCode's glob, in which `x *` also matches a bare `x`.
 * @param {string} glob
 * @param {string} text
 */
function matches(glob, text) {
  const source = glob
    .replaceAll("\\", "/")
    .replace(/[.+^${}()|[\]]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".")
    .replace(/ \.\*$/, "( .*)?")
  return new RegExp(`^${source}$`, "s").test(text.replaceAll("\\", "/"))
}
