// Asks the engine for a turn's plan. Names of models are translated here too.

import { capped } from "./requests.js"

/** @typedef {{providerID: string, id: string, variant?: string}} ModelRef */
/** @typedef {{model: string, effort?: string | null}} Pick */
/** @typedef {Pick & {restOn?: Pick | null, resume?: string}} Plan Handed back with the session's next request. */
/** @typedef {{text: string, files?: {uri: string}[]}} Prompt */
/** @typedef {{catalog: {model: string}[], default?: string, last?: Pick, previousReply: string, characters: number, attachments: string[]}} Facts */
/** @typedef {{prompt?: Prompt, previous?: Plan, isRunning?: boolean, failure?: object}} Occasion */

export const AUTO = { providerID: "jevtui", id: "auto" }
export const REFRESH_MS = 100
const MAX_TEXT_LENGTH = 20_000
// The engine gives the judge 8 seconds.
const ROUTE_MS = 12_000

/** @type {(ref: ModelRef | undefined) => boolean} */
export const isAuto = (ref) => ref?.providerID === AUTO.providerID

/** @type {(ref: ModelRef) => Pick} */
export function pickOf({ providerID, id, variant }) {
  return { model: `${providerID}/${id}`, effort: variant && variant !== "default" ? variant : null }
}

/** @type {(pick: Pick) => ModelRef} */
export function refOf({ model, effort }) {
  const [providerID, ...id] = model.split("/")
  return { providerID, id: id.join("/"), ...(effort ? { variant: effort } : {}) }
}

/**
 * Null or undefined leaves the session as it is.
 * @param {import("./core.js").Core} core
 * @param {import("./routing-entry.js").Offer} offer
 * @param {{session: string, selected: ModelRef} & Facts & Occasion} turn
 * @returns {Promise<Plan | null | undefined>}
 */
export async function planTurn({ engine, workspace }, offer, { prompt = { text: "" }, selected, ...turn }) {
  const attached = (prompt.files ?? []).map(({ uri }) => uri.replace(/^(data:[^;,]*).*/s, "$1"))
  const planning = engine.call("routing.route", {
    ...turn,
    workspace,
    selected: pickOf(selected),
    prompt: capped(prompt.text, MAX_TEXT_LENGTH),
    previousReply: capped(turn.previousReply.trim(), MAX_TEXT_LENGTH),
    characters: turn.characters + prompt.text.length,
    attachments: [...new Set([...turn.attachments, ...attached])],
  })
  const plan = await within(ROUTE_MS, planning)
  if (plan !== undefined || !isAuto(selected)) return plan
  // No engine answered, and Auto is no model: the engine's last offer says what stands in.
  const reserves = [turn.last, ...[...offer.reserves, turn.default].map((model) => ({ model }))]
  const reserve = reserves.find((each) => turn.catalog.some(({ model }) => model === each?.model))
  return reserve && /** @type {Plan} */ ({ ...reserve, restOn: pickOf(AUTO) })
}

/**
 * Undefined if the work fails or is late.
 * @type {<T>(milliseconds: number, work: Promise<T>) => Promise<T | undefined>}
 */
export function within(milliseconds, work) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds)
    work.then(resolve, () => resolve(undefined)).finally(() => clearTimeout(timer))
  })
}
