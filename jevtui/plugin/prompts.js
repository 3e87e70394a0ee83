// Keeps OpenCode's own prompts and the engine's ask cards in step.

import { setAside } from "./setting-aside.js"

/** @typedef {{sessionID: string, action: string, resources: readonly string[], source?: {id: string}}} Evaluation */
/** @typedef {{sessionID: string, requestID: string, decision: "once" | "reject", message?: string}} Reply */
/**
 * @typedef {object} Ask
 * @property {string} id The engine's.
 * @property {Evaluation} evaluation
 * @property {(exposure?: object) => void} onApproved
 * @property {(reason: string) => void} stop Keeps a command from running, though its prompt was answered.
 * @property {string[]} [overwrites] The files of an edit, which nothing can stop by then.
 * @property {string} [requestID] OpenCode's, once its prompt is up.
 * @property {number} [since] From when the person could have answered it.
 * @property {{approved: boolean, message: string, exposure?: object}} [answer] Given in jevtui.
 */

// OpenCode sometimes evaluates a request without meaning to prompt for it.
const PROMPT_EXPECTED_MS = 5_000
const RECONNECT_MS = 500

export class Prompts {
  /** @type {Set<Ask>} */
  #asks = new Set()
  #permission
  #engine
  #toast

  /**
   * @param {{reply: (reply: Reply) => Promise<unknown>}} permission
   * @param {Pick<import("./core.js").Core, "engine" | "toast">} core
   */
  constructor(permission, { engine, toast }) {
    this.#permission = permission
    this.#engine = engine
    this.#toast = toast
    // An answer cannot wait for an engine to start, and its call must be saved as it is then.
    engine.on("close", () => setTimeout(() => this.#asks.size && engine.connect().catch(() => {}), RECONNECT_MS).unref())
  }

  /** @param {Ask} ask */
  expect(ask) {
    this.#asks.add(ask)
    setTimeout(() => {
      if (ask.requestID || !this.#asks.delete(ask)) return
      this.#engine.notify("approval.withdraw", { id: ask.id })
    }, PROMPT_EXPECTED_MS).unref()
  }

  /**
   * @param {Evaluation & {id: string}} prompt
   * @param {number} time
   */
  raised(prompt, time) {
    const ask = [...this.#asks].find(
      ({ requestID, evaluation }) =>
        !requestID &&
        evaluation.sessionID === prompt.sessionID &&
        evaluation.source?.id === prompt.source?.id &&
        evaluation.action === prompt.action &&
        evaluation.resources.join("\0") === prompt.resources.join("\0"),
    )
    if (!ask) return
    Object.assign(ask, { requestID: prompt.id, since: time })
    this.#passOn(ask)
  }

  /**
   * @param {{sessionID: string, requestID: string, reply: string}} reply
   * @param {number} time
   */
  replied({ sessionID, requestID, reply }, time) {
    for (const ask of this.#asks) {
      if (ask.requestID === requestID) {
        this.#asks.delete(ask)
        if (reply !== "reject") ask.onApproved(ask.answer?.exposure)
        const replied = { id: ask.id, reply, waitedMs: time - (ask.since ?? time) }
        // After an answer in jevtui, the engine has just got the call ready.
        if (reply === "reject" || ask.answer?.approved) this.#engine.notify("approval.replied", replied)
        else {
          const refusal = this.#engine.notifyAndBlock("approval.replied", replied)
          if (refusal) this.#preventLoss(ask, refusal)
        }
      } else if (ask.evaluation.sessionID === sessionID && reply !== "once") {
        // OpenCode passes such a reply on to the session's other prompts, which nobody has read.
        ask.since = time
      }
    }
  }

  /** @param {{id: string, approved: boolean, message: string, exposure?: object}} answer */
  answered(answer) {
    const ask = [...this.#asks].find(({ id }) => id === answer.id)
    if (!ask) return
    ask.answer = answer
    if (answer.approved) ask.onApproved(answer.exposure)
    this.#passOn(ask)
  }

  /** @param {string} sessionID */
  forget(sessionID) {
    for (const ask of this.#asks) if (ask.evaluation.sessionID === sessionID) this.#asks.delete(ask)
  }

  /**
   * @param {Ask} ask
   * @param {string} refusal
   */
  #preventLoss({ stop, overwrites = [], evaluation }, refusal) {
    stop(`jevtui did not run this. ${refusal}`)
    const notes = setAside(overwrites)
    if (notes.length) this.#toast({ title: "Not saved as usual", message: [refusal, ...notes].join(" "), session: evaluation.sessionID })
  }

  /** @param {Ask} ask */
  #passOn({ evaluation, requestID, answer }) {
    if (!requestID || !answer) return
    this.#permission
      .reply({
        sessionID: evaluation.sessionID,
        requestID,
        ...(answer.approved ? { decision: "once" } : { decision: "reject", message: answer.message }),
      })
      // The prompt was answered first, and `replied` tells the engine so.
      .catch(() => {})
  }
}
