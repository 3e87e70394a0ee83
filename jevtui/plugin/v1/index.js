// The adapter for OpenCode 1.

import { connect } from "../core.js"
import { Api } from "./api.js"
import { approvals } from "./approvals.js"
import { compaction } from "./compaction.js"
import { containment, Shell } from "./containment.js"
import { Asides, judge } from "./judge.js"
import { Notes } from "./notes.js"
import { offers } from "./offers.js"
import { reading } from "./reading.js"
import { routing } from "./routing.js"
import { watching } from "./watching.js"

/** @typedef {import("@opencode-ai/plugin").Hooks} Hooks */
/**
 * What a feature's half of the plugin is given in OpenCode 1. It returns its hooks.
 * @typedef {import("../core.js").Core & Version1} Host
 * @typedef {object} Version1
 * @property {Api} api
 * @property {string} worktree
 * @property {Notes} notes
 * @property {Shell} shell
 * @property {Asides} asides
 * @property {Map<string, import("./approvals.js").ToolCall>} calls The latest tool calls.
 */

// Hooks run in this order, so a prompt is scrubbed before anything else sees it.
const FEATURES = [approvals, containment, reading, judge, offers, watching, routing, compaction]

/**
 * It must not throw: OpenCode would go on without the plugin. Nor may it wait for OpenCode's API,
 * which waits for it.
 * @type {import("@opencode-ai/plugin").Plugin}
 */
export async function server({ client, directory, worktree }) {
  const api = new Api(client)
  const parentOf = async (/** @type {string} */ session) => (await api.session(session)).parentID
  const core = connect(directory, parentOf, ({ title, message }) => api.toast(title, message))
  const asides = new Asides(api)
  const notes = new Notes(core, api)
  const host = { ...core, api, worktree, notes, asides, shell: new Shell(), calls: new Map() }

  /** @type {Hooks} */
  const own = {
    async event({ event: { type, properties } }) {
      if (!asides.has(/** @type {any} */ (properties)?.sessionID)) core.emit(type, properties)
    },
    dispose: async () => core.engine.close(),
  }
  const features = await Promise.all(FEATURES.map((feature) => feature(host)))
  const isTheirs = (/** @type {any} */ input, /** @type {any} */ output) =>
    !asides.has(input?.sessionID ?? output?.messages?.[0]?.info.sessionID) && !notes.isOurs(output?.parts)
  return chained([[own], [asides.hooks], ...features.map((hooks) => /** @type {const} */ ([hooks, isTheirs]))])
}

/**
 * OpenCode takes one function for each hook.
 * @param {(readonly [hooks: Hooks, applies?: (input: unknown, output: unknown) => boolean])[]} groups
 * @returns {Hooks}
 */
function chained(groups) {
  /** @type {Record<string, any>} */
  const all = {}
  for (const [{ tool, ...hooks }, applies] of groups) {
    all.tool = { ...all.tool, ...tool }
    for (const [name, hook] of /** @type {[string, Function][]} */ (Object.entries(hooks))) {
      const earlier = all[name]
      all[name] = async (/** @type {unknown} */ input, /** @type {unknown} */ output) => {
        if (earlier) await earlier(input, output)
        if (applies?.(input, output) ?? true) await hook(input, output)
      }
    }
  }
  return all
}
