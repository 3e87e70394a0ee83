// Hands an OpenCode 1 session's history to the engine, and prunes it as the engine says.

import { COMMAND, compactorOf, RECALL } from "../compactor.js"
import { windowOf } from "../routing-facts.js"
import { AUTO } from "../routing.js"
import { textOf } from "./api.js"
import { historyOf } from "./history.js"
import { commandHooks } from "./offers.js"
import { engineRules } from "./requests.js"

/** @typedef {import("./api.js").Message} Message */

/** @type {(host: import("./index.js").Host) => Promise<import("./index.js").Hooks>} */
export async function compaction(host) {
  const { api, events, notes } = host
  const compactor = compactorOf(host, {
    post: (session, text) => notes.post(session, text),
    idle: (session) => notes.idle(session),
    async compact(session) {
      const { model } = await api.session(session)
      if (!model) throw new Error("There is nothing to compact yet")
      await api.send("post", `/session/${session}/summarize`, { providerID: model.providerID, modelID: model.id })
    },
    // Left there, the request for a compaction would be carried out with the next prompt.
    async withdraw(session) {
      const [{ info, parts }] = await api.messages(session, 1)
      if (parts.some(({ type }) => type === "compaction")) await api.send("delete", `/session/${session}/message/${info.id}`)
    },
  })
  /**
   * A compaction spans four hooks. These are the summarizer's instructions, the engine's summary, and where that is stored.
   * @type {Map<string, {instructions: {context: string[], prompt?: string}, summary?: string, messageID?: string}>}
   */
  const compacting = new Map()

  /** @param {Message[]} messages */
  async function describe(messages) {
    const refs = messages.map(({ info }) => (info.role === "user" ? info.model : info))
    const ref = refs.findLast(({ providerID }) => providerID !== AUTO.providerID)
    const model = (await api.models()).find(({ providerID, id }) => providerID === ref?.providerID && id === ref.modelID)
    return { session: messages[0].info.sessionID, window: (model && windowOf(model)) || undefined }
  }

  /** @param {Message[]} messages */
  async function pruneLive(messages) {
    if (!(await api.fixed("/experimental/tool/ids")).includes(RECALL)) return
    const { permission } = await api.agent(messages.findLast(({ info }) => info.role === "user")?.info.agent)
    await compactor.prune({ ...(await describe(messages)), hostRules: engineRules(permission, []) }, historyOf(messages, api))
  }

  events.on("turn.succeeded", ({ sessionID }) => compactor.compactIfDue(sessionID).catch(() => {}))
  events.on("session.idle", ({ sessionID }) => compacting.delete(sessionID))

  return {
    ...commandHooks((await compactor.hasCommand()) ? [COMMAND] : [], async (session) => void compactor.command(session)),

    "experimental.session.compacting": async ({ sessionID }, instructions) => void compacting.set(sessionID, { instructions }),

    async "experimental.chat.messages.transform"(_, output) {
      const messages = /** @type {Message[]} */ (/** @type {unknown} */ (output.messages))
      const session = messages[0]?.info.sessionID
      if (!session) return
      const run = compacting.get(session)
      if (!run || run.messageID) {
        compacting.delete(session)
        return pruneLive(messages).catch((error) => void compactor.failed(session, error))
      }
      // These lack the earlier summary, and the newest messages, which OpenCode keeps itself.
      const { summary, reminder } = await compactor.summarize(session, () => describe(messages), async () => {
        const earlier = (await api.messages(session)).findLast(({ info }) => info.role === "assistant" && info.summary && info.finish && !info.error)
        return historyOf(earlier && textOf(earlier.parts) ? [earlier, ...messages] : messages, api)
      })
      if (reminder) run.instructions.context.push(reminder)
      if (!summary) return
      run.summary = summary
      // The summarizer cannot be skipped, so it gets next to nothing to read or write.
      run.instructions.prompt = "Answer with the one word OK."
      messages.length = 0
    },

    // Stored before the summarizer is asked: if this fails so does the compaction, and nothing is lost.
    async "chat.params"({ sessionID, agent }) {
      const run = compacting.get(sessionID)
      if (agent !== "compaction" || !run || run.messageID) return
      run.messageID = (await api.messages(sessionID, 5)).findLast((each) => each.info.role === "assistant")?.info.id
      if (run.summary) await api.save({ sessionID, messageID: run.messageID, type: "text", text: run.summary })
    },

    async "experimental.text.complete"({ sessionID, messageID }, output) {
      const run = compacting.get(sessionID)
      if (run?.summary && run.messageID === messageID) output.text = ""
    },
  }
}
