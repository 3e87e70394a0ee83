// Puts each OpenCode 1 tool call to the engine, and carries out the answer.
//
// A plugin here can stop a call but cannot change what OpenCode's rules say of it. So an allow is
// carried out by answering OpenCode's prompt, and an ask needs that prompt to come.

import { causeOf } from "../engine.js"
import { remember } from "../guard.js"
import { Prompts } from "../prompts.js"
import { requestOf } from "./requests.js"
import { OUTSIDE, Rules } from "./rules.js"

/** @typedef {import("../guard.js").Decision} Decision */
/**
 * @typedef {object} ToolCall
 * @property {{session: string, call: string}} origin
 * @property {any} args
 * @property {import("./requests.js").Request} request
 * @property {Rules} rules
 * @property {Decision} [decision]
 * @property {string} [hostEffect] What the engine was told of OpenCode's rules.
 * @property {boolean} [isApproved] By the person.
 * @property {boolean} [hasPrompted]
 * @property {boolean} [hasEnded]
 * @property {object} [exposure]
 */

const CALLS_KEPT = 500
// Of the tools in OpenCode's registry, only these are known to meet its rules. All MCP tools do.
const EVALUATED = new Set(
  "bash read grep glob edit write apply_patch task webfetch websearch skill todowrite lsp".split(" "),
)

/** @type {(session: string | undefined, call: string | undefined) => string} */
export const callKey = (session, call) => `${session} ${call}`

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function approvals(host) {
  const { api, engine, events, guard, calls, notes, installed } = host
  /** @type {(reply: Omit<import("../prompts.js").Reply, "sessionID">) => Promise<unknown>} */
  const reply = ({ requestID, decision, message }) =>
    api.send("post", `/permission/${requestID}/reply`, { reply: decision, message })
  const prompts = new Prompts({ reply }, engine)
  engine.on("approval.answered", (answer) => prompts.answered(answer))
  /** @type {Map<string, string>} The agent of each session's latest step. */
  const agents = new Map()
  /** @type {Map<string, import("./rules.js").HostRule[]>} What "always" at each open prompt would add. */
  const offered = new Map()
  /** @type {import("./rules.js").HostRule[]} */
  const always = []

  /** @param {string} sessionID */
  async function rulesOf(sessionID) {
    const session = await api.session(sessionID)
    const agent = await api.agent(agents.get(sessionID) ?? session.agent)
    return new Rules([...agent.permission, ...(session.permission ?? []), ...always], installed.rules)
  }

  /**
   * @param {string} tool
   * @param {ToolCall} call
   */
  async function willPrompt(tool, { rules, request }) {
    if (rules.asks(OUTSIDE, request.outside)) return true
    if (!rules.asks(request.permission, request.patterns)) return false
    if (EVALUATED.has(tool)) return true
    return !tool.includes("mcp_resource") && !(await api.fixed("/experimental/tool/ids")).includes(tool)
  }

  /**
   * Throws unless the call may go on. False if the engine needs to know `hostEffect`.
   * @param {ToolCall} call
   * @param {string | undefined} hostEffect
   * @param {boolean} canPrompt
   */
  async function decide(call, hostEffect, canPrompt) {
    const { origin, request, rules } = call
    const decision = await guard.decide(request.subject, { ...origin, canPrompt }, hostEffect, async () => rules.forEngine)
    if (!decision) return false
    for (const hint of decision.hints) notes.post(origin.session, `[jevtui] ${hint}`).catch(() => {})
    if (decision.effect === "deny") throw new Error(decision.message)
    // An interrupt does not cancel a hook that waits, and the tool would still run after it.
    if (call.hasEnded || (decision.effect === "ask" && !canPrompt)) {
      engine.notify("approval.withdraw", { id: decision.id })
      throw new Error(`${decision.message} It did not run, because the user could not be asked.`)
    }
    Object.assign(call, { decision, hostEffect, exposure: decision.exposure, isApproved: decision.by === "person" })
    if (decision.effect === "ask") {
      const onApproved = (exposure = decision.exposure) => void Object.assign(call, { exposure, isApproved: true })
      prompts.expect({ id: decision.id, evaluation: evaluationOf(call), onApproved })
    }
    return true
  }

  events.on("permission.asked", ({ id, sessionID, permission, patterns, tool, always: kinds }) => {
    remember(offered, id, kinds.map((/** @type {string} */ pattern) => ({ permission, pattern, action: "allow" })))
    const call = calls.get(callKey(sessionID, tool?.callID))
    if (!call?.decision || ![OUTSIDE, call.request.permission].includes(permission)) return
    if (isSettled(call, permission, patterns)) return void reply({ requestID: id, decision: "once" }).catch(() => {})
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
      const request = requestOf(tool, args, host)
      const rules = await rulesOf(sessionID).catch((error) => {
        throw new Error(`jevtui could not read OpenCode's rules, so this did not run: ${causeOf(error)}.`)
      })
      const call = { origin: { session: sessionID, call: callID }, args, request, rules }
      remember(calls, callKey(sessionID, callID), call, CALLS_KEPT)
      // What OpenCode makes of a command is only a guess, so the engine is told it only if it must be.
      if (tool === "bash" && (await decide(call, undefined, true))) return
      const asks = await willPrompt(tool, call)
      if (!(await decide(call, asks ? "ask" : "allow", asks))) throw new Error("jevtui reached no verdict.")
    },

    // The last hook before a command starts, after OpenCode's prompts.
    async "shell.env"({ sessionID, callID }, { env }) {
      // As in version 2. The engine knows the agent's processes by it.
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
      const call = calls.get(callKey(sessionID, callID))
      if (!call?.decision) return
      const request = requestOf("bash", call.args, host)
      const isChanged = JSON.stringify(request.subject) !== JSON.stringify(call.request.subject)
      const isUnasked = call.decision.effect === "ask" && !call.hasPrompted && !call.isApproved
      if (!isChanged && !isUnasked) return
      // A later plugin rewrote the command, or the prompt that was expected never came.
      if (isUnasked) engine.notify("approval.withdraw", { id: call.decision.id })
      call.request = request
      const asks = isChanged && (await willPrompt("bash", call))
      if (!(await decide(call, asks ? "ask" : "allow", false))) throw new Error("jevtui reached no verdict.")
    },
  }
}

/**
 * Whether one of OpenCode's prompts for a call needs no answer from the person.
 * @param {ToolCall} call
 * @param {string} permission
 * @param {string[]} patterns
 */
function isSettled({ decision, hostEffect, isApproved, hasPrompted, request, rules }, permission, patterns) {
  if (isApproved) return true
  if (rules.namesInAsk(permission, patterns)) return false
  // The person is asked once, by the prompt that shows what the call does.
  if (decision?.effect === "ask") {
    return permission === OUTSIDE && !hasPrompted && rules.asks(request.permission, request.patterns)
  }
  // An allow that rests on OpenCode's own is no answer to OpenCode's prompt.
  return !(hostEffect === "allow" && decision?.by === "host")
}

/** @param {ToolCall} call */
function evaluationOf({ origin }) {
  return { sessionID: origin.session, source: { id: origin.call }, action: "", resources: [] }
}
