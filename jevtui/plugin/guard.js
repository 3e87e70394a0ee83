// The questions that every version of OpenCode puts to the engine, and what a failure means.

import { dirname } from "node:path"
import { fileURLToPath } from "node:url"
import { causeOf } from "./engine.js"
import { capped } from "./requests.js"

/** @typedef {{session: string, call?: string}} Origin */
/**
 * @typedef {object} Reply
 * @property {string} id
 * @property {"allow" | "ask" | "deny"} effect
 * @property {string} [by]
 * @property {string} message
 * @property {string[]} hints
 * @property {string[]} [answeredPrompts]
 * @property {string[]} [overwrites]
 * @property {boolean} [contained] It may only be started through its launcher.
 * @property {object} [exposure] Goes back to the engine with the call's result.
 */
/**
 * @typedef {object} Result
 * @property {string} tool
 * @property {string} source The URL, path or command.
 * @property {string[]} texts
 * @property {boolean} [failed] The text is an error's message.
 * @property {number} [exitCode]
 * @property {boolean} [fetched]
 * @property {number} [attachments]
 * @property {object} [exposure]
 */

export const FOLDER = dirname(fileURLToPath(import.meta.url))
const PROTOCOL = 1
const MAX_TASK_LENGTH = 4_000
// Far more than OpenCode shows a model, and within the engine's limit for a message.
export const MAX_TEXT_LENGTH = 2_000_000
const MAX_SESSIONS = 2_000
const HISTORIES_KNOWN = 50
const WAY_OUT = `If that goes on, the user should run \`jevtui doctor\`, or delete ${FOLDER} to remove the guard.`

export class Guard {
  /** @type {Map<string, string>} */
  #roots = new Map()
  /** @type {Map<string, Map<string, string>>} By session: each text seen, and its scrubbed form. */
  #known = new Map()
  /** @type {Map<string, true>} The refusals that jevtui itself has worded. */
  #refusals = new Map()
  #engine
  #workspace
  #parentOf

  /**
   * @param {import("./engine.js").Engine} engine
   * @param {string} workspace
   * @param {(session: string) => Promise<string | undefined>} parentOf
   */
  constructor(engine, workspace, parentOf) {
    this.#engine = engine
    this.#workspace = workspace
    this.#parentOf = parentOf
    engine.on("approval.answered", ({ message }) => void this.#own(message))
  }

  /**
   * The session that the person types in: this one, unless it is a subagent's.
   * @param {string} session
   * @returns {Promise<string>}
   */
  async rootOf(session) {
    let root = this.#roots.get(session)
    if (!root) {
      const parent = await this.#parentOf(session)
      root = parent ? await this.rootOf(parent) : session
      remember(this.#roots, session, root)
    }
    return root
  }

  /**
   * An origin in the engine's terms.
   * @template {Origin} Given
   * @param {Given} origin
   */
  async locate(origin) {
    return { workspace: this.#workspace, root: await this.rootOf(origin.session), ...origin }
  }

  /**
   * The prompt, scrubbed, or else a note in its place. OpenCode shows that, and not a hook's error.
   * @param {string} session
   * @param {string} text
   */
  async prompt(session, text) {
    let scrubbed
    try {
      scrubbed = await this.scrub(session, "Your prompt", text)
    } catch (error) {
      return this.#vouch(session, `${unchecked("prompt", error)} Tell the user so, and do nothing else.`)
    }
    await this.happened({ session }, "prompt", scrubbed)
    return this.#vouch(session, scrubbed)
  }

  /**
   * A text that comes with a prompt, scrubbed, or else a note in its place.
   * @param {string} session
   * @param {string} source
   * @param {string} text
   */
  async attachment(session, source, text) {
    return this.#vouch(session, await this.scrub(session, source, text).catch((error) => unchecked("attachment", error)))
  }

  /**
   * Spares a safe text another check when it comes back in the session's history.
   * @param {string} session
   * @param {string} text
   */
  #vouch(session, text) {
    remember(this.#known, session, (this.#known.get(session) ?? new Map()).set(text, text), HISTORIES_KNOWN)
    return text
  }

  /**
   * @param {string} session
   * @param {string} source
   * @param {string} text
   * @returns {Promise<string>}
   */
  async scrub(session, source, text) {
    const given = { workspace: this.#workspace, session, source, texts: [text] }
    return (await this.#askTwice("text.scrub", given))?.[0] ?? text
  }

  /**
   * For what has no effect: an engine that died meanwhile is worth one more try.
   * @param {string} method
   * @param {object} params
   */
  #askTwice(method, params) {
    const ask = () => this.#engine.call(method, params)
    return ask().catch(ask)
  }

  /**
   * Gives the safe form of each of a history's texts. Only new ones go to the engine.
   * @param {string} session
   * @param {string} source
   * @param {string[]} texts
   * @param {(text: string) => Promise<string | undefined>} [guardOtherwise] For a text that needs more.
   * @returns {Promise<(text: string) => string>}
   */
  async scrubHistory(session, source, texts, guardOtherwise) {
    const before = this.#known.get(session)
    const [now, failed] = [new Map(), new Map()]
    for (const text of new Set(texts)) {
      if (before?.has(text)) now.set(text, before.get(text))
      else {
        try {
          now.set(text, (await guardOtherwise?.(text)) ?? (await this.scrub(session, source, text)))
        } catch (error) {
          failed.set(text, unchecked("text", error))
        }
      }
    }
    remember(this.#known, session, now, HISTORIES_KNOWN)
    return (text) => now.get(text) ?? failed.get(text) ?? text
  }

  /**
   * Null if the engine needs to know `hostEffect` first. Any failure is a denial.
   * @param {"request" | "call"} form A subject in the engine's terms, or an OpenCode 1 call as it is.
   * @param {Origin} origin
   * @param {() => Promise<object>} describe
   * @returns {Promise<Reply | null>}
   */
  async decide(form, origin, describe) {
    try {
      const params = { protocol: PROTOCOL, ...(await describe()), ...(await this.locate(origin)) }
      const reply = await this.#engine.call(`approval.${form}`, params)
      if (reply && reply.effect !== "allow") this.#own(reply.message)
      return reply
    } catch (error) {
      return { id: "", effect: "deny", message: this.#own(notRun(error)), hints: [] }
    }
  }

  /** @param {string} refusal */
  #own(refusal) {
    remember(this.#refusals, refusal, true)
    return refusal
  }

  /**
   * The members of a tool's input in which markers become secrets again, if any. Throws to refuse.
   * @param {Origin} origin
   * @param {string} tool
   * @param {unknown} input
   * @returns {Promise<Record<string, string> | undefined>}
   */
  async restored(origin, tool, input) {
    if (!JSON.stringify(input)?.includes("[REDACTED:")) return
    const { texts, refusal } = await this.locate(origin)
      .then((located) => this.#askTwice("input.restore", { ...located, tool, input }))
      .catch((error) => ({ refusal: notRun(error) }))
    if (refusal) throw new Error(this.#own(refusal))
    return Object.keys(texts).length ? texts : undefined
  }

  /**
   * Scrubs, in place, the diffs that OpenCode is about to store of an edit.
   * @param {string} session
   * @param {string} source
   * @param {any} metadata
   */
  async scrubDiffs(session, source, metadata) {
    for (const holder of [metadata, metadata?.filediff, ...(metadata?.files ?? [])]) {
      for (const key of ["diff", "patch"]) {
        if (typeof holder?.[key] === "string") holder[key] = await this.scrub(session, source, holder[key]).catch(() => "")
      }
    }
  }

  /**
   * What the model may read in place of a result, or null if that is the result itself.
   * @param {Origin} origin
   * @param {Result} result
   * @returns {Promise<string[] | null>}
   */
  async result(origin, result) {
    const texts = result.texts.map((text) => capped(text, MAX_TEXT_LENGTH))
    const source = capped(result.source, MAX_TASK_LENGTH)
    try {
      const guarded = await this.#askTwice("result.guard", { ...(await this.locate(origin)), ...result, source, texts })
      return guarded ?? (result.texts.some((text) => text.length > MAX_TEXT_LENGTH) ? texts : null)
    } catch (error) {
      return [unchecked("output", error)]
    }
  }

  /**
   * What the model may read in place of an error's message.
   * @param {Origin} origin
   * @param {Omit<Result, "texts">} call
   * @param {string} message
   */
  async failure(origin, call, message) {
    // A denial is jevtui's own text, and must get through when the engine is down.
    if (this.#refusals.has(message)) return message
    return (await this.result(origin, { ...call, texts: [message], failed: true }))?.join("\n") ?? message
  }

  /**
   * @param {Origin} origin
   * @param {"prompt" | "error"} kind
   * @param {string} text
   */
  happened(origin, kind, text) {
    return this.tell("session.happened", origin, { kind, text: capped(text, MAX_TASK_LENGTH) })
  }

  /**
   * A notification. It is dropped if the host cannot say whose subagent the session is.
   * @param {string} method
   * @param {Origin} origin
   */
  async tell(method, origin, more = {}) {
    const located = await this.locate(origin).catch(() => undefined)
    if (located) this.#engine.notify(method, { ...located, ...more })
  }
}

/** @param {unknown} error */
function notRun(error) {
  return `jevtui could not check this, so it did not run: ${causeOf(error)}. ${WAY_OUT}`
}

/**
 * @param {string} what
 * @param {unknown} error
 */
function unchecked(what, error) {
  return `jevtui could not check this ${what} for secrets, so it is left out: ${causeOf(error)}. ${WAY_OUT}`
}

/**
 * @template Value
 * @param {Map<string, Value>} map
 * @param {string} key
 * @param {Value} value
 */
export function remember(map, key, value, limit = MAX_SESSIONS) {
  map.delete(key)
  map.set(key, value)
  if (map.size > limit) map.delete(map.keys().next().value ?? key)
}
