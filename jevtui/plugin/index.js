// jevtui's OpenCode plugin. It holds no policy: it asks the engine and carries out the answer.

import { EventEmitter } from "node:events"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { compaction } from "./compaction.js"
import { Engine } from "./engine.js"
import { judge } from "./judge.js"
import { NOTICES } from "./notices.js"
import { Prompts } from "./prompts.js"
import { capped, evaluatedSubject, markStock, shellSubject } from "./requests.js"
import { routing } from "./routing.js"
import { tools } from "./tools.js"

/** @typedef {import("./requests.js").Subject} Subject */
/** @typedef {{id: string, effect: "allow" | "ask" | "deny", message: string, hints: string[]}} Decision */
/**
 * @typedef {object} ToolCall
 * @property {{tool: string, sessionID: string, input: unknown}} event
 * @property {Set<string>} allowed The subjects that need no second decision.
 * @property {boolean} [asksOutside] Whether OpenCode would have asked about an outside directory.
 */

/**
 * What a feature's half of the plugin is given.
 * @typedef {object} Host
 * @property {import("@opencode/plugin").Plugin.Context} ctx
 * @property {Engine} engine
 * @property {EventEmitter} events OpenCode's, by type. A listener must not throw.
 */

const FEATURES = [judge, tools, routing, compaction]
const PROTOCOL = 1
const FOLDER = dirname(fileURLToPath(import.meta.url))
const MAX_TASK_LENGTH = 4_000
// After `external_directory`, these tools are evaluated again for what they really do.
const EVALUATED_TWICE = new Set(["shell", "read", "grep", "glob", "edit", "write", "patch"])

/** @type {import("@opencode/plugin").Plugin.Plugin} */
export default {
  id: "jevtui",
  async setup(ctx) {
    const installation = readInstallation()
    /** @type {Map<string, ToolCall>} */
    const calls = new Map()
    /** @type {Map<string, string>} */
    const tasks = new Map()
    const notices = await ctx.rpc.register(NOTICES, {})
    const engine = new Engine(installation.command)
    const prompts = new Prompts(ctx.permission, engine)
    const events = new EventEmitter()
    engine.on("approval.answered", (answer) => prompts.answered(answer))
    engine.on("notice", (notice) => notices.events.emit("notice", notice))
    engine.on("session.post", ({ session, text }) =>
      ctx.session.synthetic({ sessionID: session, text, description: text, resume: false }),
    )

    /**
     * Null if the engine needs to know `hostEffect` first. Any failure is a denial.
     * @param {Subject} subject
     * @param {{sessionID: string, agent?: string, call?: string, hostEffect?: string}} origin
     * @returns {Promise<Decision | null>}
     */
    async function decide(subject, { sessionID, agent, call, hostEffect }) {
      try {
        const session = await ctx.session.get({ sessionID })
        const { data } = await ctx.agent.get({ agentID: agent ?? session.agent ?? "build" })
        const rules = [...data.permissions, ...(session.permissions ?? [])]
        /** @type {Decision | null} */
        const decision = await engine.call("approval.request", {
          protocol: PROTOCOL,
          ...subject,
          workspace: ctx.location.directory,
          session: sessionID,
          call,
          // A subagent's prompt is the agent's own wording, and not the person's task.
          task: tasks.get(session.parentID ?? sessionID),
          hostEffect,
          hostRules: markStock(rules, installation.rules),
        })
        for (const hint of decision?.hints ?? []) {
          const text = `[jevtui] ${hint}`
          ctx.session.synthetic({ sessionID, text, description: text, resume: false }).catch(() => {})
        }
        return decision
      } catch (error) {
        const cause = error instanceof Error ? error.message : String(error)
        const message =
          `jevtui could not check this, so it did not run: ${cause.replace(/\.$/, "")}. ` +
          `If that goes on, the user should run \`jevtui doctor\`, or delete ${FOLDER} to remove the guard.`
        return { id: "", effect: "deny", message, hints: [] }
      }
    }

    await ctx.session.hook("prompt", ({ sessionID, prompt }) => {
      tasks.set(sessionID, capped(prompt.text, MAX_TASK_LENGTH))
    })

    await ctx.tool.hook("execute.before", async (event) => {
      const key = `${event.messageID} ${event.id}`
      /** @type {ToolCall} */
      const call = { event, allowed: new Set() }
      calls.set(key, call)
      // Some command lines, such as `cd src > file`, are never evaluated.
      if (event.tool !== "shell") return
      const subject = shellSubject(event.input)
      // OpenCode's own complaint about bad arguments is the more useful one.
      if (typeof subject.resources[0] !== "string") return
      const decision = await decide(subject, { ...event, call: event.id })
      if (decision?.effect === "allow") call.allowed.add(JSON.stringify(subject))
      else if (decision) throw new Error(decision.message)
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
      if (call?.allowed.has(identity)) {
        evaluation.effect = "allow"
        return
      }
      const hostEffect = call?.asksOutside ? "ask" : evaluation.effect
      const decision = await decide(subject, { ...evaluation, call: source?.id, hostEffect })
      const onApproved = () => void call?.allowed.add(identity)
      evaluation.effect = decision?.effect ?? "deny"
      evaluation.message = decision?.message
      if (decision?.effect === "allow") onApproved()
      if (decision?.effect === "ask") prompts.expect({ id: decision.id, evaluation, onApproved })
    })

    await ctx.tool.hook("execute.after", ({ messageID, id }) => void calls.delete(`${messageID} ${id}`))

    const stopping = new AbortController()
    async function followEvents() {
      for await (const event of ctx.event.subscribe({ signal: stopping.signal })) {
        switch (event.type) {
          case "permission.asked":
            prompts.raised(event.data, event.created)
            break
          case "permission.replied":
            prompts.replied(event.data, event.created)
            break
          // An interrupt does not cancel a hook that waits.
          case "session.execution.interrupted":
          case "session.execution.failed":
          case "session.execution.succeeded": {
            const { sessionID } = event.data
            engine.notify("approval.withdraw", { session: sessionID })
            prompts.forget(sessionID)
            for (const [key, call] of calls) if (call.event.sessionID === sessionID) calls.delete(key)
          }
        }
        events.emit(event.type, event)
      }
    }
    for (const feature of FEATURES) await feature({ ctx, engine, events })
    followEvents().catch(() => {})
    // So that the first request does not wait for a start. A failure is reported by that request.
    engine.connect().catch(() => {})

    return () => {
      stopping.abort()
      engine.close()
    }
  },
}

/**
 * What `jevtui install` wrote. Without it the plugin must still load, and then denies.
 * @returns {{command: string[], rules: import("./requests.js").Rule[]}}
 */
function readInstallation() {
  try {
    return JSON.parse(readFileSync(join(FOLDER, "installation.json"), "utf8"))
  } catch {
    return { command: ["jevtui", "engine", "start"], rules: [] }
  }
}
