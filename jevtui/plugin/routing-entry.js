// The Auto entry in the model picker. It is no model and has no address.

import { AUTO } from "./routing-facts.js"

/** @typedef {import("./index.js").Host} Host */
/** @typedef {import("./routing-facts.js").ModelRef} ModelRef */
/** @typedef {{name: string | null, effort: boolean, reserves: string[]}} Offer */

/** @type {Offer} */
export const OFF = { name: null, effort: false, reserves: [] }
// Fetching this opens no connection.
export const NOWHERE = "data:,"
// So that OpenCode never compacts for the entry's sake.
export const ENDLESS_WINDOW = 100_000_000

export class Entry {
  offer = OFF
  // Once routing has been on here, the entry stays for the sessions that rest on it.
  hasBeenOn = false
  #ctx
  #engine
  #key

  /** @param {Host} host */
  constructor({ ctx, engine }) {
    this.#ctx = ctx
    this.#engine = engine
    this.#key = `routing/offer/${ctx.location.directory}`
  }

  /** @param {(sessionID: string) => Promise<ModelRef | undefined>} standIn */
  async register(standIn) {
    const ctx = this.#ctx
    const remembered = /** @type {Offer | undefined} */ (await ctx.storage.get(this.#key))
    this.offer = remembered ?? OFF
    this.hasBeenOn = Boolean(remembered)
    await ctx.provider.transform((editor) => {
      if (this.hasBeenOn) editor.add(/** @type {any} */ (provider(this.offer.name)))
    })

    // OpenCode settles on a model before any hook runs, unless a prompt starts the turn. So a
    // step is refused, to be retried on a real model, and a summary or a title is passed on.
    /** @type {WeakMap<Request, string>} */
    const bodies = new WeakMap()
    const ours = { providerID: AUTO.providerID }
    await ctx.session.hook(
      "http.request",
      async (call) => {
        const body = await call.request.text()
        call.request = new Request(NOWHERE)
        bodies.set(call.request, body)
      },
      ours,
    )
    await ctx.session.hook(
      "http.response",
      async (call) => {
        const model = call.kind === "primary" ? undefined : await standIn(call.sessionID)
        const generate = async (/** @type {string} */ prompt) =>
          (await ctx.experimental.generate.text({ model, prompt })).text
        call.response = await passOn(bodies.get(call.request) ?? "", model && generate)
      },
      ours,
    )
  }

  /** Follows the settings. While the engine is down, the last offer stands. */
  async refresh() {
    /** @type {Offer} */
    const offer = await this.#engine.call("routing.offer", { workspace: this.#ctx.location.directory })
    if (JSON.stringify(offer) === JSON.stringify(this.offer)) return
    this.offer = offer
    this.hasBeenOn ||= Boolean(offer.name || offer.effort)
    if (!this.hasBeenOn) return
    await this.#ctx.storage.set(this.#key, offer)
    await this.#ctx.provider.reload()
  }
}

/** @param {string | null} name */
function provider(name) {
  const info = {
    id: AUTO.providerID,
    name: "jevtui",
    activation: "enabled",
    package: "@opencode/ai/providers/openai-compatible",
    settings: { baseURL: NOWHERE, apiKey: "unused" },
  }
  const model = {
    ...AUTO,
    modelID: AUTO.id,
    name: name ?? "Auto (off)",
    // The picker hides a deprecated model, but a session can still start a turn on it.
    status: name ? "active" : "deprecated",
    enabled: true,
    capabilities: { tools: true, input: ["text", "image", "pdf"], output: ["text"] },
    variants: [],
    cost: [],
    // OpenCode defaults to the newest model, and a custom one counts as released at 0.
    time: { released: -1 },
    limit: { context: ENDLESS_WINDOW, output: 32_000 },
  }
  return { info, models: [model] }
}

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
