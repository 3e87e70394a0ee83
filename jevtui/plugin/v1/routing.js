// Lets the engine choose each OpenCode 1 turn's model and effort. Nothing here may fail a turn.

import { setTimeout as sleep } from "node:timers/promises"
import { remember } from "../guard.js"
import { REFRESH_MS, choosePick, within } from "../routing.js"
import { ENDLESS_WINDOW, NOWHERE, OFF, passOn } from "../routing-entry.js"
import { AUTO, isAuto, isImage, measured, pickOf, pricesOf, windowOf } from "../routing-facts.js"
import { textOf } from "./api.js"

/** @typedef {import("../routing-facts.js").ModelRef} ModelRef */
/** @typedef {import("./api.js").Message} Message */
/** @typedef {import("@opencode-ai/sdk/v2").UserMessage} UserMessage */
/**
 * A session's latest turn, if its model is of our choice.
 * @typedef {object} Routed
 * @property {UserMessage} asked As the person sent it.
 * @property {ModelRef} pick
 * @property {import("../routing-facts.js").Pick[]} failed
 * @property {boolean} [hasFailed]
 * @property {ModelRef} [next] For the message that takes a failed turn up again.
 */

const MESSAGES_READ = 40
// Not the provider's fault, or not to be carried to another provider.
const FINAL_ERRORS = ["MessageAbortedError", "ContextOverflowError", "ContentFilterError"]
const SESSION_HEADER = "x-jevtui-session"
// The terminal opens a new session 50 ms after its first prompt.
const OPENING_MS = 600
// A failed turn is called idle just before its loop ends, and that loop would swallow a prompt.
const WINDING_DOWN_MS = 500

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function routing(host) {
  const { api, engine, events, notes, asides, workspace } = host
  let offer = OFF
  const refresh = async () => void (offer = await engine.call("routing.offer", { workspace }))
  // Auto cannot be added later, so this waits for an engine that is slow to start.
  await refresh().catch(() => {})
  /** @type {Map<string, Routed>} */
  const turns = new Map()

  /**
   * @param {string} sessionID
   * @param {Message[]} messages
   * @param {ModelRef} selected
   * @param {Partial<import("../routing.js").Turn>} [occasion]
   */
  async function choose(sessionID, messages, selected, occasion) {
    const facts = { ...(await catalogFacts(api)), ...sessionFacts(messages) }
    return choosePick(host, offer, { sessionID, selected, facts, ...occasion })
  }

  /**
   * The terminal takes over the model of the last prompt in a session that it opens. While it opens
   * a new one, that is an empty message on the person's selection, and not the pick.
   * @param {string} sessionID
   */
  async function keepSelection(sessionID) {
    if ((await api.session(sessionID)).parentID) return
    const { info } = await notes.write(sessionID, "")
    await sleep(OPENING_MS)
    await api.send("delete", `/session/${sessionID}/message/${info.id}`)
  }

  /**
   * @param {UserMessage} message
   * @param {import("./api.js").Part[]} parts
   */
  async function route(message, parts) {
    const { sessionID } = message
    const before = turns.get(sessionID)
    const isRetry = before?.next && parts.some((part) => part.type === "text" && part.metadata?.jevtui === "retry")
    const pick = isRetry ? before.next : await pickFor(message, parts, notes.isRunning(sessionID) ? before?.pick : undefined)
    if (!pick) return void turns.delete(sessionID)
    remember(turns, sessionID, { asked: { ...message }, pick, failed: isRetry ? before.failed : [] })
    message.model = { providerID: pick.providerID, modelID: pick.id, variant: pick.variant }
  }

  /**
   * @param {UserMessage} message
   * @param {import("./api.js").Part[]} parts
   * @param {ModelRef | undefined} running
   */
  async function pickFor(message, parts, running) {
    const [{ sessionID }, selected] = [message, selectedIn(message)]
    await within(REFRESH_MS, refresh())
    if (!isAuto(selected) && !offer.effort) return
    const messages = await api.messages(sessionID, MESSAGES_READ)
    const files = parts.flatMap((part) => (part.type === "file" ? [{ uri: part.mime }] : []))
    const [pick] = await Promise.all([
      choose(sessionID, messages, selected, { prompt: { text: textOf(parts), files }, running }),
      messages.length || keepSelection(sessionID).catch(() => {}),
    ])
    return pick
  }

  /**
   * No hook can retry a step on another model, so the turn is taken up again once it has ended.
   * @param {Routed} turn
   */
  async function failOver(turn) {
    const { sessionID, agent, model } = turn.asked
    turn.failed.push(pickOf(turn.pick))
    turn.next = await choose(sessionID, await api.messages(sessionID, MESSAGES_READ), selectedIn(turn.asked), { failed: turn.failed })
    // The person may have gone on meanwhile.
    if (!turn.next || turns.get(sessionID) !== turn) return
    const text = `[jevtui] ${pickOf(turn.pick).model} failed. Go on with the last request.`
    const { variant, ...selected } = model
    const parts = [{ type: "text", text, metadata: { jevtui: "retry" } }]
    await api.send("post", `/session/${sessionID}/prompt_async`, { agent, model: selected, variant, parts })
  }

  events.on("session.error", ({ sessionID, error }) => {
    const turn = turns.get(sessionID)
    if (!turn || turn.hasFailed || !notes.isRunning(sessionID) || FINAL_ERRORS.includes(error?.name)) return
    turn.hasFailed = true
    notes
      .idle(sessionID)
      .then(() => sleep(WINDING_DOWN_MS))
      .then(() => failOver(turn))
      .catch(() => {})
  })

  /**
   * Serves `/compact`, which goes to the selected model with no hook before it.
   * @param {unknown} _
   * @param {{headers: Record<string, string>, body: string}} request
   */
  async function standIn(_, { headers, body }) {
    const sessionID = new Headers(headers).get(SESSION_HEADER)
    const model = sessionID && (await choose(sessionID, await api.messages(sessionID, MESSAGES_READ), AUTO))
    return passOn(body, model ? (prompt) => asides.generate(model, prompt) : undefined)
  }

  return {
    async config(config) {
      if (!offer.name) return
      const model = {
        name: offer.name,
        tool_call: true,
        attachment: true,
        modalities: { input: ["text", "image", "pdf"], output: ["text"] },
        limit: { context: ENDLESS_WINDOW, output: 32_000 },
      }
      const options = { baseURL: NOWHERE, apiKey: "unused", fetch: standIn }
      const provider = { name: "jevtui", npm: "@ai-sdk/openai-compatible", options, models: { [AUTO.id]: model } }
      config.provider = { ...config.provider, [AUTO.providerID]: /** @type {any} */ (provider) }
    },
    async "chat.headers"({ sessionID, model }, { headers }) {
      if (isAuto(model)) headers[SESSION_HEADER] = sessionID
    },
    "chat.message": (_, /** @type {any} */ { message, parts }) =>
      route(message, parts).catch((error) => api.toast("jevtui could not route", String(error))),
  }
}

/** @param {UserMessage} message */
function selectedIn({ model: { providerID, modelID, variant } }) {
  return { providerID, id: modelID, variant }
}

/** @param {import("./api.js").Api} api */
async function catalogFacts(api) {
  const [models, config] = await Promise.all([api.models(), api.fixed("/config")])
  const catalog = models
    .filter((model) => !isAuto(model))
    .map(({ providerID, id, status, capabilities, variants = {}, limit, cost }) => ({
      model: pickOf({ providerID, id }).model,
      isCurrent: status !== "deprecated",
      callsTools: capabilities.toolcall,
      readsImages: capabilities.input.image,
      efforts: Object.keys(variants),
      window: windowOf({ limit }),
      prices: pricesOf([cost, ...(cost.tiers ?? [])]),
    }))
  return { catalog, default: catalog.find(({ model }) => model === config.model)?.model }
}

/** @param {Message[]} messages */
function sessionFacts(messages) {
  const replies = messages.flatMap(({ info, parts }, place) =>
    info.role === "assistant" && info.finish && !info.error ? [{ info, parts, place }] : [],
  )
  const reply = replies.findLast(({ info }) => !info.summary && info.providerID !== AUTO.providerID)
  // What came before a summary is no longer sent.
  const start = replies.findLast(({ info }) => info.summary)?.place ?? 0
  const current = messages.slice(start)
  const hasImages = current.some(({ parts }) => parts.some((part) => part.type === "file" && isImage(part.mime)))
  if (!reply) return { hasImages, ...measured(current) }
  const { providerID, modelID, variant, time, tokens } = reply.info
  const used = reply.place >= start ? tokens : undefined
  return {
    last: pickOf({ providerID, id: modelID, variant }),
    hasImages,
    ...measured(current, { place: reply.place - start, time: time.created, said: textOf(reply.parts), used }),
  }
}
