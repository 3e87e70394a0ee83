// Translates a request's messages into the engine's terms, and its cuts back.

/** @typedef {import("@opencode/plugin/promise/session").SessionContext} Request */
/**
 * The pruned outputs of one session, by `keyOf`. They are applied to every later request, so that
 * the provider's prompt cache holds, and kept in OpenCode's storage, so that they outlive restarts.
 * @typedef {Record<string, string>} Cuts
 */

const CHECKPOINT = /^<conversation-checkpoint>\n.*\n\n<summary>\n([^]*)\n<\/conversation-checkpoint>$/

/** A request's messages with some results cut. The request is not changed until `apply`. */
export class History {
  #request
  /** @type {{key: string, call: any, part: any, message: any}[]} */
  #results = []

  /**
   * @param {Request} request
   * @param {Cuts} cuts
   */
  constructor(request, cuts) {
    this.#request = request
    this.cuts = cuts
    const calls = new Map()
    for (const message of request.messages) {
      for (const part of message.content) {
        // Some providers repeat a call's id in each message.
        if (part.type === "tool-call") calls.set(part.id, { key: `${message.id} ${part.id}`, call: part })
        // A provider reads the results of its own tools back in its own form.
        if (part.type === "tool-result" && calls.has(part.id) && !part.providerExecuted) {
          this.#results.push({ ...calls.get(part.id), part, message })
        }
      }
    }
  }

  /** In characters. */
  get size() {
    let size = 0
    for (const { content } of this.#request.messages) {
      for (const part of content) if (part.type === "text" || part.type === "reasoning") size += part.text.length
    }
    for (const { key, call, part } of this.#results) {
      size += (this.cuts[key] ?? textOf(part.result)).length + (JSON.stringify(call.input)?.length ?? 0)
    }
    return size
  }

  /** @param {unknown} [repeated] The message that OpenCode puts after a summary. */
  forEngine(repeated) {
    const results = Map.groupBy(this.#results, (result) => result.message)
    /** @type {object[][]} */
    const messages = []
    for (const message of this.#request.messages) {
      const { role } = message
      // OpenCode writes its system messages anew.
      if (role === "system") continue
      if (role !== "tool") messages.push([])
      for (const part of message.content) {
        const text = part.type === "media" ? `[Attached ${part.media.mediaType}]` : part.type === "text" && part.text
        const earlier = text && messages.length === 1 && text.match(CHECKPOINT)?.[1]
        if (earlier) messages[0].push({ role: "summary", text: withoutTags(earlier) })
        else if (text) messages.at(-1)?.push({ role, text, followsSummary: message === repeated })
      }
      for (const { key, call, part } of results.get(message) ?? []) {
        const output = this.cuts[key] ?? textOf(part.result)
        const input = call.input?.constructor === Object ? call.input : {}
        messages.at(-1)?.push({ role: "tool", id: call.id, tool: call.name, input, output, error: hasFailed(part) })
      }
    }
    return messages
  }

  /** @param {Record<string, string>} outputs By each result's place. */
  cut(outputs) {
    for (const [place, text] of Object.entries(outputs)) this.cuts[this.#results[Number(place)].key] = text
  }

  apply() {
    for (const { key, part } of this.#results) {
      if (key in this.cuts) part.result = withText(part.result, this.cuts[key])
    }
  }
}

/** @param {string} checkpoint */
function withoutTags(checkpoint) {
  return checkpoint.replace(/\n<\/summary>(?:\n\n<recent-context>\n([^]*)\n<\/recent-context>)?$/, "\n\n$1").trimEnd()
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
