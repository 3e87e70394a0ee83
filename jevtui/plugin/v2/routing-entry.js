// Keeps the Auto entry in OpenCode 2's model picker.

import { ENDLESS_WINDOW, NOWHERE, OFF, passOn } from "../routing-entry.js"
import { AUTO } from "../routing.js"

/** @typedef {import("./index.js").Host} Host */
/** @typedef {import("../routing.js").ModelRef} ModelRef */
/** @typedef {import("../routing-entry.js").Offer} Offer */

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
