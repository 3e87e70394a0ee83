// Hands a session's history to the engine, and prunes it as the engine says.

import { COMMAND, Compactor, RECALL } from "../compactor.js"
import { remember } from "../guard.js"
import { isAuto, pickOf, windowOf } from "../routing-facts.js"
import { History } from "./history.js"
import { sessionFacts } from "./routing-facts.js"

/** @typedef {import("./history.js").Request} Request */
/** @typedef {import("./history.js").Cuts} Cuts */

const SESSIONS_KNOWN = 50

/** @param {import("./index.js").Host} host */
export async function compaction(host) {
  const { ctx, events } = host
  // A row that is posted while the session is busy gets a model turn, whatever `resume` says.
  const compactor = new Compactor(host, (sessionID, text) =>
    ctx.session.wait({ sessionID }).then(() => host.post(sessionID, text)),
  )
  /** @type {Map<string, Cuts>} */
  const cutsBySession = new Map()
  /** @type {Map<string, number | undefined>} */
  const windows = new Map()
  /** @type {Set<string>} The sessions whose next compaction is `/jev-compact`'s. */
  const asked = new Set()
  /** @type {Map<string, string>} What to post when a session's compaction has ended. */
  const rows = new Map()

  /** @param {string} session */
  async function cutsOf(session) {
    const cuts = cutsBySession.get(session) ?? (await ctx.storage.get(`cuts/${session}`)) ?? {}
    remember(cutsBySession, session, cuts, SESSIONS_KNOWN)
    return /** @type {Cuts} */ (cuts)
  }

  /** @param {string} session */
  function forget(session) {
    cutsBySession.delete(session)
    rows.delete(session)
    compactor.forget(session)
    ctx.storage.remove(`cuts/${session}`).catch(() => {})
  }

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

  /** @param {Request} request */
  async function pruneLive(request) {
    const { sessionID } = request
    // Compaction is off, or this agent could not get a result back.
    if (!request.tools[RECALL]) return
    const history = new History(request, await cutsOf(sessionID))
    await compactor.prune(await describe(request), history, (outputs) => {
      history.cut(outputs)
      return ctx.storage.set(`cuts/${sessionID}`, history.cuts)
    })
  }

  /**
   * Returns the engine's refusal, if there is one.
   * @param {import("@opencode/plugin/promise/session").SessionCompaction} request
   * @param {boolean} explicit
   * @returns {Promise<string | undefined>}
   */
  async function summarize(request, explicit) {
    const about = await describe(request)
    if (!(await compactor.takesPartInSummary(about))) return
    const parts = request.messages.flatMap((message) => [...message.content])
    if (parts.some((part) => part.type === "compaction")) {
      throw new Error("The provider has compacted this history in a form that only it can read")
    }
    // OpenCode repeats the messages from `keepID` on, after the summary. That is not left empty,
    // because a compaction in the background is not shown the messages that come after these.
    const last = request.messages.findLast(({ id, role }) => id && role !== "system")
    const history = new History(request, { ...(await cutsOf(request.sessionID)) })
    const reply = await compactor.summarize(about, history.forEngine(last), explicit)
    if (reply.summary) {
      const metadata = reply.isTranscript && last ? { keepID: last.id } : {}
      request.result = { summary: reply.summary, metadata }
    } else if (Object.keys(reply.outputs).length) {
      history.cut(reply.outputs)
      history.apply()
    }
    if (reply.row) rows.set(request.sessionID, reply.row)
    if (reply.reminder) request.system.push({ type: "text", text: reply.reminder })
    return reply.refusal
  }

  /** @param {string} sessionID */
  async function compactOnRequest(sessionID) {
    // A refusal is an error in the hook, which would end a turn that is still running.
    await ctx.session.wait({ sessionID })
    asked.add(sessionID)
    await ctx.session.compact({ sessionID }).catch((error) => {
      asked.delete(sessionID)
      throw error
    })
  }

  await ctx.session.hook("context", (request) =>
    pruneLive(request).catch((error) => void compactor.failed(request.sessionID, error)),
  )

  await ctx.session.hook("compaction", async (request) => {
    const explicit = asked.delete(request.sessionID)
    const refusal = await summarize(request, explicit).catch((error) => compactor.failed(request.sessionID, error))
    if (!explicit || !refusal) return
    compactor.explain(request.sessionID, refusal)
    // OpenCode shows the stack.
    throw Object.assign(new Error(refusal), { stack: refusal })
  })

  events.on("session.execution.succeeded", ({ data: { sessionID } }) =>
    compactor.compactIfDue(sessionID, () => ctx.session.compact({ sessionID })).catch(() => {}),
  )
  events.on("session.deleted", ({ data }) => forget(data.sessionID))
  events.on("session.compaction.failed", ({ data }) => {
    asked.delete(data.sessionID)
    rows.delete(data.sessionID)
  })
  events.on("session.compaction.ended", ({ data }) => {
    const row = rows.get(data.sessionID)
    if (row) compactor.explain(data.sessionID, row)
    forget(data.sessionID)
  })

  if (!(await compactor.hasCommand())) return
  await ctx.command.transform((editor) =>
    editor.add({ ...COMMAND, execute: async ({ sessionID }) => compactor.command(sessionID, () => compactOnRequest(sessionID)) }),
  )
}
