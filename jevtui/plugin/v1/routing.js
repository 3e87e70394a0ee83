// Carries out the engine's plan for each OpenCode 1 turn. Nothing here may fail a turn.

import { setTimeout as sleep } from "node:timers/promises"
import { remember } from "../guard.js"
import { ENDLESS_WINDOW, NOWHERE, OFF, passOn } from "../routing-entry.js"
import { measured, priceOf, windowOf } from "../routing-facts.js"
import { AUTO, REFRESH_MS, isAuto, pickOf, planTurn, refOf, within } from "../routing.js"
import { textOf } from "./api.js"

/** @typedef {import("../routing.js").ModelRef} ModelRef */
/** @typedef {import("./api.js").Message} Message */
/** @typedef {import("@opencode-ai/sdk/v2").UserMessage} UserMessage */

const MESSAGES_READ = 40
/** @type {Record<string, string>} */
const CAUSES = { MessageAbortedError: "interrupted", ContextOverflowError: "overflow", ContentFilterError: "filter" }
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
  /** @type {Map<string, {asked: UserMessage, plan: import("../routing.js").Plan, hasFailed?: true}>} Each session's latest turn. */
  const turns = new Map()

  /** @type {(session: string, selected: ModelRef, occasion?: object, messages?: Message[]) => ReturnType<typeof planTurn>} */
  async function plan(session, selected, occasion, messages) {
    const history = sessionFacts(messages ?? (await api.messages(session, MESSAGES_READ)))
    return planTurn(host, offer, { session, selected, ...(await catalogFacts(api)), ...history, ...occasion })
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

  /** @type {(message: UserMessage, parts: import("./api.js").Part[]) => Promise<void>} */
  async function route(message, parts) {
    const { sessionID } = message
    const isRetry = parts.some((part) => part.type === "text" && part.metadata?.jevtui === "retry")
    const made = (isRetry && turns.get(sessionID)?.plan) || (await planPrompt(message, parts))
    if (!made) return void turns.delete(sessionID)
    remember(turns, sessionID, { asked: { ...message }, plan: made })
    const { providerID, id: modelID, variant } = refOf(made)
    message.model = { providerID, modelID, variant }
  }

  /** @type {(message: UserMessage, parts: import("./api.js").Part[]) => ReturnType<typeof planTurn>} */
  async function planPrompt({ sessionID, model }, parts) {
    const selected = { ...model, id: model.modelID }
    const running = notes.isRunning(sessionID) && turns.get(sessionID)?.plan
    await within(REFRESH_MS, refresh())
    if (!isAuto(selected) && !offer.effort) return
    const messages = await api.messages(sessionID, MESSAGES_READ)
    const prompt = { text: textOf(parts), files: typesOfFiles(parts).map((uri) => ({ uri })) }
    const [made] = await Promise.all([
      plan(sessionID, selected, { prompt, ...(running && { isRunning: true, last: running }) }, messages),
      messages.length || keepSelection(sessionID).catch(() => {}),
    ])
    return made
  }

  /**
   * No hook can retry a step on another model, so the turn is taken up again once it has ended.
   * @type {(sessionID: string, cause?: string) => Promise<void>}
   */
  async function takeUpAgain(sessionID, cause) {
    const turn = turns.get(sessionID)
    if (!turn || turn.hasFailed || !notes.isRunning(sessionID)) return
    turn.hasFailed = true
    await notes.idle(sessionID)
    await sleep(WINDING_DOWN_MS)
    const next = await plan(sessionID, refOf(turn.plan), { previous: turn.plan, failure: { cause } })
    // The person may have gone on meanwhile.
    if (!next || turns.get(sessionID) !== turn) return
    turn.plan = next
    const { variant, ...model } = turn.asked.model
    const parts = [{ type: "text", text: next.resume, metadata: { jevtui: "retry" } }]
    await api.send("post", `/session/${sessionID}/prompt_async`, { agent: turn.asked.agent, model, variant, parts })
  }

  events.on("session.error", ({ sessionID, error }) => takeUpAgain(sessionID, CAUSES[error?.name]).catch(() => {}))

  /**
   * Serves `/compact`, which goes to the selected model with no hook before it.
   * @param {unknown} _
   * @param {{headers: Record<string, string>, body: string}} request
   */
  async function standIn(_, { headers, body }) {
    const sessionID = new Headers(headers).get(SESSION_HEADER)
    const made = sessionID && (await plan(sessionID, AUTO))
    return passOn(body, made ? (prompt) => asides.generate(refOf(made), prompt) : undefined)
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

/** @param {import("./api.js").Part[]} parts */
function typesOfFiles(parts) {
  return parts.flatMap((part) => (part.type === "file" ? [part.mime] : []))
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
      prices: [cost, ...(cost.tiers ?? [])].map(priceOf),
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
  const attachments = current.flatMap(({ parts }) => typesOfFiles(parts))
  if (!reply) return { attachments, ...measured(current) }
  const { providerID, modelID, variant, time, tokens } = reply.info
  const used = reply.place >= start ? tokens : undefined
  return {
    last: pickOf({ providerID, id: modelID, variant }),
    attachments,
    ...measured(current, { place: reply.place - start, time: time.created, said: textOf(reply.parts), used }),
  }
}
