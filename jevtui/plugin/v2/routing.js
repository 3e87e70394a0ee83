// Carries out the engine's plan for each turn's model and effort. Nothing here may fail a turn.

import { isDeepStrictEqual } from "node:util"
import { REFRESH_MS, isAuto, pickOf, planTurn, refOf, within } from "../routing.js"
import { Entry } from "./routing-entry.js"
import { catalogFacts, planKey, sessionFacts, storedPlan } from "./routing-facts.js"

/** @typedef {import("../routing.js").ModelRef} ModelRef */
/** @typedef {import("../routing.js").Occasion} Occasion */

/** @param {import("./index.js").Host} host */
export async function routing(host) {
  const { ctx, events } = host
  const entry = new Entry(host)
  /** @type {Map<string, number>} When each running turn was last routed. */
  const routedAt = new Map()
  /** @type {Map<string, Promise<unknown>>} */
  const queues = new Map()

  /**
   * Runs a session's changes one after another, and swallows their failures.
   * @type {<T>(sessionID: string, change: () => Promise<T>) => Promise<T | undefined>}
   */
  function inOrder(sessionID, change) {
    /** @type {Promise<any>} */
    const done = Promise.resolve(queues.get(sessionID))
      .then(change)
      .catch((error) => void console.error("jevtui could not route:", error))
      .finally(() => queues.get(sessionID) === done && queues.delete(sessionID))
    queues.set(sessionID, done)
    return done
  }

  /** @type {(sessionID: string) => Promise<ModelRef | undefined>} */
  async function modelOf(sessionID) {
    const session = await ctx.session.get({ sessionID })
    if (session.model || !entry.hasBeenOn) return session.model
    const { data: agent } = await ctx.agent.get({ agentID: session.agent ?? "build" })
    return agent.model ?? (await ctx.model.default()).data ?? undefined
  }

  /**
   * Only from the model that was expected: the person may have picked another meanwhile.
   * @type {(sessionID: string, from: ModelRef, to: ModelRef) => Promise<boolean>}
   */
  async function switchModel(sessionID, from, to) {
    const model = await modelOf(sessionID)
    if (!model || !isDeepStrictEqual(pickOf(model), pickOf(from))) return false
    await ctx.session.switchModel({ sessionID, model: to })
    return true
  }

  /** @type {(session: string, selected: ModelRef, occasion?: Occasion) => ReturnType<typeof planTurn>} */
  async function plan(session, selected, occasion) {
    const [known, history] = await Promise.all([catalogFacts(ctx), sessionFacts(ctx, session)])
    return planTurn(host, entry.offer, { session, selected, ...known, ...history, ...occasion })
  }

  /**
   * Returns the plan, if one was carried out.
   * @type {(sessionID: string, occasion?: Occasion) => ReturnType<typeof planTurn>}
   */
  async function route(sessionID, occasion) {
    const model = await modelOf(sessionID)
    if (!model || !(entry.hasBeenOn || isAuto(model))) return
    const previous = await storedPlan(ctx, sessionID)
    if (!(isAuto(model) || entry.offer.effort || previous?.restOn)) return
    const isRunning = routedAt.has(sessionID) && Boolean(previous?.restOn)
    const next = await plan(sessionID, model, { ...occasion, previous, isRunning })
    const isSwitched = next && (await switchModel(sessionID, model, refOf(next)))
    if (isSwitched) await ctx.storage.set(planKey(sessionID), next)
    // Also without a switch, so that the turn's end puts away a plan that a crash left behind.
    if (isSwitched || !isRunning) routedAt.set(sessionID, Date.now())
    return isSwitched ? next : undefined
  }

  /** @type {(sessionID: string, endedAt: number) => Promise<void>} */
  async function rest(sessionID, endedAt) {
    // A later plan belongs to the next turn.
    if ((routedAt.get(sessionID) ?? Infinity) > endedAt) return
    routedAt.delete(sessionID)
    const { restOn, ...done } = (await storedPlan(ctx, sessionID)) ?? { model: "" }
    if (!restOn) return
    await switchModel(sessionID, refOf(done), refOf(restOn))
    await ctx.storage.set(planKey(sessionID), done)
  }

  await entry.register(async (sessionID) => {
    const model = await modelOf(sessionID)
    return model && isAuto(model) ? plan(sessionID, model).then((made) => (made ? refOf(made) : undefined)) : model
  })
  const firstOffer = entry.refresh().catch(() => {})
  await host.atStart(firstOffer)

  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    await firstOffer
    await within(REFRESH_MS, entry.refresh())
    await inOrder(sessionID, () => route(sessionID, { prompt }))
  })

  await ctx.session.hook("retry", async (retry) => {
    const { sessionID, model, error, attempt, decision } = retry
    if (isAuto(model)) {
      const hasLeft = await inOrder(sessionID, async () => !isAuto(await modelOf(sessionID)) || route(sessionID))
      retry.decision = hasLeft ? { retry: true, delay: 0 } : { retry: false }
    } else if (routedAt.has(sessionID)) {
      const cause = error.type === "provider.content-filter" ? "filter" : "other"
      const failure = { pick: pickOf(model), cause, attempt, willRetry: decision.retry }
      if (await inOrder(sessionID, () => route(sessionID, { failure }))) retry.decision = { retry: true, delay: 0 }
    }
  })

  events.on("session.deleted", ({ data: { sessionID } }) => {
    routedAt.delete(sessionID)
    if (entry.hasBeenOn) inOrder(sessionID, () => ctx.storage.remove(planKey(sessionID)))
  })

  for (const ending of ["succeeded", "interrupted", "failed"]) {
    events.on(`session.execution.${ending}`, ({ created, data: { sessionID, error } }) => {
      if (!routedAt.has(sessionID) && !queues.has(sessionID)) return
      inOrder(sessionID, async () => {
        // A model that cannot be loaded ends the turn with no retry, so the turn is woken again.
        const text = error?.type === "provider.no-route" && (await route(sessionID, { failure: {} }))?.resume
        if (text) await ctx.session.synthetic({ sessionID, text, description: text })
        else await rest(sessionID, created)
      })
    })
  }
}
