// Gives an OpenCode 1 tool the values that the engine has restored in its input.

/**
 * The tool reads the very object that OpenCode stores and sends to the model again. So the restored
 * texts are made members that no copy of it takes along, and its JSON is that of the original.
 * @param {Record<string, unknown>} args
 * @param {Record<string, string>} texts
 */
export function lendTexts(args, texts) {
  const original = { ...args }
  for (const [name, value] of Object.entries({ ...texts, toJSON: () => original })) {
    Object.defineProperty(args, name, { value, enumerable: false, configurable: true })
  }
}
