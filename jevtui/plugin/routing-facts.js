// The facts about models and sessions that both versions of OpenCode give in one shape.

/** @param {{tier?: {size: number}, input: number, output: number, cache: {read: number, write: number}}} cost */
export function priceOf({ tier, input, output, cache }) {
  return { above: tier?.size, input, output, cacheRead: cache.read, cacheWrite: cache.write }
}

/** @param {{limit: {input?: number, context: number}}} model */
export function windowOf({ limit }) {
  return limit.input || limit.context
}

/**
 * @param {readonly unknown[]} messages
 * @param {{place: number, time: number, said: string, used?: {input: number, cache: {read: number, write: number}}}} [reply]
 * The last one from a real model. It has no usage if a compaction came after it.
 */
export function measured(messages, reply) {
  const used = reply?.used
  const sentTokens = used ? used.input + used.cache.read + used.cache.write : 0
  // An image's bytes say nothing about its tokens.
  const unsent = JSON.stringify(messages.slice(sentTokens && reply?.place), (_, value) =>
    String(value?.mime).startsWith("image/") ? undefined : value,
  )
  const idleSeconds = reply ? (Date.now() - reply.time) / 1000 : 0
  return { previousReply: reply?.said ?? "", sentTokens, characters: unsent.length, idleSeconds }
}
