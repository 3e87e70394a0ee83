// Asks the engine for a turn's model.

import { capped } from "./requests.js"
import { CHARACTERS_PER_TOKEN, MAX_TEXT_LENGTH, isAuto, isImage, pickOf, refOf } from "./routing-facts.js"

/** @typedef {import("./routing-facts.js").ModelRef} ModelRef */
/** @typedef {import("./routing-facts.js").Pick} Pick */
/** @typedef {{text: string, files?: {uri: string}[]}} Prompt */
/**
 * @typedef {object} Turn
 * @property {string} sessionID
 * @property {ModelRef} selected
 * @property {{catalog: {model: string}[], default?: string, last?: Pick, tokens: number, hasImages: boolean}} facts
 * @property {Prompt} [prompt]
 * @property {ModelRef} [running] The pick of the turn that the prompt joins.
 * @property {Pick[]} [failed]
 */

export const REFRESH_MS = 100
// The engine gives the judge 8 seconds.
const ROUTE_MS = 12_000

/**
 * Undefined leaves the session as it is.
 * @param {import("./core.js").Core} core
 * @param {import("./routing-entry.js").Offer} offer
 * @param {Turn} turn
 */
export async function choosePick({ engine, workspace }, offer, turn) {
  const { sessionID, selected, facts, prompt, running, failed = [] } = turn
  const text = prompt?.text ?? ""
  const last = running ? pickOf(running) : facts.last
  const routing = engine.call("routing.route", {
    ...facts,
    last,
    isRunning: Boolean(running),
    workspace,
    session: sessionID,
    selected: isAuto(selected) ? null : pickOf(selected),
    prompt: capped(text, MAX_TEXT_LENGTH),
    tokens: facts.tokens + Math.ceil(text.length / CHARACTERS_PER_TOKEN),
    hasImages: facts.hasImages || Boolean(prompt?.files?.some((file) => isImage(file.uri))),
    failed,
  })
  /** @type {Pick | null | undefined} */
  const pick = await within(ROUTE_MS, routing)
  if (pick !== undefined) return pick ? refOf(pick) : undefined

  // No engine answered.
  if (!isAuto(selected)) return failed.length === 1 ? selected : undefined
  const names = facts.catalog.map(({ model }) => model)
  const reserves = [...offer.reserves, ...(failed.length ? [] : [facts.default, names[0]])]
  const reserve = [last, ...reserves.map((model) => model && { model })].find(
    (each) => each && names.includes(each.model) && !failed.some(({ model }) => model === each.model),
  )
  return reserve ? refOf(reserve) : undefined
}

/**
 * Undefined if the work fails or is late.
 * @template T
 * @param {number} milliseconds
 * @param {Promise<T>} work
 * @returns {Promise<T | undefined>}
 */
export function within(milliseconds, work) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds)
    work.then(resolve, () => resolve(undefined)).finally(() => clearTimeout(timer))
  })
}
