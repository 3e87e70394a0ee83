// The terminal half of the plugin: shows the engine's notices as toasts.

import { NOTICES } from "./notices.js"

const TOAST_MS = 10_000

/** @type {import("@opencode/plugin/tui").Plugin.Definition} */
export default {
  id: "jevtui",
  setup(ctx) {
    return ctx.client.rpc(NOTICES).events.on("notice", ({ data }) => {
      // One server may serve several terminals, each with sessions of its own.
      if (!ctx.data.session.get(String(data.session))) return
      ctx.ui.toast.show({
        title: String(data.title),
        message: String(data.message),
        variant: "warning",
        duration: TOAST_MS,
      })
    })
  },
}
