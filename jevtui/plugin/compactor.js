// Asks the engine when and how a session's history is pruned.

import { randomUUID } from "node:crypto"
import { causeOf } from "./engine.js"

/** @typedef {{session: string, window?: number, hostRules?: object}} About The window is that of the session's model. */
/** @typedef {{outputs: Record<string, string>, inputs: Record<string, object>}} Cuts By each result's place. */
/** @typedef {Cuts & {summary?: string, isTranscript?: boolean, row?: string, reminder?: string}} SummaryReply */
/**
 * A request's messages in the engine's terms. The request is not changed until `apply`.
 * @typedef {object} History
 * @property {() => any[][]} entries With the cuts made so far.
 * @property {(cuts: Cuts) => void} cut
 * @property {() => Promise<unknown>} save Makes the cuts hold for later requests, for the prompt cache's sake.
 * @property {() => void} apply
 */

export const COMMAND = { name: "jev-compact", description: "Prune old tool output now, and keep every message word for word" }
export const RECALL = "jev_recall"
const PART_LENGTH = 500_000

/** After a compaction OpenCode loads a folder's instructions again, though a transcript has them. */
export function withoutRepeats(/** @type {string} */ text, /** @type {string} */ summary) {
  if (!text.startsWith("Instructions from: ")) return text
  return text.split(/\n\n(?=Instructions from: )/).filter((file) => !summary.includes(`${file}\n</instructions-`)).join("\n\n")
}

/**
 * @param {import("./core.js").Core} core
 * @param {object} host
 * @param {(session: string, text: string) => Promise<unknown>} host.post
 * @param {(session: string) => Promise<unknown>} host.idle
 * @param {(session: string) => Promise<unknown>} host.compact Resolves when the compaction has ended.
 * @param {(session: string) => Promise<unknown>} [host.withdraw] Cleans up after one that the engine refused.
 */
export function compactorOf({ engine, workspace, guard }, { post, idle, compact, withdraw }) {
  /** @type {Map<string, {refusal?: string}>} The sessions in which `/jev-compact` is at work. */
  const asked = new Map()
  const ask = (/** @type {string} */ method, params = {}) => engine.call(`compaction.${method}`, { workspace, ...params })
  const say = (/** @type {string} */ session, text = "") => post(session, `[${COMMAND.name}] ${text}`).catch(() => {})

  /** @type {(session: string, error: unknown) => {refusal: string}} */
  function failed(session, error) {
    engine.notify("compaction.failed", { workspace, session, reason: `${causeOf(error)}.` })
    return { refusal: `Nothing was compacted. ${causeOf(error)}.` }
  }

  /** @type {(method: string, about: About & {explicit?: boolean}, history: History) => Promise<any>} */
  async function send(method, about, history) {
    const part = { ...about, upload: randomUUID(), start: 0, messages: /** @type {unknown[]} */ ([]) }
    let length = 0
    for (const message of history.entries()) {
      const entries = message.filter(({ role }) => role !== "reasoning")
      if (!entries.length) continue
      if (length > PART_LENGTH) {
        await ask("upload", part)
        part.start += part.messages.splice(0).length
        length = 0
      }
      part.messages.push(entries)
      length += JSON.stringify(entries).length
    }
    return ask(method, part)
  }

  return {
    failed,
    hasCommand: () => ask("offered").catch(() => true),

    /** @type {(about: About, history: History) => Promise<void>} Applies the cuts, with new ones if they are due. */
    async prune(about, history) {
      const sizes = history.entries().flat().map((each) => (each.text ?? each.output + JSON.stringify(each.input)).length)
      try {
        const due = await ask("due", { ...about, at: "request", characters: sizes.reduce((a, b) => a + b, 0) })
        if (due === "off") return
        if (due === "now") {
          history.cut(await send("prune", about, history))
          await history.save()
        }
      } catch (error) {
        failed(about.session, error)
      }
      history.apply()
    },

    /**
     * Throws only to fail the compaction of `/jev-compact`.
     * @type {(session: string, describe: () => Promise<About>, load: () => Promise<History>) => Promise<Partial<SummaryReply>>}
     */
    async summarize(session, describe, load) {
      const request = asked.get(session)
      const reply = await describe()
        .then(async (about) => {
          if ((await ask("due", { ...about, at: "summary" })) === "off") return {}
          const history = await load()
          const reply = await send("summarize", { ...about, explicit: Boolean(request) }, history)
          history.cut(reply)
          if (Object.keys({ ...reply.outputs, ...reply.inputs }).length) history.apply()
          return reply
        })
        .catch((error) => failed(session, error))
      if (reply.row) say(session, reply.row)
      if (!request || !reply.refusal) return reply
      request.refusal = reply.refusal
      // OpenCode shows the stack.
      throw Object.assign(new Error(reply.refusal), { stack: reply.refusal })
    },

    /** @param {string} session Carries out `/jev-compact` in it, or says why not. */
    async command(session) {
      const request = /** @type {{refusal?: string}} */ ({})
      try {
        await ask("due", { session, at: "command" })
        // A refusal is an error in the hook, which would end a turn that is still running.
        await idle(session)
        asked.set(session, request)
        await compact(session)
      } catch (error) {
        if (!request.refusal) say(session, `${causeOf(error)}.`)
      }
      asked.delete(session)
      if (!request.refusal) return
      await withdraw?.(session).catch(() => {})
      say(session, request.refusal)
    },

    /** @param {string} session Its turn went well. */
    async compactIfDue(session) {
      if ((await ask("due", await guard.locate({ session, at: "idle" }))) === "now") await compact(session)
    },
  }
}
