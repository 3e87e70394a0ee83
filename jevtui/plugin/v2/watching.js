// Tells the engine how turns end and what the agent asks, and shows it a turn when it wants one.

import { lastTurn, putQuestions } from "../watching.js"

/** @param {import("./index.js").Host} host */
export async function watching(host) {
  const { ctx, engine, events, guard, tell } = host
  events.on("session.execution.succeeded", ({ data }) => guard.tell("session.idle", { session: data.sessionID }))
  events.on("session.execution.failed", ({ data: { sessionID, error } }) =>
    guard.happened({ session: sessionID }, "error", `${error.type}: ${error.message}`),
  )

  engine.on("session.turn", async ({ session, rows }) =>
    lastTurn((await ctx.session.context({ sessionID: session })).flatMap(rowsOf), rows),
  )

  /** @param {any} form */
  async function ask({ id, sessionID: session, fields }) {
    const queries = fields.map((/** @type {any} */ field) => ({
      text: field.description || field.title,
      options: field.options,
      multiple: field.type === "multiselect",
    }))
    const chosen = await putQuestions(host, session, id, queries)
    if (!chosen) return
    const answers = chosen.map((places, number) => {
      const values = places.map((place) => fields[number].options[place].value)
      return [fields[number].key, queries[number].multiple ? values : values[0]]
    })
    // Only the terminal's half of a plugin can answer a form.
    tell("answer", { session, form: id, answer: Object.fromEntries(answers) })
  }
  events.on("form.created", ({ data: { form } }) => {
    // On any failure the question stays in OpenCode, where it is anyway.
    if (form.metadata?.kind === "question") ask(form).catch(() => {})
  })
  for (const ending of ["replied", "cancelled"]) {
    events.on(`form.${ending}`, ({ data: { id } }) => engine.notify("question.withdraw", { id }))
  }
}

/**
 * @param {any} message
 * @returns {import("../watching.js").Row[]}
 */
function rowsOf({ id, type, text, content }) {
  if (type === "user") return [{ id, role: "user", text }]
  if (type !== "assistant") return []
  return content.flatMap((/** @type {any} */ part) => {
    if (part.type === "text") return [{ id, role: "assistant", text: part.text }]
    if (part.type !== "tool") return []
    const { input, content = [], error } = part.state
    const output = error?.message ?? content.map((/** @type {any} */ each) => each.text ?? "").join("\n")
    return [{ id, role: "tool", text: `${part.name} ${JSON.stringify(input)}\n${output}` }]
  })
}
