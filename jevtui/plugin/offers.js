// Gives the agent the engine's tools, and the person its commands.

import { causeOf } from "./engine.js"

/** @typedef {{name: string, description: string, input: any}} Offer */

/** @param {import("./index.js").Host} host */
export async function offers({ ctx, engine }) {
  const workspace = ctx.location.directory
  const list = () => engine.call("offers.list", { workspace })
  // Waited for: a terminal that is starting can miss a later change to the commands.
  /** @type {{tools: Offer[], commands: Offer[]}} */
  let offered = await list().catch(() => ({ tools: [], commands: [] }))

  await ctx.tool.transform((editor) => {
    for (const offer of offered.tools) {
      editor.add({
        ...offer,
        options: { codemode: false },
        async execute(input, { sessionID, id }) {
          const call = { workspace, session: sessionID, call: id, name: offer.name, arguments: input }
          return { content: await engine.call("tool.call", call) }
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
          const call = { workspace, session: sessionID, name, arguments: prompt.text }
          const text = `[${name}] ${await engine.call("command.run", call).catch((error) => `${causeOf(error)}.`)}`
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
