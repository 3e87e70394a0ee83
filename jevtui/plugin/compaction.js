// Hands a session's history to the engine, and prunes it as the engine says.

/** @param {import("./index.js").Host} host */
export async function compaction(host) {}
