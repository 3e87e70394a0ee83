// Passes all that the model is about to read in OpenCode 1 through the engine.

import { readFile, stat, writeFile } from "node:fs/promises"
import { MAX_TEXT_LENGTH, remember } from "../guard.js"
import { exitCodeOf, sourceOf } from "../requests.js"
import { isSaid } from "./api.js"
import { callKey } from "./approvals.js"
import { renamed } from "./requests.js"

/** @typedef {import("@opencode-ai/sdk/v2").ToolPart} ToolPart */

// OpenCode's own limits for what a model reads of a result.
const [SHOWN_LINES, SHOWN_LENGTH] = [2000, 50_000]
// More than a fetch can bring.
const MAX_SAVED_BYTES = 6_000_000
const UNHOOKED = "An attachment or a command of yours"

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function reading({ guard, calls, notes }) {
  /** @type {Map<string, {error: string, output?: string}>} The safe form of each failed call, by part. */
  const failures = new Map()

  /**
   * No hook runs when a tool fails, and the model reads what an interrupted command had printed.
   * @param {ToolPart} part
   * @param {import("@opencode-ai/sdk/v2").ToolStateError} state
   */
  async function guardFailure({ id, tool, sessionID, callID }, state) {
    let safe = failures.get(id)
    if (!safe) {
      const call = calls.get(callKey(sessionID, callID))
      const origin = { session: sessionID, call: callID }
      const about = { tool: renamed(tool), source: sourceOf(state.input), exposure: call?.exposure }
      safe = { error: await guard.failure(origin, about, state.error) }
      // After a restart it is not known which secret files the command read, so its output goes.
      const printed = call && state.metadata?.output
      if (typeof printed === "string") {
        safe.output = (await guard.result(origin, { ...about, texts: [printed] }))?.join("\n") ?? printed
      }
    }
    remember(failures, id, safe)
    state.error = safe.error
    state.metadata = { ...state.metadata, output: safe.output }
  }

  return {
    async "chat.message"({ sessionID }, { parts }) {
      const texts = parts.filter((part) => part.type === "text")
      const typed = texts.find(isSaid)
      // The others here as well as below, because a session's title is made from the stored message.
      for (const part of texts) {
        part.text = await (part === typed ? guard.prompt(sessionID, part.text) : guard.attachment(sessionID, UNHOOKED, part.text))
      }
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, /** @type {any} */ result) {
      const origin = { session: sessionID, call: callID }
      const call = calls.get(callKey(sessionID, callID))
      // A subagent that a command started leaves no result when it fails.
      if (!result) return
      const { texts, attachments } = contentsOf(result)
      const about = { tool: renamed(tool), source: sourceOf(args), exposure: call?.exposure, exitCode: exitCodeOf(result.metadata) }
      if (call?.isRestored) await guard.scrubDiffs(sessionID, about.source, result.metadata)
      const whole = await savedOutput(tool, result)
      const check = (/** @type {string[]} */ texts) => guard.result(origin, { ...about, texts, attachments: attachments.length })
      let guarded = whole ? await check([whole]) : null
      if (guarded) guarded = [await saveInstead(tool, result, guarded.join("\n"))]
      // The file of a command's output can lack a piece that the model is shown.
      else if (!whole || tool === "bash") guarded = await check(texts)
      const noted = notes.take(sessionID)
      const text = [...(guarded ?? texts), ...noted].join("\n\n")
      // OpenCode may store a restored input without the members that were lent, so they are kept here.
      const input = call?.isRestored ? { input: JSON.parse(JSON.stringify(args)) } : {}
      result.metadata = { ...result.metadata, jevtui: { isGuarded: true, ...input } }
      if (result.content) {
        if (guarded || noted.length) result.content = [{ type: "text", text }, ...attachments]
      } else result.output = text
      // The terminal shows these copies of the output, and the storage keeps them.
      if (guarded || result.metadata.truncated) {
        for (const copy of ["output", "preview"]) if (copy in result.metadata) result.metadata[copy] = text
        delete result.metadata.display
      }
    },

    // A command that the person runs with `!` passes no other hook.
    async "experimental.chat.messages.transform"(_, output) {
      const messages = /** @type {import("./api.js").Message[]} */ (/** @type {unknown} */ (output.messages))
      if (!messages.length) return
      const parts = messages.flatMap((message) => message.parts)
      const said = messages.flatMap(({ info, parts }) => (info.role === "user" ? parts : [])).filter((part) => part.type === "text")
      const unguarded = parts.flatMap((part) =>
        part.type === "tool" && part.state.status === "completed" && !part.state.metadata.jevtui ? [part.state] : [],
      )
      const texts = [...said.map(({ text }) => text), ...unguarded.map(({ output }) => output)]
      const safe = await guard.scrubHistory(messages[0].info.sessionID, UNHOOKED, texts, async (text) => {
        // The engine learns from the command which files the output may show.
        const ran = unguarded.find(({ output }) => output === text)
        return ran && guard.scrub(messages[0].info.sessionID, sourceOf(ran.input), text)
      })
      for (const part of said) part.text = safe(part.text)
      for (const part of parts) {
        if (part.type !== "tool" || part.state.status !== "completed") continue
        part.state.input = /** @type {any} */ (part.state.metadata.jevtui)?.input ?? part.state.input
      }
      for (const state of unguarded) state.output = safe(state.output)
      for (const part of parts) if (part.type === "tool" && part.state.status === "error") await guardFailure(part, part.state)
    },
  }
}

/**
 * OpenCode cuts a long result before the hook, and tells the agent in which file to find the rest.
 * @param {string} tool
 * @param {any} result
 */
async function savedOutput(tool, { content, metadata }) {
  if (content || !metadata?.truncated || !metadata.outputPath) return
  // The engine is shown the start of a huge text, but what counts in a command's output is its end.
  const limit = tool === "bash" ? MAX_TEXT_LENGTH : MAX_SAVED_BYTES
  return (await stat(metadata.outputPath)).size <= limit ? readFile(metadata.outputPath, "utf8") : undefined
}

/**
 * Puts the guarded text in that file, and returns it cut as OpenCode would cut it.
 * @param {string} tool
 * @param {any} result
 * @param {string} text
 */
async function saveInstead(tool, { output, metadata: { outputPath } }, text) {
  await writeFile(outputPath, text)
  const lines = text.split("\n")
  const isCommand = tool === "bash"
  const shown = isCommand
    ? lines.slice(-SHOWN_LINES).join("\n").slice(-SHOWN_LENGTH)
    : lines.slice(0, SHOWN_LINES).join("\n").slice(0, SHOWN_LENGTH)
  const pointer = shown === text ? "" : `\n\n[The output is cut. All of it is in ${outputPath}]`
  const wasStopped = isCommand && output.endsWith("</shell_metadata>")
  return shown.toWellFormed() + pointer + (wasStopped ? "\n\n[The command was stopped before it finished.]" : "")
}

/**
 * An MCP tool's result comes as its server sent it.
 * @param {{output: string, attachments?: object[], content?: any[]}} result
 * @returns {{texts: string[], attachments: object[]}}
 */
function contentsOf({ output, attachments = [], content }) {
  if (!content) return { texts: [output], attachments }
  const textOf = (/** @type {any} */ each) => (each.type === "text" ? each.text : each.resource?.text)
  return {
    texts: content.map(textOf).filter((text) => typeof text === "string"),
    attachments: content.filter((each) => typeof textOf(each) !== "string"),
  }
}
