// Shows the engine the agent's questions and a turn's rows.

import { capped } from "./requests.js"

/** @typedef {{id: string, role: string, text: string}} Row */

const MAX_ROW_LENGTH = 20_000

/**
 * For each query, the places of the options chosen in jevtui. Null if it was answered elsewhere.
 * @param {import("./core.js").Core} core
 * @param {string} session
 * @param {string} id
 * @param {{text: string, options: object[], multiple?: boolean}[]} queries
 * @returns {Promise<number[][] | null>}
 */
export async function putQuestions({ engine, guard }, session, id, queries) {
  return engine.call("question.ask", await guard.locate({ session, id, queries }))
}

/**
 * The last prompt, and the newest rows after it.
 * @param {Row[]} rows
 * @param {number} wanted
 */
export function lastTurn(rows, wanted) {
  const start = rows.findLastIndex(({ role }) => role === "user")
  const turn = start < 0 ? [] : [rows[start], ...rows.slice(start + 1).slice(-wanted)]
  return turn.map((row) => ({ ...row, text: capped(row.text, MAX_ROW_LENGTH) }))
}
