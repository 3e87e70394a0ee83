// Hands a session's history to the engine, and prunes it as the engine says.

import { COMMAND, compactorOf, RECALL } from "../compactor.js"
import { windowOf } from "../routing-facts.js"
import { isAuto, pickOf } from "../routing.js"
import { dropRepeatedInstructions, historyOf } from "./history.js"
import { sessionFacts } from "./routing-facts.js"

/** @typedef {import("./history.js").Request} Request */

/** @param {import("./index.js").Host} host */
export async function compaction(host) {
  const { ctx, events } = host
  const idle = (/** @type {string} */ sessionID) => ctx.session.wait({ sessionID })
  const compactor = compactorOf(host, {
    idle,
    // A row that is posted while the session is busy gets a model turn, whatever `resume` says.
    post: (sessionID, text) => idle(sessionID).then(() => host.post(sessionID, text)),
    compact: (sessionID) => ctx.session.compact({ sessionID }).then(() => idle(sessionID)),
  })
  /** @type {Map<string, number | undefined>} */
  const windows = new Map()
  /** @type {Map<string, unknown>} A copy of each running session's stored cuts. */
  const stored = new Map()

  /** @param {Request} request */
  async function describe({ sessionID, model }) {
    // A summary that is asked of Auto is made by its last pick, and read by a model like it.
    const name = (isAuto(model) ? (await sessionFacts(ctx, sessionID)).last : pickOf(model))?.model
    if (name && !windows.has(name)) {
      for (const each of (await ctx.model.list()).data) windows.set(pickOf(each).model, windowOf(each) || undefined)
      windows.set(name, windows.get(name))
    }
    return { session: sessionID, window: name ? windows.get(name) : undefined }
  }

  /** @type {(request: Request, repeated?: unknown) => Promise<import("../compactor.js").History>} */
  async function load(request, repeated) {
    const { sessionID } = request
    if (!stored.has(sessionID)) stored.set(sessionID, await ctx.storage.get(`cuts/${sessionID}`))
    const cuts = { .../** @type {object} */ (stored.get(sessionID)) }
    const save = () => ctx.storage.set(`cuts/${sessionID}`, cuts).finally(() => stored.delete(sessionID))
    return historyOf(request, cuts, save, repeated)
  }

  await ctx.session.hook("context", async (request) => {
    try {
      dropRepeatedInstructions(request)
      // Without it compaction is off, or this agent could not get a result back.
      if (request.tools[RECALL]) await compactor.prune(await describe(request), await load(request))
    } catch (error) {
      compactor.failed(request.sessionID, error)
    }
  })

  await ctx.session.hook("compaction", async (request) => {
    // OpenCode repeats the messages from `keepID` on, after the summary. That is not left empty,
    // because a compaction in the background is not shown the messages that come after these.
    const last = request.messages.findLast(({ id, role }) => id && role !== "system")
    const { summary, isTranscript, reminder } = await compactor.summarize(request.sessionID, () => describe(request), () => {
      if (!request.messages.some(({ content }) => content.some(({ type }) => type === "compaction"))) return load(request, last)
      throw new Error("The provider has compacted this history in a form that only it can read")
    })
    if (summary) request.result = { summary, metadata: isTranscript && last ? { keepID: last.id } : {} }
    if (reminder) request.system.push({ type: "text", text: reminder })
  })

  events.on("session.execution.succeeded", ({ data }) => compactor.compactIfDue(data.sessionID).catch(() => {}))
  for (const event of /** @type {const} */ (["session.deleted", "session.compaction.ended"])) {
    events.on(event, ({ data }) => ctx.storage.remove(`cuts/${data.sessionID}`).finally(() => stored.delete(data.sessionID)))
  }
  // Another server may have the session between its turns.
  for (const edge of ["started", "succeeded", "interrupted", "failed"]) {
    events.on(`session.execution.${edge}`, ({ data }) => stored.delete(data.sessionID))
  }

  async function addCommand() {
    if (!(await compactor.hasCommand())) return
    await ctx.command.transform((editor) => editor.add({ ...COMMAND, execute: async ({ sessionID }) => void compactor.command(sessionID) }))
  }
  await host.atStart(addCommand())
}
