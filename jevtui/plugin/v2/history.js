// Translates a request's messages into the engine's terms, and its cuts back.

import { withoutRepeats } from "../compactor.js"

/** @typedef {import("@opencode/plugin/promise/session").SessionContext} Request */

const CHECKPOINT = /^<conversation-checkpoint>\n.*\n\n<summary>\n([^]*?)\n<\/summary>(?:\n\n<recent-context>\n([^]*)\n<\/recent-context>)?\n<\/conversation-checkpoint>$/

/**
 * @param {Request} request
 * @param {Record<string, any>} cuts The session's pruned outputs and inputs, by call.
 * @param {() => Promise<unknown>} save
 * @param {unknown} [repeated] The message that OpenCode puts after a summary.
 * @returns {import("../compactor.js").History}
 */
export function historyOf(request, cuts, save, repeated) {
  /** @type {{key: string, call: any, part: any, message: any}[]} */
  const results = []
  const calls = new Map()
  for (const message of request.messages) {
    for (const part of message.content) {
      // Some providers repeat a call's id in each message.
      if (part.type === "tool-call") calls.set(part.id, { key: `${message.id} ${part.id}`, call: part })
      // A provider reads the results of its own tools back in its own form.
      if (part.type === "tool-result" && calls.has(part.id) && !part.providerExecuted) results.push({ ...calls.get(part.id), part, message })
    }
  }
  return {
    save,
    entries() {
      const resultsIn = Map.groupBy(results, (result) => result.message)
      /** @type {object[][]} */
      const messages = []
      // OpenCode writes its system messages anew.
      for (const message of request.messages.filter(({ role }) => role !== "system")) {
        if (message.role !== "tool") messages.push([])
        for (const part of message.content) {
          const text = part.type === "media" ? `[Attached ${part.media.mediaType}]` : part.type === "text" && part.text
          const earlier = text && messages.length === 1 && text.match(CHECKPOINT)?.slice(1).filter(Boolean)
          if (earlier) messages[0].push(...earlier.map((text) => ({ role: "summary", text })))
          else if (text) messages.at(-1)?.push({ role: message.role, text, followsSummary: message === repeated })
          else if (part.type === "reasoning") messages.at(-1)?.push({ role: "reasoning", text: part.text })
        }
        for (const { key, call, part } of resultsIn.get(message) ?? []) {
          const input = cuts[`${key} input`] ?? (call.input?.constructor === Object ? call.input : {})
          const output = cuts[key] ?? textOf(part.result)
          messages.at(-1)?.push({ role: "tool", id: call.id, tool: call.name, input, output, error: hasFailed(part) })
        }
      }
      return messages
    },
    cut({ outputs, inputs }) {
      for (const [place, text] of Object.entries(outputs)) cuts[results[Number(place)].key] = text
      for (const [place, input] of Object.entries(inputs)) cuts[`${results[Number(place)].key} input`] = input
    },
    apply() {
      for (const { key, call, part } of results) {
        if (key in cuts) part.result = withText(part.result, cuts[key])
        if (`${key} input` in cuts) call.input = cuts[`${key} input`]
      }
    },
  }
}

/** @param {Request} request */
export function dropRepeatedInstructions({ messages }) {
  const [first, ...rest] = messages.filter(({ role }) => role === "user")
  const textIn = (/** @type {any} */ message) => textsIn(message.content).join("\n")
  for (const message of rest) {
    const text = withoutRepeats(textIn(message), textIn(first))
    const left = /** @type {any[]} */ (text ? [{ ...message, content: [{ type: "text", text }] }] : [])
    if (text !== textIn(message)) messages.splice(messages.indexOf(message), 1, ...left)
  }
}

/**
 * @param {{type: string, value: any}} result
 * @returns {string}
 */
function textOf({ type, value }) {
  if (typeof value === "string") return value
  if (type === "content") return textsIn(value).join("\n")
  if (type === "error" && value?.error) return [value.error.message, ...textsIn(value.content ?? [])].join("\n")
  return JSON.stringify(value) ?? ""
}

/** @param {any[]} content */
function textsIn(content) {
  return content.filter((each) => each.type === "text").map((each) => each.text)
}

/**
 * Attachments stay, and an error stays an error.
 * @param {{type: string, value: any}} result
 * @param {string} text
 */
function withText({ type, value }, text) {
  if (type === "error") {
    return { type, value: value?.error ? { error: { ...value.error, message: text }, content: [] } : text }
  }
  const files = type === "content" ? value.filter((/** @type {any} */ each) => each.type !== "text") : []
  return files.length ? { type, value: [{ type: "text", text }, ...files] } : { type: "text", value: text }
}

/** @param {{name: string, result: {type: string, value: any}}} part */
function hasFailed({ name, result }) {
  // OpenCode adds a text of its own to the output of a command that failed.
  const exited = name === "shell" && /(^|\n)Exited with code [1-9]\d*$/.test(textOf(result).slice(-40))
  return result.type === "error" || exited
}
