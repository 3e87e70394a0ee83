// The facts about models and sessions that the engine routes by.

import { capped } from "./requests.js"

/** @typedef {{providerID: string, id: string, variant?: string}} ModelRef */
/** @typedef {{model: string, effort?: string | null}} Pick */

export const AUTO = { providerID: "jevtui", id: "auto" }
export const CHARACTERS_PER_TOKEN = 4
export const MAX_TEXT_LENGTH = 20_000
// OpenCode's instructions and tools, which count before any reply has measured them.
const PREAMBLE_TOKENS = 8_000
const IMAGE = /^(data:)?image\/|\.(png|jpe?g|gif|webp|bmp)$/i

/** @param {ModelRef | undefined} ref */
export function isAuto(ref) {
  return ref?.providerID === AUTO.providerID
}

/**
 * @param {ModelRef} ref
 * @returns {Pick}
 */
export function pickOf({ providerID, id, variant }) {
  return { model: `${providerID}/${id}`, effort: variant && variant !== "default" ? variant : null }
}

/**
 * @param {Pick} pick
 * @returns {ModelRef}
 */
export function refOf({ model, effort }) {
  const [providerID, ...id] = model.split("/")
  return { providerID, id: id.join("/"), ...(effort ? { variant: effort } : {}) }
}

/**
 * @param {ModelRef | undefined} a
 * @param {ModelRef | undefined} b
 */
export function same(a, b) {
  return JSON.stringify(a && pickOf(a)) === JSON.stringify(b && pickOf(b))
}

/** @param {string} uriOrType */
export function isImage(uriOrType) {
  return IMAGE.test(uriOrType.startsWith("data:") ? uriOrType.slice(0, 20) : uriOrType)
}

/** @param {readonly {tier?: {size: number}, input: number, output: number, cache: {read: number, write: number}}[]} costs */
export function pricesOf(costs) {
  // A router's price is given as negative, because it varies.
  return costs
    .filter(({ input, output, cache }) => Math.min(input, output, cache.read, cache.write) >= 0)
    .map(({ tier, input, output, cache }) => ({
      above: tier?.size,
      input,
      output,
      cacheRead: cache.read,
      cacheWrite: cache.write,
    }))
}

/**
 * @param {readonly unknown[]} messages
 * @param {{place: number, time: number, said: string, used?: {input: number, cache: {read: number, write: number}}}} [reply]
 * The last one from a real model. It has no usage if a compaction came after it.
 */
export function measured(messages, reply) {
  const used = reply?.used
  const sentTokens = used ? used.input + used.cache.read + used.cache.write : 0
  const characters = JSON.stringify(messages.slice(sentTokens && reply?.place), withoutImages).length
  return {
    previousReply: capped(reply?.said.trim() ?? "", MAX_TEXT_LENGTH),
    tokens: (sentTokens || PREAMBLE_TOKENS) + Math.ceil(characters / CHARACTERS_PER_TOKEN),
    sentTokens,
    idleSeconds: reply ? (Date.now() - reply.time) / 1000 : 0,
  }
}

/**
 * An image's bytes say nothing about its tokens.
 * @param {string} _
 * @param {any} value
 */
function withoutImages(_, value) {
  return typeof value?.mime === "string" && isImage(value.mime) ? undefined : value
}

/** @param {{limit: {input?: number, context: number}}} model */
export function windowOf({ limit }) {
  return limit.input || limit.context
}
