// Reads the rules that OpenCode 2 applies to a call.

import { remember } from "../guard.js"

/** @typedef {import("@opencode/plugin").Plugin.Context} Context */

/**
 * A session's events come in order. So once a call's own has come, so has that of any earlier change
 * to the session, and only then is the session not looked up again. An agent always is, because
 * OpenCode tells of a change to one some time after making it.
 * @param {import("../core.js").Core} core
 * @param {Context} ctx
 */
export function rulesReader({ events, installed }, ctx) {
  /** @type {Map<string, {call?: string, info?: ReturnType<Context["session"]["get"]>}>} */
  const known = new Map()
  events.on("session.tool.called", ({ data }) => remember(known, data.sessionID, { ...known.get(data.sessionID), call: data.id }))
  events.on("session.step.ended", ({ data }) => delete known.get(data.sessionID)?.call)
  for (const change of ["session.permissions", "session.agent.selected", "session.execution.started", "events.lost"]) {
    events.on(change, () => known.clear())
  }

  /** @type {(sessionID: string, agent: string | undefined, call: string | undefined) => Promise<object>} */
  return async (sessionID, agent, call) => {
    const proven = call && known.get(sessionID)?.call === call ? known.get(sessionID) : undefined
    const info = proven?.info ?? ctx.session.get({ sessionID })
    if (proven && !proven.info) (proven.info = info).catch(() => known.clear())
    const session = await info
    const { data } = await ctx.agent.get({ agentID: agent ?? session.agent ?? "build" })
    return { version: 2, rules: [...data.permissions, ...(session.permissions ?? [])], installed: installed.rules }
  }
}
