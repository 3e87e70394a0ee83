// Passes all that the model is about to read through the engine.

import { exitCodeOf, sourceOf } from "../requests.js"
import { shellOutputs } from "./shell-output.js"

// Each of these sends a session's messages to a model.
const REQUESTS = /** @type {const} */ (["context", "compaction", "title", "generate"])

/** @param {import("./index.js").Host} host */
export async function reading(host) {
  const { ctx, guard, calls } = host
  const outputs = shellOutputs(host)

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    prompt.text = await guard.prompt(sessionID, prompt.text)
  })

  // Attached files and the output of background commands pass no other hook.
  for (const request of REQUESTS) await ctx.session.hook(request, scrubMessages)

  /** @param {import("@opencode/plugin/promise/session").SessionRequest} request */
  async function scrubMessages({ sessionID, messages }) {
    const texts = messages.flatMap(({ role, content }) =>
      role === "user" ? content.flatMap((part) => (part.type === "text" ? [part.text] : [])) : [],
    )
    const safe = await guard.scrubHistory(sessionID, "An attachment or a background command", texts, (text) =>
      outputs.redact(sessionID, text),
    )
    messages.forEach((message, place) => {
      const { role, content } = message
      if (role !== "user" || content.every((part) => part.type !== "text" || safe(part.text) === part.text)) return
      messages[place] = {
        ...message,
        content: content.map((part) => (part.type === "text" ? { ...part, text: safe(part.text) } : part)),
      }
    })
  }

  /** @type {WeakSet<object>} */
  const restored = new WeakSet()
  // OpenCode has stored the input by now, so only the tool gets this copy.
  await ctx.tool.hook("execute.before", async (event) => {
    const texts = await guard.restored({ session: event.sessionID, call: event.id }, event.tool, event.input)
    if (texts) restored.add((event.input = Object.assign({}, event.input, texts)))
  })

  await ctx.tool.hook("execute.after", async (event) => {
    const key = `${event.messageID} ${event.id}`
    const origin = { session: event.sessionID, call: event.id }
    const about = { tool: event.tool, source: sourceOf(event.input) }
    const exposure = await outputs.exposureOf(event.input, calls.get(key)?.exposure)
    calls.delete(key)
    if (event.status === "error") {
      const message = await guard.failure(origin, { ...about, exposure }, event.error.message)
      if (message !== event.error.message) Object.assign(event.error, { message })
      return
    }
    const { content = [], metadata, output } = event.result
    if (restored.has(Object(event.input))) await guard.scrubDiffs(event.sessionID, about.source, metadata)
    const parts = typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content
    const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []))
    const files = parts.filter((part) => part.type !== "text")
    // With no content, the model reads the structured output.
    if (!parts.length && output !== undefined) texts.push(JSON.stringify(output))
    /** @type {{tool: string, input?: unknown}[]} */
    const fetches = (metadata?.toolCalls ?? []).filter((/** @type {any} */ call) => call.tool === "fetch")
    if (fetches.length) about.source = fetches.map(({ input }) => sourceOf(input)).join(" ")
    if (exposure && event.tool === "shell") await outputs.remember({ metadata, texts }, exposure)
    const result = { ...about, exposure, texts, fetched: fetches.length > 0, attachments: files.length, exitCode: exitCodeOf(metadata) }
    const guarded = await guard.result(origin, result)
    // The structured output holds the same text, so it goes too.
    if (guarded) {
      event.result = { metadata, content: [{ type: "text", text: guarded.join("\n") }, ...files] }
    }
  })
}
