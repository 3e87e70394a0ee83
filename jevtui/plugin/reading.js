// Passes all that the model is about to read through the engine.

import { remember, unchecked } from "./guard.js"
import { EDITING_TOOLS, sourceOf } from "./requests.js"

const SESSIONS_KNOWN = 50

/** @param {import("./index.js").Host} host */
export async function reading({ ctx, guard, calls }) {
  /** @type {Map<string, Map<string, string>>} By session: each text seen, and its scrubbed form. */
  const known = new Map()

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    prompt.text = await guard.prompt(sessionID, prompt.text)
    const texts = known.get(sessionID) ?? new Map()
    remember(known, sessionID, texts.set(prompt.text, prompt.text), SESSIONS_KNOWN)
  })

  // Attached files and the output of background commands pass no other hook.
  await ctx.session.hook("context", async ({ sessionID, messages }) => {
    const before = known.get(sessionID) ?? new Map()
    const texts = messages.flatMap(({ role, content }) =>
      role === "user" ? content.flatMap((part) => (part.type === "text" ? [part.text] : [])) : [],
    )
    /** @type {Map<string, string>} */
    const now = new Map()
    /** @type {Map<string, string>} */
    const failed = new Map()
    for (const text of new Set(texts)) {
      if (before.has(text)) now.set(text, before.get(text))
      else {
        await guard.scrub(sessionID, "An attachment or a background command", [text]).then(
          ([scrubbed]) => now.set(text, scrubbed),
          (error) => failed.set(text, unchecked(error)),
        )
      }
    }
    remember(known, sessionID, now, SESSIONS_KNOWN)
    /** @param {string} text */
    const safe = (text) => now.get(text) ?? failed.get(text) ?? text
    messages.forEach((message, place) => {
      const { role, content } = message
      if (role !== "user" || content.every((part) => part.type !== "text" || safe(part.text) === part.text)) return
      messages[place] = {
        ...message,
        content: content.map((part) => (part.type === "text" ? { ...part, text: safe(part.text) } : part)),
      }
    })
  })

  await ctx.tool.hook("execute.after", async (event) => {
    const key = `${event.messageID} ${event.id}`
    const origin = { session: event.sessionID, call: event.id }
    const about = { tool: event.tool, source: sourceOf(event.input) }
    const exposure = calls.get(key)?.exposure
    calls.delete(key)
    if (event.status === "error") {
      const { message } = event.error
      // A denial is jevtui's own text, and must get through when the engine is down.
      if (message.startsWith("jevtui")) return
      const guarded = await guard.result(origin, { ...about, exposure, texts: [message], failed: true })
      if (guarded) Object.assign(event.error, { message: guarded.join("\n") })
      return
    }
    const { content = [], metadata, output } = event.result
    const parts = typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content
    const texts = parts.flatMap((part) => (part.type === "text" ? [part.text] : []))
    const files = parts.filter((part) => part.type !== "text")
    // With no content, the model reads the structured output.
    if (!parts.length && output !== undefined) texts.push(JSON.stringify(output))
    /** @type {{tool: string, input?: unknown}[]} */
    const fetches = (metadata?.toolCalls ?? []).filter((/** @type {any} */ call) => call.tool === "fetch")
    if (fetches.length) about.source = fetches.map(({ input }) => sourceOf(input)).join(" ")
    const result = { ...about, exposure, texts, fetched: fetches.length > 0, attachments: files.length }
    const guarded = await guard.result(origin, result)
    // The structured output holds the same text, so it goes too.
    if (guarded) {
      event.result = { metadata, content: [{ type: "text", text: guarded.join("\n") }, ...files] }
    }
    if (EDITING_TOOLS.has(event.tool)) {
      const paths = (metadata?.files ?? []).map((/** @type {any} */ each) => each.file)
      guard.happened(origin, "edit", paths.join("\n") || about.source)
    }
  })
}
