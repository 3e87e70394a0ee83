// Gives the agent the engine's tools, and the person its commands.

import { causeOf } from "./engine.js"

/** @typedef {{name: string, description: string, input: any}} Offer */
/** @typedef {{tools: Offer[], commands: Offer[]}} Offered */

/** @type {Offered} */
export const NOTHING = { tools: [], commands: [] }

/** @param {import("./core.js").Core} core */
export function toolbox({ engine, workspace }) {
  return {
    /** @type {() => Promise<Offered>} */
    list: () => engine.call("offers.list", { workspace }),
    /** @type {(session: string, call: string | undefined, name: string, input: unknown) => Promise<string>} */
    call: (session, call, name, input) => engine.call("tool.call", { workspace, session, call, name, arguments: input }),
    /** @type {(session: string, name: string, text: string) => Promise<string>} */
    async run(session, name, text) {
      const running = engine.call("command.run", { workspace, session, name, arguments: text })
      return `[${name}] ${await running.catch((error) => `${causeOf(error)}.`)}`
    },
  }
}

/** @param {import("./index.js").Host} host */
export async function offers(host) {
  const { ctx } = host
  const { list, call, run } = toolbox(host)
  // Waited for: a terminal that is starting can miss a later change to the commands.
  let offered = await list().catch(() => NOTHING)

  await ctx.tool.transform((editor) => {
    for (const offer of offered.tools) {
      editor.add({
        ...offer,
        options: { codemode: false },
        async execute(input, { sessionID, id }) {
          return { content: await call(sessionID, id, offer.name, input) }
        },
      })
    }
  })

  await ctx.command.transform((editor) => {
    for (const { name, description } of offered.commands) {
      editor.add({
        name,
        description,
        async execute({ sessionID, prompt }) {
          const text = await run(sessionID, name, prompt.text)
          await ctx.session.synthetic({ sessionID, text, description: text, resume: false })
        },
      })
    }
  })

  // A setting or a judge may have changed since the last prompt.
  await ctx.session.hook("prompt", async () => {
    const latest = await list().catch(() => offered)
    if (JSON.stringify(latest) === JSON.stringify(offered)) return
    offered = latest
    await Promise.all([ctx.tool.reload(), ctx.command.reload()])
  })
}
