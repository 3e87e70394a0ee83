// The terminal half of the plugin in OpenCode 1, which loads it because `tui.jsonc` names it.

import { drawingTools, showCards } from "../card.js"

/** @type {import("@opencode-ai/plugin/tui").TuiPluginModule} */
export default {
  id: "jevtui",
  async tui({ renderer, route, state, mode, theme, ui, slots, lifecycle }) {
    const { element } = await drawingTools()
    /** @type {(id: string) => string} */
    const rootOf = (id) => {
      const parent = state.session.get(id)?.parentID
      return parent ? rootOf(parent) : id
    }
    const cards = await showCards({
      renderer,
      session: () => rootOf(/** @type {any} */ (route.current).params?.sessionID ?? ""),
      mode: () => mode.current(),
      colour: (tone) => /** @type {any} */ (theme.current)[tone === "muted" ? "textMuted" : tone] ?? theme.current.text,
      ask: (title) =>
        new Promise((resolve) =>
          ui.dialog.replace(
            () => ui.DialogPrompt({ title, onConfirm: resolve }),
            () => resolve(undefined),
          ),
        ).finally(() => ui.dialog.clear()),
      warn: (message) => ui.toast({ title: "jevtui", message, variant: "warning" }),
    })
    slots.register({ slots: { app_bottom: () => element("box", { paddingLeft: 2, paddingRight: 2 }, cards.render()) } })
    lifecycle.onDispose(cards.stop)
  },
}
