// jevtui's OpenCode plugin. It holds no policy: it asks the engine and carries out the answer.

import { approvals } from "./approvals.js"
import { compaction } from "./compaction.js"
import { connect } from "./core.js"
import { judge } from "./judge.js"
import { NOTICES } from "./notices.js"
import { offers } from "./offers.js"
import { reading } from "./reading.js"
import { routing } from "./routing.js"
import { watching } from "./watching.js"

/**
 * What a feature's half of the plugin is given in OpenCode 2.
 * @typedef {import("./core.js").Core & Version2} Host
 * @typedef {object} Version2
 * @property {import("@opencode/plugin").Plugin.Context} ctx
 * @property {Map<string, import("./approvals.js").ToolCall>} calls The tool calls under way.
 * @property {(name: keyof typeof NOTICES.events, data: any) => void} tell The terminal's half.
 */

// Hooks run in this order, so a prompt is scrubbed before anything else sees it.
const FEATURES = [approvals, reading, judge, offers, watching, routing, compaction]

/** @type {import("@opencode/plugin").Plugin.Plugin & import("@opencode-ai/plugin").PluginModule} */
export default {
  id: "jevtui",
  server: async (input) => (await import("./v1.js")).server(input),
  async setup(ctx) {
    // OpenCode 1 calls this too, with a context that has no hooks.
    if (!ctx.permission) return
    const parentOf = async (/** @type {string} */ sessionID) => (await ctx.session.get({ sessionID })).parentID
    const core = connect(ctx.location.directory, parentOf)
    const { engine } = core
    const terminal = await ctx.rpc.register(NOTICES, {})
    /** @type {Host["tell"]} */
    const tell = (name, data) => void terminal.events.emit(name, data).catch(() => {})
    engine.on("notice", (notice) => tell("notice", notice))
    engine.on("verdict.reached", (verdict) => tell("verdict", verdict))
    engine.on("session.post", ({ session, text }) =>
      ctx.session.synthetic({ sessionID: session, text, description: text, resume: false }),
    )

    const host = { ...core, ctx, calls: new Map(), tell }
    for (const feature of FEATURES) await feature(host)

    const stopping = new AbortController()
    async function followEvents() {
      for await (const event of ctx.event.subscribe({ signal: stopping.signal })) core.emit(event.type, event)
    }
    followEvents().catch(() => {})

    return () => {
      stopping.abort()
      engine.close()
    }
  },
}
