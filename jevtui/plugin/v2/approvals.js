// Puts each tool call to the engine, and carries out the answer.

import { basename } from "node:path"
import { Prompts } from "../prompts.js"
import { shellSubject } from "../requests.js"
import { waitForTurn } from "./containment.js"
import { evaluatedSubject, unevaluatedSubject } from "./requests.js"

/**
 * @typedef {object} ToolCall
 * @property {{id: string, tool: string, sessionID: string, input: unknown}} event
 * @property {Set<string>} allowed The subjects that need no second decision.
 * @property {boolean} [asksOutside] Whether OpenCode would have asked about an outside directory.
 * @property {object} [exposure]
 * @property {string} [shell] The one that its command was decided for, unless the person allowed it.
 * @property {boolean} [isContained]
 * @property {boolean} [isStarting] Its command is about to be given a shell.
 * @property {Promise<string>} [launcher]
 * @property {{command: string}} [spawn] What OpenCode will start, once any prompt is answered.
 */

// After `external_directory`, these tools are evaluated again for what they really do.
const EVALUATED_TWICE = new Set(["shell", "read", "grep", "glob", "edit", "write", "patch"])

/** @param {import("./index.js").Host} host */
export async function approvals(host) {
  const { ctx, engine, events, guard, calls, post, rulesOf } = host
  const prompts = new Prompts(ctx.permission, host)
  engine.on("approval.answered", (answer) => prompts.answered(answer))
  // OpenCode names its shell only as it starts a command, so the first call goes by a guess.
  let shell = basename(process.env.SHELL || "bash")

  /**
   * @param {import("../requests.js").Subject} subject
   * @param {{sessionID: string, agent?: string, call?: string, hostEffect?: string, canPrompt?: boolean, canContain?: boolean}} origin
   */
  async function decide(subject, { sessionID, agent, call, hostEffect, canPrompt, canContain }) {
    const decision = await guard.decide("request", { session: sessionID, call }, async () => {
      const hostRules = await rulesOf(sessionID, agent, call)
      return { ...subject, canPrompt, canContain, shell, hostEffect, hostRules }
    })
    for (const hint of decision?.hints ?? []) post(sessionID, `[jevtui] ${hint}`).catch(() => {})
    return decision
  }

  /**
   * Throws unless the command may go on to OpenCode's own rules.
   * @param {ToolCall} call
   */
  async function decideCommand(call) {
    const { event } = call
    const subject = shellSubject(event.input)
    const canContain = !(/** @type {any} */ (event.input).background)
    const guessed = shell
    call.allowed.clear()
    const decision = await decide(subject, { ...event, call: event.id, canContain })
    if (decision && decision.effect !== "allow") throw new Error(decision.message)
    call.shell = decision?.by === "person" ? undefined : guessed
    call.isContained = decision?.contained
    call.exposure = decision?.exposure
    if (decision) call.allowed.add(JSON.stringify(subject))
  }

  await ctx.tool.hook("execute.before", async (event) => {
    /** @type {ToolCall} */
    const call = { event, allowed: new Set() }
    calls.set(`${event.messageID} ${event.id}`, call)
    const unevaluated = await unevaluatedSubject(host, event)
    if (unevaluated) {
      const reply = await decide(unevaluated, { ...event, call: event.id, hostEffect: "allow", canPrompt: false })
      if (reply?.effect !== "allow") throw new Error(reply?.message)
    }
    // Some command lines, such as `cd src > file`, are never evaluated.
    if (event.tool !== "shell") return
    // OpenCode's own complaint about bad arguments is the more useful one.
    if (typeof shellSubject(event.input).resources[0] !== "string") return
    await decideCommand(call)
    await waitForTurn(calls, call)
  })

  await ctx.shell.hook("create.before", async (spawn) => {
    for (const call of calls.values()) {
      if (!call.isStarting || shellSubject(call.event.input).resources[0] !== spawn.command) continue
      shell = basename(spawn.shell)
      call.spawn = spawn
      if (call.shell && call.shell !== shell) await decideCommand(call)
    }
  })

  await ctx.permission.hook("evaluate", async (evaluation) => {
    const { source, action } = evaluation
    if (evaluation.effect === "deny") return
    const call = source && calls.get(`${source.messageID} ${source.id}`)
    if (action === "external_directory" && call && EVALUATED_TWICE.has(call.event.tool)) {
      call.asksOutside ||= evaluation.effect === "ask"
      evaluation.effect = "allow"
      return
    }
    // Read from the event again: a later plugin may have changed the command.
    const subject =
      action === "shell" && call?.event.tool === "shell"
        ? shellSubject(call.event.input)
        : evaluatedSubject(evaluation, call?.event.tool)
    const identity = JSON.stringify(subject)
    if (call?.isContained && !call.launcher) {
      evaluation.effect = "deny"
      evaluation.message = "jevtui could not contain this, because another plugin changed it. It did not run."
      return
    }
    if (call?.allowed.has(identity)) {
      evaluation.effect = "allow"
      return
    }
    const hostEffect = call?.asksOutside ? "ask" : evaluation.effect
    const decision = await decide(subject, { ...evaluation, call: source?.id, hostEffect })
    const onApproved = (exposure = decision?.exposure) => {
      call?.allowed.add(identity)
      if (call) call.exposure = exposure
    }
    // Now, because a prompt's answer may reach the tool before it reaches this plugin.
    if (call) call.exposure = decision?.exposure
    evaluation.effect = decision?.effect ?? "deny"
    evaluation.message = decision?.message
    if (decision?.effect === "allow") onApproved()
    // Nothing stops an edit by then, not even an interrupt. A command has yet to be read.
    const stop = (/** @type {string} */ reason) => {
      if (call?.spawn) call.spawn.command = `printf '%s\\n' '${reason.replace(/['\\]/g, " ")}' >&2; exit 1`
    }
    if (decision?.effect === "ask") prompts.expect({ id: decision.id, evaluation, onApproved, stop, overwrites: decision.overwrites })
  })

  events.on("permission.asked", (event) => prompts.raised(event.data, event.created))
  events.on("permission.replied", (event) => prompts.replied(event.data, event.created))
  // An interrupt does not cancel a hook that waits.
  for (const ending of ["interrupted", "failed", "succeeded"]) {
    events.on(`session.execution.${ending}`, ({ data: { sessionID } }) => {
      engine.notify("approval.withdraw", { session: sessionID })
      prompts.forget(sessionID)
      for (const [key, call] of calls) if (call.event.sessionID === sessionID) calls.delete(key)
    })
  }
}
