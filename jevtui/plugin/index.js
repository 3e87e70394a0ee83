// jevtui's OpenCode plugin. It holds no policy: it asks the engine and carries out the answer.
// The files here serve both versions of OpenCode, and each folder adapts one version's hooks.

import { server } from "./v1/index.js"
import { setup } from "./v2/index.js"

/** @type {import("@opencode/plugin").Plugin.Plugin & import("@opencode-ai/plugin").PluginModule} */
export default {
  id: "jevtui",
  server,
  // OpenCode 1 calls this too, with a context that has no hooks.
  setup: (ctx) => (ctx.permission ? setup(ctx) : undefined),
}
