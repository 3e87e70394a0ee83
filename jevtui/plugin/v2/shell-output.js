// A command's output can reach the model later than its result: as a message, if it ran in the
// background, or from the file that OpenCode saves it in. Both name the shell's id.

/** @typedef {{whole: boolean, revealed: boolean} & Record<string, any>} Exposure */

const SHELL_ID = /\bsh_[0-9A-Za-z]{20,}/
const MESSAGE = /^(<shell id="\w+"[^]*?">\n)([^]*?)(<\/shell>\n?)?$/

/** @param {import("./index.js").Host} host */
export function shellOutputs({ ctx, guard }) {
  /** @param {unknown} value */
  function keyNamedIn(value) {
    const id = SHELL_ID.exec(JSON.stringify(value) ?? "")?.[0]
    return id && `exposure/${id}`
  }

  /** @param {unknown} value */
  async function exposureNamedIn(value) {
    const key = keyNamedIn(value)
    return /** @type {Exposure | undefined} */ (key && (await ctx.storage.get(key)))
  }

  return {
    /**
     * Kept in OpenCode's storage, as the output is.
     * @param {{metadata?: any, texts: string[]}} result The command's.
     * @param {any} exposure
     */
    async remember({ metadata, texts }, exposure) {
      // The last line of a cut output names the file.
      const key = keyNamedIn(metadata?.truncated ? texts.at(-1)?.trimEnd().split("\n").at(-1) : metadata)
      if (key) await ctx.storage.set(key, exposure)
    },

    /**
     * A call's own exposure, with that of a command whose saved output it names.
     * @param {unknown} input
     * @param {any} own
     * @returns {Promise<object | undefined>}
     */
    async exposureOf(input, own) {
      const named = await exposureNamedIn(input)
      if (!named) return own
      const lists = Object.keys(named).filter((key) => Array.isArray(named[key]))
      const joined = lists.map((key) => [key, [...named[key], ...(own?.[key] ?? [])]])
      return { ...own, ...Object.fromEntries(joined), whole: Boolean(named.whole || own?.whole) }
    },

    /**
     * Undefined unless it is the output of a background command that may expose something.
     * @param {string} session
     * @param {string} message
     */
    async redact(session, message) {
      const [, start, output, end = ""] = MESSAGE.exec(message) ?? []
      const exposure = await exposureNamedIn(start)
      if (!exposure) return undefined
      const guarded = await guard.result({ session }, { tool: "shell", source: start, texts: [output], exposure })
      return `${await guard.attachment(session, "A background command", start)}${guarded?.join("\n") ?? output}${end}`
    },
  }
}
