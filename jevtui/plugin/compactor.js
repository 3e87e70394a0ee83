// Asks the engine when and how a session's history is pruned.

import { causeOf } from "./engine.js"
import { remember } from "./guard.js"

/** @typedef {{session: string, window?: number}} About The window is that of the session's model. */
/** @typedef {Record<string, string>} Outputs The pruned texts, by each result's place. */
/** @typedef {{size: number, forEngine: () => object[][], apply: () => void}} History */
/**
 * @typedef {object} SummaryReply
 * @property {Outputs} outputs
 * @property {string} [summary]
 * @property {boolean} [isTranscript]
 * @property {string} [row] To post at the end.
 * @property {string} [reminder] For the summarizer.
 * @property {string} [refusal]
 */

export const COMMAND = { name: "jev-compact", description: "Prune old tool output now, and keep every message word for word" }
export const RECALL = "jev_recall"

export class Compactor {
  /** @type {Map<string, About & {characters: number}>} Each running session's latest request. */
  #sizes = new Map()
  #core
  #post

  /**
   * @param {import("./core.js").Core} core
   * @param {(session: string, text: string) => Promise<unknown>} post
   */
  constructor(core, post) {
    this.#core = core
    this.#post = post
  }

  /** @returns {Promise<boolean>} */
  hasCommand() {
    return this.#ask("offered", {}).catch(() => true)
  }

  /**
   * Carries out the command, or says in the session why not.
   * @param {string} session
   * @param {() => Promise<unknown>} compact
   */
  command(session, compact) {
    this.#ask("due", { session, at: "command" })
      .then(compact)
      .catch((error) => this.explain(session, `${causeOf(error)}.`))
  }

  /**
   * Applies a history's cuts to its request, with new ones if they are due.
   * @param {About} about
   * @param {History} history
   * @param {(outputs: Outputs) => Promise<unknown>} cutForGood
   */
  async prune(about, history, cutForGood) {
    let characters = history.size
    try {
      const due = await this.#ask("due", { ...about, at: "request", characters })
      if (due === "off") return
      if (due === "now") {
        await cutForGood((await this.#ask("prune", { ...about, messages: wellFormed(history.forEngine()) })).outputs)
        characters = history.size
      }
    } catch (error) {
      this.failed(about.session, error)
    }
    history.apply()
    remember(this.#sizes, about.session, { ...about, characters })
  }

  /** @param {About} about */
  async takesPartInSummary(about) {
    return (await this.#ask("due", { ...about, at: "summary" })) !== "off"
  }

  /**
   * @param {About} about
   * @param {object[][]} messages
   * @param {boolean} explicit
   * @returns {Promise<SummaryReply>}
   */
  summarize(about, messages, explicit) {
    return this.#ask("summarize", { ...about, explicit, messages: wellFormed(messages) })
  }

  /**
   * After a turn that went well.
   * @param {string} session
   * @param {() => Promise<unknown>} compact
   */
  async compactIfDue(session, compact) {
    const size = this.#sizes.get(session)
    this.forget(session)
    if (!size || (await this.#ask("due", { ...size, at: "idle" })) !== "now") return
    // A subagent has finished, and its history will not be read again.
    if ((await this.#core.guard.rootOf(session)) === session) await compact()
  }

  /** @param {string} session */
  forget(session) {
    this.#sizes.delete(session)
  }

  /**
   * Records the failure, and returns what the person is told if they asked for the compaction.
   * @param {string} session
   * @param {unknown} error
   */
  failed(session, error) {
    const { engine, workspace } = this.#core
    engine.notify("compaction.failed", { workspace, session, reason: `${causeOf(error)}.` })
    return `Nothing was compacted. ${causeOf(error)}.`
  }

  /**
   * @param {string} session
   * @param {string} message
   */
  explain(session, message) {
    this.#post(session, `[${COMMAND.name}] ${message}`).catch(() => {})
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  #ask(method, params) {
    return this.#core.engine.call(`compaction.${method}`, { workspace: this.#core.workspace, ...params })
  }
}

/**
 * The engine refuses half a character, which a cut output can end in.
 * @param {object[][]} messages
 */
function wellFormed(messages) {
  return JSON.parse(JSON.stringify(messages, (_, value) => value?.toWellFormed?.() ?? value))
}
