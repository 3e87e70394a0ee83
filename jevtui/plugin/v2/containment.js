// Starts a command that is to be contained through its launcher.
//
// The hook that can swap the shell is not told which call it serves. So calls with the same command
// take turns to pass it, if either is contained.

/** @typedef {import("./approvals.js").ToolCall} ToolCall */

/** @param {ToolCall} call */
const commandOf = (call) => /** @type {any} */ (call.event.input)?.command

/**
 * Resolves when the next start of this call's command can only be its own.
 * @param {import("./index.js").Host["calls"]} calls
 * @param {ToolCall} call
 */
export async function waitForTurn(calls, call) {
  const isInTheWay = (/** @type {ToolCall} */ other) =>
    other.isStarting && commandOf(other) === commandOf(call) && (other.isContained || call.isContained)
  while ([...calls.values()].some(isInTheWay)) await new Promise((resolve) => setTimeout(resolve, 5))
  call.isStarting = true
}

/** @param {import("./index.js").Host} host */
export async function containment({ ctx, engine, guard, calls }) {
  await ctx.shell.hook("create.before", async (spawn) => {
    const alike = [...calls.values()].filter((call) => commandOf(call) === spawn.command)
    const call = alike.find((call) => call.isStarting)
    if (call?.isContained) {
      const origin = await guard.locate({ session: call.event.sessionID, call: call.event.id })
      call.launcher ??= engine.call("contain.launch", { ...origin, shell: spawn.shell, environment: spawn.env })
    }
    if (call) call.isStarting = false
    // With no call waiting, the person's own command may have taken its turn. A launcher works once.
    const launcher = call ? call.launcher : alike.find((call) => call.launcher)?.launcher
    if (launcher) spawn.shell = await launcher
  })
}
