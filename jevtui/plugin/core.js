// What the plugin starts with in either version of OpenCode.

import { EventEmitter } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { Engine } from "./engine.js"
import { FOLDER, Guard } from "./guard.js"

/** @typedef {ReturnType<typeof connect>} Core */

/**
 * @param {string} workspace
 * @param {(session: string) => Promise<string | undefined>} parentOf
 * @param {(notice: import("./notices.js").Notice) => void} toast
 */
export function connect(workspace, parentOf, toast) {
  const installed = readInstallation()
  const engine = new Engine(installed.command)
  // So that the first request does not wait for a start. A failure is reported by that request.
  engine.connect().catch(() => {})
  engine.on("notice", toast)
  engine.on("session.suspect", ({ session, why }) =>
    toast({ title: "Network and code are held until your next prompt", message: `${why}.`, session }),
  )
  // OpenCode's, by type.
  const events = new EventEmitter()
  /** @type {(type: string, event: unknown) => void} */
  function emit(type, event) {
    // One listener's fault must not keep an event from the one that withdraws holds.
    for (const listener of events.listeners(type)) {
      ;(async () => listener(event))().catch((error) => console.error("jevtui:", error))
    }
  }
  return { workspace, installed, engine, guard: new Guard(engine, workspace, parentOf), events, emit, toast }
}

/**
 * What `jevtui install` wrote. Without it the plugin must still load, and then denies.
 * @returns {{command: string[], rules: object[]}}
 */
export function readInstallation() {
  try {
    return JSON.parse(readFileSync(join(FOLDER, "installation.json"), "utf8"))
  } catch {
    return { command: ["jevtui", "engine", "start"], rules: [] }
  }
}
