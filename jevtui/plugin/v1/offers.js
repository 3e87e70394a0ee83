// Gives OpenCode 1's agent the engine's tools, and the person its commands. Both are fixed at start.

import { NOTHING, toolbox } from "../offers.js"
import { callKey } from "./approvals.js"

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function offers(host) {
  const { list, call, run } = toolbox(host)
  const { tools, commands } = await list().catch(() => NOTHING)
  /** @type {(name: string) => (input: unknown, context: {sessionID: string, callID?: string}) => Promise<string>} */
  const calling =
    (name) =>
    async (input, { sessionID, callID }) => {
      const known = host.calls.get(callKey(sessionID, callID))
      if (!known) throw new Error("jevtui did not see this call start, so it did not run.")
      return call(known.origin, name, input, known.rules)
    }

  return {
    tool: Object.fromEntries(tools.map(({ name, description }) => [name, { description, args: {}, execute: calling(name) }])),
    // `args` can hold an optional argument only as a Zod schema.
    async "tool.definition"({ toolID }, definition) {
      const offer = tools.find(({ name }) => name === toolID)
      if (offer) Object.assign(definition, { jsonSchema: offer.input })
    },
    ...commandHooks(commands, async (session, name, text) => {
      const answer = await run(session, name, text)
      if (host.notes.isRunning(session)) host.api.toast("jevtui", answer)
      await host.notes.post(session, answer)
    }),
  }
}

/**
 * @param {{name: string, description: string}[]} commands
 * @param {(session: string, name: string, text: string) => Promise<unknown>} run
 * @returns {import("./index.js").Hooks}
 */
export function commandHooks(commands, run) {
  return {
    async config(config) {
      config.command ??= {}
      for (const { name, description } of commands) config.command[name] = { description, template: "" }
    },
    async "command.execute.before"({ command, sessionID, arguments: text }) {
      if (!commands.some(({ name }) => name === command)) return
      await run(sessionID, command, text)
      // Nothing else keeps OpenCode from sending a command to the model.
      throw new Error(`jevtui has answered /${command}.`)
    },
  }
}
