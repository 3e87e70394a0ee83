// The Auto entry in the model picker. It is no model and has no address.

/** @typedef {{name: string | null, effort: boolean, reserves: string[]}} Offer */

/** @type {Offer} */
export const OFF = { name: null, effort: false, reserves: [] }
// Fetching this opens no connection.
export const NOWHERE = "data:,"
// So that OpenCode never compacts for the entry's sake.
export const ENDLESS_WINDOW = 100_000_000

/**
 * Answers a request that was made of the entry, with the text of a real model if there is one.
 * @param {string} body
 * @param {((prompt: string) => Promise<string>) | undefined} generate
 */
export async function passOn(body, generate) {
  if (!generate) return Response.json({ error: { message: "Auto has no model to run on" } }, { status: 503 })
  return streamed(await generate(flattened(JSON.parse(body).messages)))
}

/** @param {{role: string, content?: string | {text?: string}[], tool_calls?: {function: object}[]}[]} messages */
function flattened(messages) {
  return messages
    .map(({ role, content, tool_calls: calls = [] }) => {
      const texts = typeof content === "string" ? [content] : (content ?? []).map((part) => part.text ?? "")
      return [`[${role}]`, ...texts, ...calls.map((call) => JSON.stringify(call.function))].join("\n")
    })
    .join("\n\n")
}

/** @param {string} content */
function streamed(content) {
  const chunk = { choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }] }
  return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  })
}
