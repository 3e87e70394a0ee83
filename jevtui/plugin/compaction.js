// Hands a session's history to the engine, and prunes it as the engine says.

import { History } from "./compaction-history.js"
import { causeOf } from "./engine.js"
import { remember } from "./guard.js"

/** @typedef {import("./compaction-history.js").Request} Request */
/** @typedef {import("./compaction-history.js").Cuts} Cuts */

const SESSIONS_KNOWN = 50

/** @param {import("./index.js").Host} host */
export async function compaction({ ctx, engine, events }) {
  const workspace = ctx.location.directory
  /** @type {Map<string, Cuts>} */
  const cutsBySession = new Map()
  /** @type {Map<string, number | undefined>} */
  const windows = new Map()
  /** @type {Map<string, object>} The size of each running session's latest request. */
  const sizes = new Map()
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
    for (const each of [cutsBySession, sizes, rows]) each.delete(session)
    ctx.storage.remove(`cuts/${session}`).catch(() => {})
  }

  /** @param {Request} request */
  async function describe({ sessionID, model }) {
    const name = `${model.providerID}/${model.id}`
    if (!windows.has(name)) {
      for (const { providerID, id, limit } of (await ctx.model.list()).data) {
        windows.set(`${providerID}/${id}`, limit.input || limit.context || undefined)
      }
      windows.set(name, windows.get(name))
    }
    return { workspace, session: sessionID, window: windows.get(name) }
  }

  /**
   * @param {string} session
   * @param {unknown} error
   */
  function failed(session, error) {
    engine.notify("compaction.failed", { workspace, session, reason: `${causeOf(error)}.` })
  }

  /**
   * @param {string} sessionID
   * @param {string} message
   */
  function explain(sessionID, message) {
    const text = `[jev-compact] ${message}`
    // A row that is posted while the session is busy gets a model turn, whatever `resume` says.
    ctx.session
      .wait({ sessionID })
      .then(() => ctx.session.synthetic({ sessionID, text, description: text, resume: false }))
      .catch(() => {})
  }

  /** @param {Request} request */
  async function pruneLive(request) {
    const { sessionID } = request
    // Compaction is off, or this agent could not get a result back.
    if (!request.tools.jev_recall) return
    const about = await describe(request)
    const history = new History(request, await cutsOf(sessionID))
    let characters = history.size
    try {
      const due = await engine.call("compaction.due", { ...about, at: "request", characters })
      if (due === "off") return
      if (due === "now") {
        const { outputs } = await engine.call("compaction.prune", { ...about, messages: history.forEngine() })
        history.cut(outputs)
        characters = history.size
        await ctx.storage.set(`cuts/${sessionID}`, history.cuts)
      }
    } catch (error) {
      failed(sessionID, error)
    }
    history.apply()
    remember(sizes, sessionID, { ...about, characters }, SESSIONS_KNOWN)
  }

  /**
   * Returns the engine's refusal, if there is one.
   * @param {import("@opencode/plugin/promise/session").SessionCompaction} request
   * @param {boolean} explicit
   * @returns {Promise<string | undefined>}
   */
  async function summarize(request, explicit) {
    const about = await describe(request)
    if ((await engine.call("compaction.due", { ...about, at: "summary" })) === "off") return
    const parts = request.messages.flatMap((message) => [...message.content])
    if (parts.some((part) => part.type === "compaction")) {
      throw new Error("The provider has compacted this history in a form that only it can read")
    }
    // OpenCode repeats the messages from `keepID` on, after the summary. That is not left empty,
    // because a compaction in the background is not shown the messages that come after these.
    const last = request.messages.findLast(({ id, role }) => id && role !== "system")
    const history = new History(request, { ...(await cutsOf(request.sessionID)) })
    const messages = history.forEngine(last)
    const reply = await engine.call("compaction.summarize", { ...about, explicit, messages })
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
    await engine.call("compaction.due", { workspace, session: sessionID, at: "command" })
    // A refusal is an error in the hook, which would end a turn that is still running.
    await ctx.session.wait({ sessionID })
    asked.add(sessionID)
    await ctx.session.compact({ sessionID })
  }

  /** @param {string} sessionID */
  async function compactIfIdle(sessionID) {
    const size = sizes.get(sessionID)
    sizes.delete(sessionID)
    if (!size || (await engine.call("compaction.due", { ...size, at: "idle" })) !== "now") return
    // A subagent has finished, and its history will not be read again.
    if (!(await ctx.session.get({ sessionID })).parentID) await ctx.session.compact({ sessionID })
  }

  await ctx.session.hook("context", (request) =>
    pruneLive(request).catch((error) => failed(request.sessionID, error)),
  )

  await ctx.session.hook("compaction", async (request) => {
    const explicit = asked.delete(request.sessionID)
    const refusal = await summarize(request, explicit).catch((error) => {
      failed(request.sessionID, error)
      return explicit && `Nothing was compacted. ${causeOf(error)}.`
    })
    if (!refusal) return
    explain(request.sessionID, refusal)
    // OpenCode shows the stack.
    throw Object.assign(new Error(refusal), { stack: refusal })
  })

  events.on("session.execution.succeeded", ({ data }) => compactIfIdle(data.sessionID).catch(() => {}))
  events.on("session.deleted", ({ data }) => forget(data.sessionID))
  events.on("session.compaction.failed", ({ data }) => {
    asked.delete(data.sessionID)
    rows.delete(data.sessionID)
  })
  events.on("session.compaction.ended", ({ data }) => {
    const row = rows.get(data.sessionID)
    if (row) explain(data.sessionID, row)
    forget(data.sessionID)
  })

  if (!(await engine.call("compaction.offered", { workspace }).catch(() => true))) return
  await ctx.command.transform((editor) =>
    editor.add({
      name: "jev-compact",
      description: "Prune old tool output now, and keep every message word for word",
      async execute({ sessionID }) {
        compactOnRequest(sessionID).catch((error) => {
          asked.delete(sessionID)
          explain(sessionID, `${causeOf(error)}.`)
        })
      },
    }),
  )
}
