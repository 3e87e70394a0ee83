// Gives the agent the engine's tools.

/** @param {import("./index.js").Host} host */
export async function tools({ ctx, engine }) {
  const workspace = ctx.location.directory
  /** @type {{name: string, description: string, input: any}[]} */
  const offers = await engine.call("tool.list", { workspace }).catch(() => [])
  await ctx.tool.transform((editor) => {
    for (const offer of offers) {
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
}
