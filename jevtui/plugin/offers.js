// What the engine offers OpenCode, tools and commands, and what it is offered in return.

import { causeOf } from "./engine.js"

/** @typedef {{name: string, description: string, input: any}} Offer */
/** @typedef {{tools: Offer[], commands: Offer[]}} Offered */

/** @type {Offered} */
export const NOTHING = { tools: [], commands: [] }

/** @param {import("./core.js").Core} core */
export function toolbox({ engine, workspace }) {
  return {
    /** @type {() => Promise<Offered>} */
    list: () => engine.call("offers.list", { workspace }),
    /** @type {(origin: import("./guard.js").Origin, name: string, input: unknown, hostRules?: object) => Promise<string>} */
    call: (origin, name, input, hostRules) =>
      engine.call("tool.call", { workspace, ...origin, name, arguments: input, hostRules }),
    /** @type {(session: string, name: string, text: string) => Promise<string>} */
    async run(session, name, text) {
      const running = engine.call("command.run", { workspace, session, name, arguments: text })
      return `[${name}] ${await running.catch((error) => `${causeOf(error)}.`)}`
    },
  }
}

/** @param {import("./core.js").Core} core */
export function offerJudge({ engine, workspace }) {
  engine.call("judge.offer", { workspace }).catch(() => {})
}
