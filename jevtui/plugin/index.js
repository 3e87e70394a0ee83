// jevtui's OpenCode plugin. It holds no policy: it asks the engine and carries out the answer.

import { EventEmitter } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { approvals } from "./approvals.js"
import { compaction } from "./compaction.js"
import { Engine } from "./engine.js"
import { FOLDER, Guard } from "./guard.js"
import { judge } from "./judge.js"
import { NOTICES } from "./notices.js"
import { offers } from "./offers.js"
import { reading } from "./reading.js"
import { routing } from "./routing.js"
import { watching } from "./watching.js"

/**
 * What a feature's half of the plugin is given.
 * @typedef {object} Host
 * @property {import("@opencode/plugin").Plugin.Context} ctx
 * @property {Engine} engine
 * @property {Guard} guard
 * @property {EventEmitter} events OpenCode's, by type.
 * @property {Map<string, import("./approvals.js").ToolCall>} calls The tool calls under way.
 * @property {ReturnType<typeof readInstallation>} installed
 * @property {(name: keyof typeof NOTICES.events, data: any) => void} tell The terminal's half.
 */

// Hooks run in this order, so a prompt is scrubbed before anything else sees it.
const FEATURES = [approvals, reading, judge, offers, watching, routing, compaction]

/** @type {import("@opencode/plugin").Plugin.Plugin} */
export default {
  id: "jevtui",
  async setup(ctx) {
    const installed = readInstallation()
    const engine = new Engine(installed.command)
    const events = new EventEmitter()
    const parentOf = async (/** @type {string} */ sessionID) => (await ctx.session.get({ sessionID })).parentID
    const guard = new Guard(engine, ctx.location.directory, parentOf)
    const terminal = await ctx.rpc.register(NOTICES, {})
    /** @type {Host["tell"]} */
    const tell = (name, data) => void terminal.events.emit(name, data).catch(() => {})
    engine.on("notice", (notice) => tell("notice", notice))
    engine.on("verdict.reached", (verdict) => tell("verdict", verdict))
    engine.on("session.post", ({ session, text }) =>
      ctx.session.synthetic({ sessionID: session, text, description: text, resume: false }),
    )
    // So that the first request does not wait for a start. A failure is reported by that request.
    engine.connect().catch(() => {})

    const host = { ctx, engine, guard, events, calls: new Map(), installed, tell }
    for (const feature of FEATURES) await feature(host)

    const stopping = new AbortController()
    async function followEvents() {
      for await (const event of ctx.event.subscribe({ signal: stopping.signal })) {
        try {
          events.emit(event.type, event)
        } catch (error) {
          // One listener's fault must not end the events that withdraw holds.
          console.error("jevtui:", error)
        }
      }
    }
    followEvents().catch(() => {})

    return () => {
      stopping.abort()
      engine.close()
    }
  },
}

/**
 * What `jevtui install` wrote. Without it the plugin must still load, and then denies.
 * @returns {{command: string[], rules: import("./requests.js").Rule[]}}
 */
function readInstallation() {
  try {
    return JSON.parse(readFileSync(join(FOLDER, "installation.json"), "utf8"))
  } catch {
    return { command: ["jevtui", "engine", "start"], rules: [] }
  }
}
