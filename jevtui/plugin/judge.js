// Lends the engine OpenCode's providers.

/** @param {import("./index.js").Host} host */
export async function judge(host) {}
