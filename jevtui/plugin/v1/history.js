// Translates OpenCode 1's messages into the engine's terms, and its cuts back.

import { withoutRepeats } from "../compactor.js"
import { outputOf, textOf } from "./api.js"
import { renamed } from "./requests.js"

/** @typedef {import("@opencode-ai/sdk/v2").ToolStateCompleted | import("@opencode-ai/sdk/v2").ToolStateError} Finished */
/** @typedef {import("@opencode-ai/sdk/v2").ToolPart & {state: Finished}} Result A finished call. */

const LOADED = /(\n\n<system-reminder>\n)([^]*)(\n<\/system-reminder>)$/

/**
 * A cut is kept in its call's metadata, beside the original.
 * @param {import("./api.js").Message[]} messages
 * @param {import("./api.js").Api} api
 * @returns {import("../compactor.js").History}
 */
export function historyOf(messages, api) {
  const results = messages.flatMap(({ parts }) => parts.filter(isResult))
  /** @type {Set<Result>} */
  const changed = new Set()
  return {
    entries: () =>
      messages.map(({ info, parts }) => parts.flatMap((part) => entriesOf(part, info.role === "assistant" && info.summary ? "summary" : info.role))),
    cut({ outputs, inputs }) {
      for (const [place, part] of results.entries()) {
        if (place in outputs) part.state.metadata = { ...part.state.metadata, pruned: outputs[place] }
        if (place in inputs) part.state.metadata = { ...part.state.metadata, prunedInput: inputs[place] }
        if (place in outputs || place in inputs) changed.add(part)
      }
    },
    async save() {
      for (const part of changed) await api.save(part)
    },
    apply() {
      const summary = textOf(messages.findLast(({ info }) => info.role === "assistant" && info.summary)?.parts ?? [])
      for (const { state } of results) {
        let { input, output } = pruned(state)
        if (state.metadata?.loaded) output = output.replace(LOADED, (_, open, text, close) => ((text = withoutRepeats(text, summary)) ? open + text + close : ""))
        Object.assign(state, { input, [state.status === "error" ? "error" : "output"]: output })
      }
    },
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

/** @param {Finished} state */
function pruned(state) {
  return { input: state.metadata?.prunedInput ?? state.input, output: String(state.metadata?.pruned ?? outputOf(state)) }
}

/** @type {(part: import("./api.js").Part, role: string) => object[]} */
function entriesOf(part, role) {
  if (part.type === "text") return part.text && !part.ignored ? [{ role, text: part.text }] : []
  if (part.type === "reasoning") return [{ role: "reasoning", text: part.text }]
  if (part.type === "file") return [{ role, text: `[Attached ${part.mime}]` }]
  if (!isResult(part)) return []
  const error = part.state.status === "error" || Boolean(part.state.metadata?.exit)
  return [{ role: "tool", id: part.callID, tool: renamed(part.tool), error, ...pruned(part.state) }]
}
