// Tells the engine how OpenCode 1's turns end and what the agent asks, and shows it a turn.

import { outputOf, textOf } from "./api.js"
import { renamed } from "./requests.js"
import { lastTurn, putQuestions } from "../watching.js"

const MESSAGES_READ = 200

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function watching(host) {
  const { api, engine, events, guard } = host
  /** @type {Set<string>} The sessions whose turn is going well. Idle follows an error too. */
  const sound = new Set()
  events.on("message.updated", ({ info }) => {
    if (info.role !== "assistant") return
    if (info.finish && !info.error && !info.summary) sound.add(info.sessionID)
    else sound.delete(info.sessionID)
  })
  events.on("session.idle", ({ sessionID }) => sound.delete(sessionID) && host.emit("turn.succeeded", { sessionID }))
  events.on("turn.succeeded", ({ sessionID }) => guard.tell("session.idle", { session: sessionID }))
  events.on("session.error", ({ sessionID, error }) => {
    sound.delete(sessionID)
    // One is the person's interrupt, and OpenCode answers the other with a compaction.
    if (!sessionID || !error || ["MessageAbortedError", "ContextOverflowError"].includes(error.name)) return
    guard.happened({ session: sessionID }, "error", `${error.name}: ${error.data?.message ?? ""}`)
  })

  engine.on("session.turn", async ({ session, rows }) => {
    /** @param {number} [limit] */
    const read = async (limit) => lastTurn((await api.messages(session, limit)).flatMap(rowsOf), rows)
    const turn = await read(MESSAGES_READ)
    return turn.length ? turn : read()
  })

  /** @param {import("@opencode-ai/sdk/v2").QuestionRequest} request */
  async function ask({ id, sessionID, questions }) {
    const queries = questions.map(({ question, options, multiple }) => ({ text: question, options, multiple }))
    const chosen = await putQuestions(host, sessionID, id, queries)
    const answers = chosen?.map((places, number) => places.map((place) => questions[number].options[place].label))
    if (answers) await api.send("post", `/question/${id}/reply`, { answers })
  }
  /** @type {Map<string, string>} Each open question's session. */
  const open = new Map()
  // On any failure the question stays in OpenCode, where it is anyway.
  events.on("question.asked", (request) => {
    open.set(request.id, request.sessionID)
    ask(request).catch(() => {})
  })
  const withdraw = (/** @type {string} */ id) => open.delete(id) && engine.notify("question.withdraw", { id })
  for (const ending of ["replied", "rejected"]) events.on(`question.${ending}`, ({ requestID }) => withdraw(requestID))
  // An interrupt drops a question with no event.
  events.on("session.idle", ({ sessionID }) => open.forEach((session, id) => session === sessionID && withdraw(id)))
  return {}
}

/**
 * @param {import("./api.js").Message} message
 * @returns {import("../watching.js").Row[]}
 */
function rowsOf({ info: { id, role }, parts }) {
  const rows = [{ id, role, text: textOf(parts) }].filter(({ text }) => text)
  const calls = parts.filter((part) => part.type === "tool")
  return [
    ...rows,
    ...calls.map(({ tool, state }) => ({
      id,
      role: "tool",
      text: `${renamed(tool)} ${JSON.stringify(state.input)}\n${outputOf(state)}`,
    })),
  ]
}
