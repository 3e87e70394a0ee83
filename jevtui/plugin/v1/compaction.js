// Hands an OpenCode 1 session's history to the engine, and prunes it as the engine says.

import { COMMAND, Compactor, RECALL } from "../compactor.js"
import { remember } from "../guard.js"
import { AUTO, windowOf } from "../routing-facts.js"
import { textOf } from "./api.js"
import { History } from "./history.js"
import { commandHooks } from "./offers.js"
import { engineRules } from "./requests.js"

/** @typedef {import("./api.js").Message} Message */
/**
 * A compaction that OpenCode has begun.
 * @typedef {object} Compacting
 * @property {{context: string[], prompt?: string}} instructions The summarizer's.
 * @property {string} [summary] The engine's.
 * @property {string} [messageID] Where that is stored.
 * @property {string} [row] To post at the end.
 */

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function compaction(host) {
  const { api, events, notes } = host
  const compactor = new Compactor(host, (session, text) => notes.post(session, text))
  /** @type {Map<string, Compacting>} */
  const compacting = new Map()
  /** @type {Map<string, {refusal?: string}>} The sessions in which `/jev-compact` is at work. */
  const asked = new Map()

  /** @param {Message[]} messages */
  async function describe(messages) {
    const refs = messages.map(({ info }) => (info.role === "user" ? info.model : info))
    const ref = refs.findLast(({ providerID }) => providerID !== AUTO.providerID)
    const model = (await api.models()).find(({ providerID, id }) => providerID === ref?.providerID && id === ref.modelID)
    return { session: messages[0].info.sessionID, window: (model && windowOf(model)) || undefined }
  }

  /** @param {Message[]} messages */
  async function canRecall(messages) {
    if (!(await api.fixed("/experimental/tool/ids")).includes(RECALL)) return false
    const name = messages.findLast(({ info }) => info.role === "user")?.info.agent
    const hostRules = engineRules((await api.agent(name)).permission, [])
    const call = { workspace: host.workspace, action: RECALL, resources: ["*"], hostPatterns: { [RECALL]: ["*"] }, hostRules }
    return (await host.engine.call("approval.explain", call).catch(() => undefined))?.effect === "allow"
  }

  /** @param {Message[]} messages */
  async function pruneLive(messages) {
    if (!(await canRecall(messages))) return
    const history = new History(messages)
    await compactor.prune(await describe(messages), history, async (outputs) => {
      for (const part of history.cut(outputs)) await api.save(part)
    })
  }

  /**
   * Returns the engine's refusal, if there is one.
   * @param {Message[]} messages Those to summarize. OpenCode keeps the newest ones itself.
   * @param {Compacting} run
   * @param {boolean} explicit
   * @returns {Promise<string | undefined>}
   */
  async function summarize(messages, run, explicit) {
    const about = await describe(messages)
    if (!(await compactor.takesPartInSummary(about))) return
    const stored = await api.messages(about.session)
    const earlier = stored.findLast(({ info }) => info.role === "assistant" && info.summary && info.finish && !info.error)
    const history = new History(earlier && textOf(earlier.parts) ? [earlier, ...messages] : messages)
    const reply = await compactor.summarize(about, history.forEngine(), explicit)
    Object.assign(run, { summary: reply.summary, row: reply.row })
    if (reply.summary) {
      // The summarizer cannot be skipped, so it gets next to nothing to read or write.
      run.instructions.prompt = "Answer with the one word OK."
      messages.length = 0
    } else {
      history.cut(reply.outputs)
      history.apply()
    }
    if (reply.reminder) run.instructions.context.push(reply.reminder)
    return reply.refusal
  }

  /** @param {string} sessionID */
  async function compact(sessionID) {
    const { model } = await api.session(sessionID)
    if (!model) throw new Error("There is nothing to compact yet")
    await api.send("post", `/session/${sessionID}/summarize`, { providerID: model.providerID, modelID: model.id })
  }

  /** @param {string} sessionID */
  async function compactOnRequest(sessionID) {
    // A refusal is an error in the hook, which would end a turn that is still running.
    await notes.idle(sessionID)
    /** @type {{refusal?: string}} */
    const outcome = {}
    asked.set(sessionID, outcome)
    await compact(sessionID)
      .catch((error) => outcome.refusal ?? Promise.reject(error))
      .finally(() => asked.delete(sessionID))
    if (!outcome.refusal) return
    // Left there, the request for a compaction would be carried out with the next prompt.
    const [{ info, parts }] = await api.messages(sessionID, 1)
    if (parts.some(({ type }) => type === "compaction")) await api.send("delete", `/session/${sessionID}/message/${info.id}`)
    compactor.explain(sessionID, outcome.refusal)
  }

  events.on("turn.succeeded", ({ sessionID }) => compactor.compactIfDue(sessionID, () => compact(sessionID)).catch(() => {}))
  events.on("session.idle", ({ sessionID }) => compacting.delete(sessionID))
  events.on("session.compacted", ({ sessionID }) => compactor.forget(sessionID))

  const commands = (await compactor.hasCommand()) ? [COMMAND] : []
  return {
    ...commandHooks(commands, async (session) => compactor.command(session, () => compactOnRequest(session))),

    "experimental.session.compacting": async ({ sessionID }, instructions) => remember(compacting, sessionID, { instructions }),

    async "experimental.chat.messages.transform"(_, output) {
      const messages = /** @type {Message[]} */ (/** @type {unknown} */ (output.messages))
      const session = messages[0]?.info.sessionID
      if (!session) return
      const [run, request] = [compacting.get(session), asked.get(session)]
      if (!run || run.messageID) {
        compacting.delete(session)
        return pruneLive(messages).catch((error) => void compactor.failed(session, error))
      }
      const refusal = await summarize(messages, run, Boolean(request)).catch((error) => compactor.failed(session, error))
      if (!request || !refusal) return
      request.refusal = refusal
      throw new Error(refusal)
    },

    // Stored before the summarizer is asked: if this fails so does the compaction, and nothing is lost.
    async "chat.params"({ sessionID, agent }) {
      const run = compacting.get(sessionID)
      if (agent !== "compaction" || !run || run.messageID) return
      const { info } = (await api.messages(sessionID, 5)).findLast((each) => each.info.role === "assistant") ?? {}
      run.messageID = info?.id
      if (run.summary) await api.save({ sessionID, messageID: run.messageID, type: "text", text: run.summary })
      if (run.row) compactor.explain(sessionID, run.row)
    },

    async "experimental.text.complete"({ sessionID, messageID }, output) {
      const run = compacting.get(sessionID)
      if (run?.summary && run.messageID === messageID) output.text = ""
    },
  }
}
