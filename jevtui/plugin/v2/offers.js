// Gives the agent the engine's tools, and the person its commands.

import { NOTHING, toolbox } from "../offers.js"

/** @param {import("./index.js").Host} host */
export async function offers(host) {
  const { ctx } = host
  const { list, call, run } = toolbox(host)
  let offered = NOTHING

  await ctx.tool.transform((editor) => {
    for (const offer of offered.tools) {
      editor.add({
        ...offer,
        options: { codemode: false },
        async execute(input, { sessionID, agent, id }) {
          const rules = await host.rulesOf(sessionID, agent, id)
          return { content: await call({ session: sessionID, call: id }, offer.name, input, rules) }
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
          await host.post(sessionID, await run(sessionID, name, prompt.text))
        },
      })
    }
  })

  async function refresh() {
    const latest = await list().catch(() => offered)
    if (JSON.stringify(latest) === JSON.stringify(offered)) return
    offered = latest
    await Promise.all([ctx.tool.reload(), ctx.command.reload()])
  }

  await host.atStart(refresh())
  // A setting or a judge may have changed since the last prompt.
  await ctx.session.hook("prompt", refresh)
}
