// Lets the engine choose each turn's model and effort.

/** @param {import("./index.js").Host} host */
export async function routing(host) {}
