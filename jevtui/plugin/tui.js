// The terminal half of the plugin in OpenCode 2: holds, toasts, the reason beside a prompt, and the sidebar.

import { drawingTools, showCards } from "./card.js"
import { NOTICES, TOAST_MS } from "./notices.js"

/** @typedef {{id: string, session: string, effect: string, tag: string, subject: string, reason: string}} Verdict */

const VERDICTS_KEPT = 200
const VERDICTS_SHOWN = 8
/** @type {Record<string, [mark: string, colour: string]>} */
const LOOKS = { allow: ["✓", "success"], ask: ["?", "warning"], deny: ["✗", "error"] }

/** @type {import("@opencode/plugin/tui").Plugin.Definition} */
export default {
  id: "jevtui",
  async setup(ctx) {
    const { events } = ctx.client.rpc(NOTICES)
    // One server may serve several terminals, each with sessions of its own.
    const isOurs = (/** @type {any} */ data) => Boolean(ctx.data.session.get(data.session))
    // A change that a plugin makes after its start names no location, so the terminal ignores it.
    const listCommands = () => {
      const { command } = ctx.data.location
      command.invalidate(ctx.location)
      command.sync(ctx.location).catch(() => {})
    }
    listCommands()
    const stops = [
      ctx.data.on("command.updated", listCommands),
      events.on("notice", ({ data }) => {
        if (!isOurs(data)) return
        const [title, message] = [String(data.title), String(data.message)]
        ctx.ui.toast.show({ title, message, variant: "warning", duration: TOAST_MS })
      }),
      events.on("answer", (/** @type {any} */ { data }) => {
        if (!isOurs(data)) return
        // It fails if the person has answered here first.
        ctx.data.session.form.reply({ sessionID: data.session, formID: data.form, answer: data.answer }).catch(() => {})
      }),
    ]

    const theme = () => /** @type {any} */ (ctx.theme).text
    const cards = await showCards({
      renderer: ctx.renderer,
      session() {
        const route = ctx.ui.router.current()
        return route.type === "session" ? ctx.data.session.root(route.sessionID) : undefined
      },
      mode: () => ctx.keymap.mode.current(),
      colour: (tone) => (tone === "muted" ? theme().muted : (theme().feedback[tone] ?? theme()).base),
      ask: (title) => ctx.ui.dialog.prompt({ title }),
      warn: (message) => ctx.ui.toast.show({ title: "jevtui", message, variant: "warning" }),
    })
    const { createSignal, element } = await drawingTools()
    /** @type {[() => Verdict[], (verdicts: Verdict[]) => void]} */
    const [verdicts, setVerdicts] = createSignal([])
    /** @param {string} session */
    const verdictsOf = (session) =>
      verdicts().filter((each) => ctx.data.session.root(each.session) === ctx.data.session.root(session))

    /** @type {(verdict: Verdict, text: string, props: object) => unknown} */
    const line = ({ effect }, text, props) => {
      const [mark, colour] = LOOKS[effect]
      const fg = theme().feedback[colour].base
      return element("text", { fg, ...props }, `${mark} ${text}`)
    }

    stops.push(
      cards.stop,
      ctx.ui.slot({ append: "session.composer.top", render: cards.render }),
      ctx.ui.slot({ before: "home.footer", render: cards.render }),
      events.on("verdicts", (/** @type {any} */ { data }) => {
        const byId = new Map([...verdicts(), ...data.verdicts.filter(isOurs)].map((each) => [each.id, each]))
        setVerdicts([...byId.values()].slice(-VERDICTS_KEPT))
      }),
      // OpenCode's shell prompt does not show the message that it is given.
      ctx.ui.slot({
        append: "session.composer.top",
        render: (input) =>
          element("box", { paddingLeft: 2 }, () => {
            const family = ctx.data.session.family(input.sessionID)
            const prompts = family.flatMap((session) => ctx.data.session.permission.list(session) ?? [])
            return verdictsOf(input.sessionID)
              .filter(({ effect }) => effect === "ask")
              .slice(prompts.length ? -prompts.length : Infinity)
              .map((each) => line(each, `jevtui: ${each.reason}`, {}))
          }),
      }),
      ctx.ui.slot({
        append: "sidebar.content",
        render: (input) =>
          element("box", {}, () => {
            const latest = verdictsOf(input.sessionID).slice(-VERDICTS_SHOWN).reverse()
            const title = element("text", { fg: theme().base }, "jevtui")
            const lines = latest.map((each) => line(each, [each.tag, each.subject].filter(Boolean).join(": "), { wrapMode: "none" }))
            return lines.length ? [title, ...lines] : []
          }),
      }),
    )
    return () => stops.forEach((stop) => stop())
  },
}
