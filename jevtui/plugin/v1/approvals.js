// Puts each OpenCode 1 tool call to the engine, and carries out the answer.
//
// A plugin here can stop a call but cannot change what OpenCode's rules say of it. So an allow is
// carried out by answering OpenCode's prompt, and an ask needs that prompt to come.

import { remember } from "../guard.js"
import { Prompts } from "../prompts.js"
import { engineRules, renamed } from "./requests.js"
import { lendTexts } from "./restoring.js"

/** @typedef {import("./requests.js").HostRule} HostRule */
/**
 * @typedef {object} ToolCall
 * @property {{session: string, call: string}} origin
 * @property {any} args
 * @property {string} tool
 * @property {Record<string, unknown>} input The arguments as they were decided on.
 * @property {object} [rules]
 * @property {import("../guard.js").Reply} [decision]
 * @property {boolean} [isApproved] By the person.
 * @property {boolean} [isRestored] Its input had markers, which became secrets again.
 * @property {boolean} [hasPrompted]
 * @property {boolean} [hasEnded]
 * @property {string} [refusal] Why it must not start, though its prompt was answered.
 * @property {object} [exposure]
 */

const CALLS_KEPT = 500
const OUTSIDE = "external_directory"
const EDITS_TOO = new Set(["write", "apply_patch"])

/** @type {(session: string | undefined, call: string | undefined) => string} */
export const callKey = (session, call) => `${session} ${call}`

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function approvals(host) {
  const { api, engine, events, guard, calls, notes, installed, shell, worktree } = host
  /** @type {(reply: Omit<import("../prompts.js").Reply, "sessionID">) => Promise<unknown>} */
  const reply = ({ requestID, decision, message }) =>
    api.send("post", `/permission/${requestID}/reply`, { reply: decision, message })
  const prompts = new Prompts({ reply }, host)
  engine.on("approval.answered", (answer) => prompts.answered(answer))
  /** @type {Map<string, string>} The agent of each session's latest step. */
  const agents = new Map()
  /** @type {Map<string, HostRule[]>} What "always" at each open prompt would add. */
  const offered = new Map()
  /** @type {HostRule[]} */
  const always = []

  /** @type {Map<string, import("@opencode-ai/sdk/v2").Session>} */
  const sessions = new Map()
  // This comes with each prompt and each change. Asking for the session takes longer than a verdict.
  events.on("session.updated", ({ info }) => remember(sessions, info.id, info))

  /** @param {string} sessionID */
  async function rulesOf(sessionID) {
    const session = sessions.get(sessionID) ?? (await api.session(sessionID))
    const agent = await api.agent(agents.get(sessionID) ?? session.agent)
    return engineRules([...agent.permission, ...(session.permission ?? []), ...always], installed.rules)
  }

  /**
   * Throws unless the call may go on.
   * @param {ToolCall} call
   * @param {{canPrompt: boolean, willEvaluate?: boolean}} prompting
   */
  async function decide(call, prompting) {
    const { origin, tool, input } = call
    const decision = await guard.decide("call", origin, async () => {
      call.rules = await rulesOf(origin.session)
      const isRegistered = (await api.fixed("/experimental/tool/ids")).includes(tool)
      const running = { shell: shell.real, canContain: shell.canContain }
      return { tool, input, worktree, isRegistered, hostRules: call.rules, ...running, ...prompting }
    })
    if (!decision) throw new Error("jevtui reached no verdict.")
    for (const hint of decision.hints) notes.post(origin.session, `[jevtui] ${hint}`).catch(() => {})
    if (decision.effect === "deny") throw new Error(decision.message)
    // An interrupt does not cancel a hook that waits, and the tool would still run after it.
    if (call.hasEnded || (decision.effect === "ask" && !prompting.canPrompt)) {
      engine.notify("approval.withdraw", { id: decision.id })
      throw new Error(`${decision.message} It did not run, because the user could not be asked.`)
    }
    Object.assign(call, { decision, exposure: decision.exposure, isApproved: decision.by === "person" })
    if (decision.effect === "ask") {
      const onApproved = (exposure = decision.exposure) => void Object.assign(call, { exposure, isApproved: true })
      const stop = (/** @type {string} */ refusal) => void Object.assign(call, { refusal })
      prompts.expect({ id: decision.id, evaluation: evaluationOf(call), onApproved, stop, overwrites: decision.overwrites })
    }
  }

  /**
   * Whether the engine's allow also answers this prompt, which a rule of the person's may ask for.
   * @param {ToolCall} call
   * @param {string} action
   * @param {string[]} patterns
   */
  async function engineAnswers({ origin }, action, patterns) {
    return engine.call("approval.prompted", await guard.locate({ ...origin, action, patterns })).catch(() => false)
  }

  events.on("permission.asked", async ({ id, sessionID, permission, patterns, tool, always: kinds }) => {
    remember(offered, id, kinds.map((/** @type {string} */ pattern) => ({ permission, pattern, action: "allow" })))
    const call = calls.get(callKey(sessionID, tool?.callID))
    if (!call?.decision || ![OUTSIDE, EDITS_TOO.has(call.tool) ? "edit" : call.tool].includes(permission)) return
    const action = renamed(permission)
    const isAnswered = call.isApproved || (!call.hasPrompted && call.decision.answeredPrompts?.includes(action))
    // An ask must not wait for the engine here, because `--auto` answers within milliseconds.
    if (isAnswered || (call.decision.effect === "allow" && (await engineAnswers(call, action, patterns)))) {
      return void reply({ requestID: id, decision: "once" }).catch(() => {})
    }
    call.hasPrompted = true
    prompts.raised({ ...evaluationOf(call), id }, Date.now())
  })
  events.on("permission.replied", (replied) => {
    if (replied.reply === "always") always.push(...(offered.get(replied.requestID) ?? []))
    offered.delete(replied.requestID)
    prompts.replied(replied, Date.now())
  })
  events.on("session.idle", ({ sessionID }) => {
    engine.notify("approval.withdraw", { session: sessionID })
    prompts.forget(sessionID)
    for (const call of calls.values()) call.hasEnded ||= call.origin.session === sessionID
  })

  return {
    "chat.params": async ({ sessionID, message }) => remember(agents, sessionID, message.agent),

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      // This one only tells the model that its call was malformed.
      if (tool === "invalid") return
      // OpenCode 2 refuses this itself. The agent's words would pass there for the person's prompt.
      const resumed = tool === "task" && args?.task_id && (await api.session(args.task_id).catch(() => undefined))
      if (resumed && resumed.parentID !== sessionID) throw new Error("jevtui: `task_id` must name a subagent of this session.")
      const origin = { session: sessionID, call: callID }
      const restored = await guard.restored(origin, renamed(tool), args)
      const call = { origin, tool, args, input: { ...args, ...restored }, isRestored: Boolean(restored) }
      remember(calls, callKey(sessionID, callID), call, CALLS_KEPT)
      await decide(call, { canPrompt: true })
      if (restored) lendTexts(args, restored)
    },

    // The last hook before a command starts, after OpenCode's prompts.
    async "shell.env"({ sessionID, callID }, { env }) {
      // As in version 2. The engine knows the agent's processes by it.
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
      const call = calls.get(callKey(sessionID, callID))
      if (!call?.decision) return
      if (call.refusal) throw new Error(call.refusal)
      const { command, workdir } = call.args ?? {}
      const isChanged = call.tool !== "bash" || command !== call.input.command || workdir !== call.input.workdir
      const isUnasked = call.decision.effect === "ask" && !call.hasPrompted && !call.isApproved
      if (!isChanged && !isUnasked) {
        if (call.decision.effect === "ask") await engine.call("call.starting", await guard.locate(call.origin))
        return
      }
      // A later plugin rewrote the command, or the prompt that was expected never came.
      if (isUnasked) engine.notify("approval.withdraw", { id: call.decision.id })
      Object.assign(call, { tool: "bash", input: { command, workdir } })
      await decide(call, { canPrompt: false, willEvaluate: isChanged })
    },
  }
}

/** @param {ToolCall} call */
function evaluationOf({ origin }) {
  return { sessionID: origin.session, source: { id: origin.call }, action: "", resources: [] }
}
