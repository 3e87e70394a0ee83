// Lends the engine OpenCode's providers.

import { causeOf } from "../engine.js"
import { offerJudge } from "../offers.js"

/** @param {import("./index.js").Host} host */
export async function judge(host) {
  const { ctx, engine } = host
  engine.on("judge.generate", async ({ provider, model, prompt }) => {
    try {
      const { text } = await ctx.experimental.generate.text({
        prompt,
        model: { providerID: provider, id: model },
      })
      return { text }
    } catch (/** @type {any} */ error) {
      const status = error?._tag === "Generate.ModelNotFoundError" ? 404 : error?.status
      return { error: causeOf(error), status }
    }
  })

  // Resolving a login renews its token in OpenCode's store, where the engine reads it.
  engine.on("judge.renew", async ({ login }) => {
    const connection = await ctx.integration.connection.active(login)
    if (connection) await ctx.integration.connection.resolve(connection)
  })

  offerJudge(host)
  // Again, for an engine that has been restarted since.
  await ctx.session.hook("prompt", () => offerJudge(host))
}
