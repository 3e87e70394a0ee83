// The adapter for OpenCode 2.

import { setTimeout as sleep } from "node:timers/promises"
import { connect } from "../core.js"
import { NOTICES } from "../notices.js"
import { within } from "../routing.js"
import { approvals } from "./approvals.js"
import { compaction } from "./compaction.js"
import { containment } from "./containment.js"
import { judge } from "./judge.js"
import { offers } from "./offers.js"
import { reading } from "./reading.js"
import { routing } from "./routing.js"
import { rulesReader } from "./rules.js"
import { watching } from "./watching.js"

/**
 * What a feature's half of the plugin is given in OpenCode 2.
 * @typedef {import("../core.js").Core & Version2} Host
 * @typedef {object} Version2
 * @property {import("@opencode/plugin").Plugin.Context} ctx
 * @property {Map<string, import("./approvals.js").ToolCall>} calls The tool calls under way.
 * @property {ReturnType<typeof rulesReader>} rulesOf
 * @property {(name: keyof typeof NOTICES.events, data: any) => void} tell The terminal's half.
 * @property {(session: string, text: string) => Promise<unknown>} post A row that starts no turn.
 * @property {<T>(work: Promise<T>) => Promise<T | undefined>} atStart Work that is late goes on after the start.
 */

// Hooks run in this order, so a prompt is scrubbed before anything else sees it.
const FEATURES = [approvals, containment, reading, judge, offers, watching, routing, compaction]

// OpenCode lists no models or agents until its plugins have started, and gives up after 5 seconds.
const START_MS = 2_000
const RESUBSCRIBE_MS = 100
// Each event wakes the terminal, so allowed calls reach its sidebar together.
const SIDEBAR_MS = 500

/**
 * Passes on OpenCode's events, and subscribes again whenever their stream fails or ends.
 * @param {Pick<Host["ctx"]["event"], "subscribe">} stream
 * @param {Pick<Host, "events" | "emit">} host
 * @param {AbortSignal} signal
 */
export async function follow(stream, { events, emit }, signal) {
  // OpenCode encodes each event for each subscriber, and every token of a reply is one.
  const types = /** @type {any[]} */ (events.eventNames().filter((type) => type !== "events.lost"))
  while (!signal.aborted) {
    try {
      for await (const event of stream.subscribe({ signal, types })) emit(event.type, event)
    } catch (error) {
      if (!signal.aborted) console.error("jevtui:", error)
    }
    emit("events.lost", {})
    await sleep(RESUBSCRIBE_MS, undefined, { ref: false })
  }
}

/** @param {Host["ctx"]} ctx */
export async function setup(ctx) {
  const startBy = performance.now() + START_MS
  /** @type {Host["atStart"]} */
  const atStart = (work) => within(Math.max(0, startBy - performance.now()), work)
  const parentOf = async (/** @type {string} */ sessionID) => (await ctx.session.get({ sessionID })).parentID
  const terminal = await ctx.rpc.register(NOTICES, {})
  /** @type {Host["tell"]} */
  const tell = (name, data) => void terminal.events.emit(name, data).catch(() => {})
  const core = connect(ctx.location.directory, parentOf, (notice) => tell("notice", notice))
  const { engine } = core
  /** @type {object[]} */
  const untold = []
  const tellVerdicts = () => untold.length && tell("verdicts", { verdicts: untold.splice(0) })
  engine.on("verdict.reached", (verdict) => {
    if (untold.push(verdict) === 1) setTimeout(tellVerdicts, SIDEBAR_MS).unref()
    if (verdict.effect !== "allow") tellVerdicts()
  })
  /** @type {Host["post"]} */
  const post = (sessionID, text) => ctx.session.synthetic({ sessionID, text, description: text, resume: false })
  engine.on("session.post", ({ session, text }) => post(session, text))

  const host = { ...core, ctx, calls: new Map(), tell, post, atStart, rulesOf: rulesReader(core, ctx) }
  for (const feature of FEATURES) await feature(host)

  const stopping = new AbortController()
  void follow(ctx.event, core, stopping.signal)
  return () => {
    stopping.abort()
    engine.close()
  }
}
