// OpenCode 1's HTTP API. The client that a plugin is given has methods for only a part of it.

import { randomBytes } from "node:crypto"
import { TOAST_MS } from "../notices.js"

/** @typedef {import("@opencode-ai/sdk/v2").Part} Part */
/** @typedef {{info: import("@opencode-ai/sdk/v2").Message, parts: Part[]}} Message */

export class Api {
  #http
  /** @type {Map<string, Promise<any>>} */
  #fixed = new Map()

  /** @param {any} client */
  constructor(client) {
    this.#http = client._client
  }

  /**
   * @param {"get" | "post" | "patch" | "delete"} method
   * @param {string} url
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async send(method, url, body) {
    return (await this.#http[method]({ url, body, throwOnError: true })).data
  }

  /**
   * What changes only with the config, at which OpenCode loads the plugin again.
   * @param {string} url
   */
  fixed(url) {
    let answer = this.#fixed.get(url)
    if (!answer) {
      this.#fixed.set(url, (answer = this.send("get", url)))
      answer.catch(() => this.#fixed.delete(url))
    }
    return answer
  }

  /**
   * @param {string} id
   * @returns {Promise<import("@opencode-ai/sdk/v2").Session>}
   */
  session(id) {
    return this.send("get", `/session/${id}`)
  }

  /**
   * The newest ones, oldest first.
   * @param {string} session
   * @param {number} [limit]
   * @returns {Promise<Message[]>}
   */
  messages(session, limit) {
    return this.send("get", `/session/${session}/message${limit ? `?limit=${limit}` : ""}`)
  }

  /**
   * @param {string | undefined} name
   * @returns {Promise<import("@opencode-ai/sdk/v2").Agent>}
   */
  async agent(name) {
    return (await this.fixed("/agent")).find((/** @type {{name: string}} */ each) => each.name === name)
  }

  /** @returns {Promise<import("@opencode-ai/sdk/v2").Model[]>} */
  async models() {
    const { providers } = await this.fixed("/config/providers")
    return providers.flatMap((/** @type {any} */ provider) => Object.values(provider.models))
  }

  /**
   * @param {string} title
   * @param {string} message
   */
  toast(title, message) {
    this.send("post", "/tui/show-toast", { title, message, variant: "warning", duration: TOAST_MS }).catch(() => {})
  }

  /** @param {Partial<Part>} part One without an id is new. */
  save({ id = `prt_${randomBytes(13).toString("hex")}`, ...part }) {
    return this.send("patch", `/session/${part.sessionID}/message/${part.messageID}/part/${id}`, { id, ...part })
  }
}

/** @param {Part[]} parts */
export function textOf(parts) {
  return parts.flatMap((part) => (part.type === "text" && isSaid(part) ? [part.text] : [])).join("\n")
}

/**
 * Whether the person or the model wrote it, and not OpenCode or jevtui.
 * @param {{synthetic?: boolean, ignored?: boolean, metadata?: Record<string, unknown>}} part
 */
export function isSaid({ synthetic, ignored, metadata }) {
  return !(synthetic || ignored || metadata?.jevtui)
}

/** @param {import("@opencode-ai/sdk/v2").ToolState} state */
export function outputOf(state) {
  return state.status === "completed" ? state.output : state.status === "error" ? state.error : ""
}
