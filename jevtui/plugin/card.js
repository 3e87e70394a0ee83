// Draws a waiting card in either version's terminal. The engine words it and says what a key does.
//
// The terminal has a connection of its own, so that nothing of an answer passes through OpenCode's
// server. It reads keys straight from the keyboard: the server can run any command of the keymap.

import { setTimeout as sleep } from "node:timers/promises"
import { readInstallation } from "./core.js"
import { causeOf, Engine } from "./engine.js"

/** @typedef {{lines: {label: string, text: string, tone: string}[], keys: string[], ticket: string}} Sheet */
/**
 * @typedef {object} Terminal
 * @property {any} renderer
 * @property {() => string | undefined} session The one on screen; for a subagent, its root.
 * @property {() => string} mode The keymap's.
 * @property {(tone: string) => unknown} colour
 * @property {(title: string) => Promise<string | undefined>} ask
 * @property {(message: string) => void} warn
 */

const LOOK_EVERY_MS = 300
const START_AGAIN_MS = 30_000
// A dialog or a menu has the keys, and may hide the card.
const COVERING_MODES = ["modal", "menu", "autocomplete"]
// The border and the padding.
const FRAME_COLUMNS = 4

/** @param {string} name One of the modules that OpenCode's terminal lends its plugins. */
const lent = (name) => import(`opentui:runtime-module:${encodeURIComponent(name)}`)

export async function drawingTools() {
  const [{ createSignal }, { createElement, insert, setProp }] = await Promise.all([lent("solid-js"), lent("@opentui/solid")])
  /** @type {(tag: string, props: object, children: unknown) => any} */
  function element(tag, props, children) {
    const node = createElement(tag)
    for (const [name, value] of Object.entries(props)) setProp(node, name, value)
    insert(node, children)
    return node
  }
  return { createSignal, element }
}

/** @param {Terminal} terminal */
export async function showCards({ renderer, session, mode, colour, ask, warn }) {
  const { createSignal, element } = await drawingTools()
  /** @type {[() => Sheet | null, (sheet: Sheet | null) => void]} */
  const [sheet, setSheet] = createSignal(null)
  const engine = new Engine(readInstallation().command, { restarts: false })
  const sessions = new Set()
  let [isOpen, told, lastInput] = [true, "", 0]
  /** @type {any} */
  let frame

  engine.on("terminal.show", (shown) => setSheet(shown.sheet))
  engine.on("close", () => {
    told = ""
    setSheet(null)
  })

  async function keepAttached() {
    while (isOpen) {
      sessions.add(session() ?? "")
      const columns = (frame?.width || renderer.width) - FRAME_COLUMNS
      const view = { sessions: [...sessions], columns, rows: Math.floor(renderer.height / 2) }
      const isThere = await engine.connect().then(Boolean, () => false)
      if (isThere && told !== JSON.stringify(view)) {
        told = JSON.stringify(view)
        engine.notify("terminal.attach", view)
      }
      await sleep(engine.hasStarted ? LOOK_EVERY_MS : START_AGAIN_MS, undefined, { ref: false })
    }
  }

  /** @param {any} event A key or a paste. */
  async function onInput(event) {
    const [shown, quietMs] = [sheet(), performance.now() - lastInput]
    lastInput = performance.now()
    const isInSight = frame && !frame.isDestroyed && !COVERING_MODES.includes(mode())
    if (!isInSight || !event.ctrl || !shown?.keys.includes(event.name)) return
    event.preventDefault()
    event.stopPropagation()
    const press = { ticket: shown.ticket, key: event.name, quietMs }
    try {
      const { asks } = await engine.call("terminal.press", press)
      const reason = asks ? await ask(asks) : undefined
      if (reason !== undefined) await engine.call("terminal.press", { ...press, reason })
    } catch (error) {
      warn(`${causeOf(error)}.`)
    }
  }

  /** @param {Sheet["lines"][number]} line */
  const row = ({ label, text, tone }) =>
    element("box", { flexDirection: "row" }, [
      label ? element("text", { fg: colour("muted"), flexShrink: 0 }, label) : [],
      element("text", { fg: colour(tone), attributes: Number(tone === "strong") }, text),
    ])

  for (const input of ["keypress", "paste"]) renderer.keyInput.prependListener(input, onInput)
  void keepAttached()
  return {
    render() {
      const look = { border: ["left"], borderStyle: "heavy", paddingLeft: 2, paddingRight: 1, marginBottom: 1 }
      return (frame = element("box", { flexShrink: 0 }, () => {
        const lines = sheet()?.lines
        return lines ? element("box", { ...look, borderColor: colour("warning") }, lines.map(row)) : []
      }))
    },
    stop() {
      isOpen = false
      for (const input of ["keypress", "paste"]) renderer.keyInput.off(input, onInput)
      engine.close()
    },
  }
}
