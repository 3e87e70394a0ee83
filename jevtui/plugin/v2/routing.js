// Lets the engine choose each turn's model and effort. Nothing here may fail a turn.

import { isAuto, pickOf, refOf, same } from "../routing-facts.js"
import { REFRESH_MS, choosePick, within } from "../routing.js"
import { Entry } from "./routing-entry.js"
import { catalogFacts, lastKey, sessionFacts } from "./routing-facts.js"

/** @typedef {import("../routing-facts.js").ModelRef} ModelRef */
/** @typedef {import("../routing-facts.js").Pick} Pick */
/** @typedef {import("../routing.js").Prompt} Prompt */
/**
 * A switch of ours. A session on any other model than `pick` is there by the person's choice.
 * @typedef {object} Pin
 * @property {ModelRef} selected What the session returns to when it is idle.
 * @property {ModelRef} pick
 * @property {Pick[]} failed
 * @property {number} time
 */

const START_MS = 5_000
// OpenCode's own retries come first, for an error that may pass.
const FAIL_OVER_AT_ATTEMPT = 3

/** @param {import("./index.js").Host} host */
export async function routing(host) {
  const { ctx, events } = host
  const entry = new Entry(host)
  /** @type {Map<string, Pin>} */
  const pins = new Map()
  /** @type {Map<string, Promise<unknown>>} */
  const queues = new Map()
  /** @param {string} sessionID */
  const pinKey = (sessionID) => `routing/pin/${sessionID}`

  /**
   * Runs a session's changes one after another, and swallows their failures.
   * @template T
   * @param {string} sessionID
   * @param {() => Promise<T>} change
   */
  function inOrder(sessionID, change) {
    /** @type {Promise<T | undefined>} */
    const done = Promise.resolve(queues.get(sessionID))
      .then(change)
      .catch((error) => void console.error("jevtui could not route:", error))
      .finally(() => queues.get(sessionID) === done && queues.delete(sessionID))
    queues.set(sessionID, done)
    return done
  }

  /**
   * @param {string} sessionID
   * @returns {Promise<ModelRef | undefined>}
   */
  async function modelOf(sessionID) {
    const session = await ctx.session.get({ sessionID })
    if (session.model || !entry.hasBeenOn) return session.model
    const { data: agent } = await ctx.agent.get({ agentID: session.agent ?? "build" })
    const standard = agent.model ?? (await ctx.model.default()).data
    return standard ? refOf(pickOf(standard)) : undefined
  }

  /**
   * @param {string} sessionID
   * @param {ModelRef} selected
   * @param {{prompt?: Prompt, running?: ModelRef, failed?: Pick[]}} occasion
   */
  async function choose(sessionID, selected, occasion) {
    const [known, session] = await Promise.all([catalogFacts(ctx), sessionFacts(ctx, sessionID)])
    return choosePick(host, entry.offer, { sessionID, selected, facts: { ...known, ...session }, ...occasion })
  }

  /**
   * Whether the session is now on a model of our choice.
   * @param {string} sessionID
   * @param {{prompt?: Prompt, failure?: ModelRef}} occasion
   */
  async function route(sessionID, { prompt, failure }) {
    const model = await modelOf(sessionID)
    if (!model || !(entry.hasBeenOn || isAuto(model))) return false
    // A stored pin is that of a process that ended in the middle of a turn.
    const live = pins.get(sessionID)
    const known = live ?? /** @type {Pin | undefined} */ (await ctx.storage.get(pinKey(sessionID)))
    const pin = same(known?.pick, model) ? known : undefined
    if (known && !pin) await unpin(sessionID)
    const selected = pin?.selected ?? model
    if (failure ? !same(pin?.pick, failure) : !(isAuto(selected) || entry.offer.effort)) return false

    const failed = failure && pin ? [...pin.failed, pickOf(failure)] : []
    const running = live && pin && !failure ? pin.pick : undefined
    const pick = await choose(sessionID, selected, { prompt, running, failed })
    // The person may have picked a model while the judge was thinking.
    if (!pick || !same(await modelOf(sessionID), model)) return false
    await ctx.session.switchModel({ sessionID, model: pick })
    if (isAuto(selected)) await ctx.storage.set(lastKey(sessionID), pickOf(pick))
    const hasNoReturn = isAuto(selected) ? !entry.offer.name : same(pick, selected)
    if (hasNoReturn) await unpin(sessionID)
    else {
      const renewed = { selected, pick, failed, time: Date.now() }
      pins.set(sessionID, renewed)
      await ctx.storage.set(pinKey(sessionID), renewed)
    }
    return true
  }

  /** @param {string} sessionID */
  async function unpin(sessionID) {
    pins.delete(sessionID)
    await ctx.storage.remove(pinKey(sessionID))
  }

  /**
   * @param {string} sessionID
   * @param {number} endedAt
   */
  async function rest(sessionID, endedAt) {
    const pin = pins.get(sessionID)
    // A later pin belongs to the next turn.
    if (!pin || pin.time > endedAt) return
    const isOffered = !isAuto(pin.selected) || entry.offer.name
    if (isOffered && same(await modelOf(sessionID), pin.pick)) {
      await ctx.session.switchModel({ sessionID, model: pin.selected })
    }
    await unpin(sessionID)
  }

  await entry.register(async (sessionID) => {
    const model = await modelOf(sessionID)
    return model && isAuto(model) ? choose(sessionID, model, {}) : model
  })
  await within(START_MS, entry.refresh())

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    await within(REFRESH_MS, entry.refresh())
    await inOrder(sessionID, () => route(sessionID, { prompt }))
  })

  await ctx.session.hook("retry", async (retry) => {
    const { sessionID, model, error, attempt, decision } = retry
    if (isAuto(model)) {
      const hasLeft = await inOrder(sessionID, async () => {
        if (isAuto(await modelOf(sessionID))) await route(sessionID, {})
        return !isAuto(await modelOf(sessionID))
      })
      retry.decision = hasLeft ? { retry: true, delay: 0 } : { retry: false }
      return
    }
    // What one provider's filter refused is not carried to another.
    if (!pins.has(sessionID) || error.type === "provider.content-filter") return
    if (decision.retry && attempt < FAIL_OVER_AT_ATTEMPT) return
    if (await inOrder(sessionID, () => route(sessionID, { failure: model }))) {
      retry.decision = { retry: true, delay: 0 }
    }
  })

  events.on("session.deleted", ({ data: { sessionID } }) => {
    if (!entry.hasBeenOn) return
    inOrder(sessionID, () => Promise.all([unpin(sessionID), ctx.storage.remove(lastKey(sessionID))]))
  })

  for (const ending of ["succeeded", "interrupted", "failed"]) {
    events.on(`session.execution.${ending}`, ({ created, data: { sessionID, error } }) => {
      if (!pins.has(sessionID) && !queues.has(sessionID)) return
      inOrder(sessionID, async () => {
        // A model that cannot be loaded ends the turn with no retry, so the turn is woken again.
        const failure = error?.type === "provider.no-route" && pins.get(sessionID)?.pick
        if (!failure || !(await route(sessionID, { failure }))) return rest(sessionID, created)
        const text = `[jevtui] ${pickOf(failure).model} could not be loaded. Go on with the last request.`
        await ctx.session.synthetic({ sessionID, text, description: text })
      })
    })
  }
}
