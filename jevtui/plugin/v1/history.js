// Translates OpenCode 1's messages into the engine's terms, and its cuts back.

import { outputOf } from "./api.js"
import { renamed } from "./requests.js"

/** @typedef {import("./api.js").Message} Message */
/** @typedef {import("@opencode-ai/sdk/v2").ToolStateCompleted | import("@opencode-ai/sdk/v2").ToolStateError} Finished */
/** @typedef {import("@opencode-ai/sdk/v2").ToolPart & {state: Finished}} Result A finished call. */

/**
 * A request's messages with some results cut. A cut is kept in its call's metadata, beside the
 * original, so it holds for every later request. The model reads it only after `apply`.
 */
export class History {
  #messages
  #results

  /** @param {Message[]} messages */
  constructor(messages) {
    this.#messages = messages
    this.#results = messages.flatMap(({ parts }) => parts.filter(isResult))
  }

  /** In characters. */
  get size() {
    let size = 0
    for (const part of this.#messages.flatMap(({ parts }) => parts)) {
      if (part.type === "text" || part.type === "reasoning") size += part.text.length
      else if (isResult(part)) size += readOf(part).length + JSON.stringify(part.state.input).length
    }
    return size
  }

  forEngine() {
    const messages = this.#messages.map(({ info, parts }) => {
      const role = info.role === "assistant" && info.summary ? "summary" : info.role
      return parts.flatMap((part) => entriesOf(part, role))
    })
    return messages.filter((entries) => entries.length)
  }

  /**
   * Returns the calls that changed.
   * @param {Record<string, string>} outputs By each result's place.
   */
  cut(outputs) {
    return Object.entries(outputs).map(([place, pruned]) => {
      const part = this.#results[Number(place)]
      part.state.metadata = { ...part.state.metadata, pruned }
      return part
    })
  }

  apply() {
    for (const part of this.#results) {
      Object.assign(part.state, { [part.state.status === "error" ? "error" : "output"]: readOf(part) })
    }
  }
}

/**
 * OpenCode has itself cleared a result that is `compacted`, and a provider reads its own back.
 * @param {import("./api.js").Part} part
 * @returns {part is Result}
 */
function isResult(part) {
  if (part.type !== "tool" || part.metadata?.providerExecuted) return false
  return part.state.status === "error" || (part.state.status === "completed" && !part.state.time.compacted)
}

/**
 * @param {Result} part
 * @returns {string}
 */
function readOf({ state }) {
  return String(state.metadata?.pruned ?? outputOf(state))
}

/**
 * @param {import("./api.js").Part} part
 * @param {string} role
 * @returns {object[]}
 */
function entriesOf(part, role) {
  if (part.type === "text") return part.text && !part.ignored ? [{ role, text: part.text }] : []
  if (part.type === "file") return [{ role, text: `[Attached ${part.mime}]` }]
  if (!isResult(part)) return []
  const { status, input, metadata } = part.state
  const error = status === "error" || Boolean(metadata?.exit)
  return [{ role: "tool", id: part.callID, tool: renamed(part.tool), input, output: readOf(part), error }]
}
