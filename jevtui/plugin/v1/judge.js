// Lends the engine OpenCode 1's providers.

import { causeOf } from "../engine.js"
import { offerJudge } from "../offers.js"
import { textOf } from "./api.js"

const AGENT = "jevtui-aside"
const INSTRUCTIONS = "Do as the message says."

/** OpenCode 1 calls a model only in a session. These have no tools, and last for one answer. */
export class Asides {
  /** @type {Set<string | undefined>} */
  #sessions = new Set()
  #api

  /** @param {import("./api.js").Api} api */
  constructor(api) {
    this.#api = api
  }

  /** @param {string | undefined} session */
  has(session) {
    return this.#sessions.has(session)
  }

  /** @type {import("./index.js").Hooks} */
  hooks = {
    config: async (config) => {
      const agent = { mode: "subagent", hidden: true, prompt: INSTRUCTIONS, permission: { "*": "deny" } }
      config.agent = { ...config.agent, [AGENT]: /** @type {any} */ (agent) }
    },
    // A workspace's AGENTS.md must not speak to the judge.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (this.has(sessionID)) system.splice(0, Infinity, INSTRUCTIONS)
    },
    "tool.execute.before": async ({ sessionID }) => {
      if (this.has(sessionID)) throw new Error("jevtui: There are no tools here.")
    },
  }

  /**
   * An error has the provider's HTTP `status`, if there is one.
   * @param {{providerID: string, id: string}} model
   * @param {string} text
   * @param {number} [milliseconds] Without a limit, OpenCode goes on retrying a provider that is down.
   */
  async generate({ providerID, id: modelID }, text, milliseconds) {
    const api = this.#api
    if (!(await api.models()).some((model) => model.providerID === providerID && model.id === modelID)) {
      throw Object.assign(new Error(`OpenCode has no model ${providerID}/${modelID}`), { status: 404 })
    }
    const permission = [{ permission: "*", pattern: "*", action: "deny" }]
    const { id } = await api.send("post", "/session", { title: "jevtui", permission })
    this.#sessions.add(id)
    const abort = () => api.send("post", `/session/${id}/abort`).catch(() => {})
    const timer = milliseconds && setTimeout(abort, milliseconds)
    try {
      const prompt = { agent: AGENT, model: { providerID, modelID }, parts: [{ type: "text", text }] }
      const { info, parts } = await api.send("post", `/session/${id}/message`, prompt)
      if (!info.error) return textOf(parts)
      throw Object.assign(new Error(info.error.data?.message ?? info.error.name), { status: info.error.data?.statusCode })
    } finally {
      clearTimeout(timer)
      await api.send("delete", `/session/${id}`).catch(() => {})
      this.#sessions.delete(id)
    }
  }
}

/**
 * @param {import("./index.js").Host} host
 * @returns {Promise<import("./index.js").Hooks>}
 */
export async function judge(host) {
  host.engine.on("judge.generate", ({ provider, model, prompt, milliseconds }) =>
    host.asides.generate({ providerID: provider, id: model }, prompt, milliseconds).then(
      (text) => ({ text }),
      (error) => ({ error: causeOf(error), status: error?.status }),
    ),
  )
  offerJudge(host)
  // Again, for an engine that has been restarted since.
  return { "chat.message": async () => offerJudge(host) }
}
