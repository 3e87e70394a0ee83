// Starts a command that is to be contained through its launcher.
//
// OpenCode 1 has one shell for all calls, so that is set to a script which hands the marked ones over.

import { existsSync } from "node:fs"
import { callKey } from "./approvals.js"

export class Shell {
  /** @type {{shell?: string}} */
  #config = {}
  /** @type {string | null} */
  #standIn = null
  /** The one in the person's config. */
  own = ""

  /** The one that runs a command in the end. Empty if OpenCode is left to choose. */
  get real() {
    return (this.#config.shell === this.#standIn ? this.own : this.#config.shell) || process.env.SHELL || ""
  }

  /** OpenCode would use a plain shell if another plugin had replaced ours, or the file were gone. */
  get canContain() {
    return !!this.#standIn && this.#config.shell === this.#standIn && existsSync(this.#standIn)
  }

  /**
   * @param {{shell?: string}} config
   * @param {(own: string) => Promise<string | null>} standInFor
   */
  async replaceIn(config, standInFor) {
    if (config.shell !== this.#standIn) this.own = config.shell ?? ""
    this.#config = config
    this.#standIn = await standInFor(this.own)
    if (this.#standIn) config.shell = this.#standIn
  }
}

/**
 * @param {import("./index.js").Host} host
 * @returns {import("./index.js").Hooks}
 */
export function containment({ engine, guard, calls, shell, workspace }) {
  return {
    config: (config) =>
      shell.replaceIn(/** @type {{shell?: string}} */ (config), (configured) =>
        engine.call("contain.shell", { workspace, configured, environment: process.env }).catch(() => null),
      ),

    async "shell.env"({ sessionID, callID }, { env }) {
      const call = calls.get(callKey(sessionID, callID))
      if (!call?.decision?.contained) return
      if (!shell.canContain) throw new Error("jevtui could not contain this, so it did not run. Try again.")
      const launch = { ...call.origin, shell: shell.own, environment: { ...process.env, ...env } }
      env.JEVTUI_LAUNCHER = await engine.call("contain.launch", await guard.locate(launch))
    },
  }
}
