// Translates OpenCode 2's catalog and sessions into the facts that the engine routes by.

import { measured, priceOf, windowOf } from "../routing-facts.js"
import { isAuto, pickOf } from "../routing.js"

/** @typedef {import("@opencode/plugin").Plugin.Context} Context */

/** @param {Context} ctx */
export async function catalogFacts(ctx) {
  const [{ data: models }, { data: standard }] = await Promise.all([ctx.model.list(), ctx.model.default()])
  const catalog = models
    .filter((model) => !isAuto(model) && model.enabled && (model.type ?? "chat") === "chat")
    .map((model) => ({
      model: pickOf(model).model,
      isCurrent: model.status !== "deprecated",
      callsTools: model.capabilities.tools,
      readsImages: model.capabilities.input.some((kind) => kind.startsWith("image")),
      efforts: model.variants.map((variant) => variant.id),
      window: windowOf(model),
      prices: model.cost.map(priceOf),
    }))
  return { catalog, default: standard && !isAuto(standard) ? pickOf(standard).model : undefined }
}

/**
 * @param {Context} ctx
 * @param {string} sessionID
 */
export async function sessionFacts(ctx, sessionID) {
  const messages = await ctx.session.context({ sessionID })
  const replies = messages.filter((message) => message.type === "assistant")
  const reply = replies.findLast((each) => each.finish && !each.error && !isAuto(each.model))
  const left = messages
    .flatMap((message) => (message.type === "model-switched" ? [message.previous] : []))
    .findLast((model) => model && !isAuto(model))
  const last = reply?.model ?? left

  const compactedAt = messages.findLast((message) => message.type === "compaction")?.time.created ?? 0
  const used = reply && reply.time.created > compactedAt ? reply.tokens : undefined
  const said = reply?.content.map((part) => (part.type === "text" ? part.text : "")).join("\n") ?? ""
  return {
    last: last ? pickOf(last) : await storedPlan(ctx, sessionID),
    attachments: messages.flatMap((each) => (each.type === "user" ? (each.files ?? []) : [])).map((file) => file.mime),
    ...measured(messages, reply && { place: messages.indexOf(reply), time: reply.time.created, said, used }),
  }
}

/**
 * The last plan is stored: it must outlive a crash, and a compaction, which removes every model's name.
 * @type {(ctx: Context, sessionID: string) => Promise<import("../routing.js").Plan | undefined>}
 */
export const storedPlan = (ctx, sessionID) => /** @type {any} */ (ctx.storage.get(planKey(sessionID)))
export const planKey = (/** @type {string} */ sessionID) => `routing/plan/${sessionID}`
