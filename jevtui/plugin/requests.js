// Translates what OpenCode is about to do into the engine's terms.

/** @typedef {{action: string, resources: string[], include?: string, workdir?: string, detail?: string, removes?: string[]}} Subject */

export const MAX_DETAIL_LENGTH = 400_000

/**
 * The raw command: the resources that OpenCode evaluates are split up and lose parts.
 * @param {any} input
 * @returns {Subject}
 */
export function shellSubject(input) {
  return { action: "shell", resources: [input.command], workdir: input.workdir ?? "" }
}

/**
 * What a call is about, in a line.
 * @param {any} input
 * @returns {string}
 */
export function sourceOf(input) {
  const { url, command, query, pattern, path, filePath, patchText } = input ?? {}
  // Not the patch itself, in which secrets may have been restored.
  if (typeof patchText === "string") return patchText.match(/\*\*\* (\w+ File|Move to):.*/g)?.join("\n") ?? ""
  return String(url ?? command ?? query ?? pattern ?? path ?? filePath ?? JSON.stringify(input ?? ""))
}

/** @param {any} metadata A result's. Another tool may keep anything under the same name. */
export function exitCodeOf(metadata) {
  return Number.isSafeInteger(metadata?.exit) ? Number(metadata.exit) : undefined
}

/**
 * @param {string} text
 * @param {number} length
 */
export function capped(text, length) {
  if (text.length <= length) return text
  // Cut between words, so that no half of a secret is left that the engine would not recognise.
  const end = Math.max(text.lastIndexOf(" ", length), text.lastIndexOf("\n", length), 0)
  return `${text.slice(0, end)}\n[${text.length - end} more characters are left out]`
}
