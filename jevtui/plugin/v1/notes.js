// Timeline rows in OpenCode 1, which has no row that is not a message.

import { once } from "node:events"

export class Notes {
  /** @type {Map<string, string[]>} For each running session, the notes that wait. */
  #waiting = new Map()
  #api
  #events

  /**
   * @param {import("../core.js").Core} core
   * @param {import("./api.js").Api} api
   */
  constructor({ engine, events }, api) {
    this.#api = api
    this.#events = events
    engine.on("session.post", ({ session, text }) => this.post(session, text))
    events.on("session.status", ({ sessionID, status }) => {
      const waiting = this.#waiting.get(sessionID) ?? []
      if (status.type !== "idle") return void this.#waiting.set(sessionID, waiting)
      this.#waiting.delete(sessionID)
      if (waiting.length) this.post(sessionID, waiting.join("\n\n")).catch(() => {})
    })
  }

  /** @param {string} session */
  isRunning(session) {
    return this.#waiting.has(session)
  }

  /** @param {string} session */
  async idle(session) {
    while (this.isRunning(session)) await once(this.#events, "session.status")
  }

  /**
   * A message in a running turn would be answered as a prompt. So there, the note waits for the
   * next tool result or for the turn's end.
   * @param {string} session
   * @param {string} text
   */
  async post(session, text) {
    if (!this.#waiting.get(session)?.push(text)) await this.write(session, text)
  }

  /** @param {string} session */
  take(session) {
    return this.#waiting.get(session)?.splice(0) ?? []
  }

  /**
   * Adds a message that starts no turn, and leaves the session's agent and model as they are.
   * @param {string} session
   * @param {string} text
   * @returns {Promise<import("./api.js").Message>}
   */
  async write(session, text) {
    const { agent, model } = await this.#api.session(session)
    return this.#api.send("post", `/session/${session}/message`, {
      noReply: true,
      agent,
      model: model && { providerID: model.providerID, modelID: model.id },
      variant: model?.variant === "default" ? undefined : model?.variant,
      parts: [{ type: "text", text, metadata: { jevtui: "note" } }],
    })
  }

  /** @param {{metadata?: {jevtui?: unknown}}[] | undefined} parts */
  isOurs(parts) {
    return parts?.length === 1 && parts[0].metadata?.jevtui === "note"
  }
}
