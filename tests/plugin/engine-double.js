// A socket that speaks the engine's protocol, with answers that a test sets.

import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { Engine } from "../../jevtui/plugin/engine.js"

/** A method with no answer closes the connection, as an engine that dies does. */
export async function engineDouble(t, answers = {}) {
  const folder = mkdtempSync(join(tmpdir(), "jevtui-"))
  const path = join(folder, "socket")
  const double = { answers, heard: [], engine: new Engine(["echo", path]) }
  const server = createServer((socket) => {
    double.send = (message) => socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
    createInterface({ input: socket }).on("line", async (line) => {
      const { id, method, params, ...reply } = JSON.parse(line)
      double.heard.push(method ? { method, params } : reply)
      if (!method || id === undefined) return
      if (!answers[method]) return void socket.destroy()
      try {
        double.send({ id, result: (await answers[method](params)) ?? null })
      } catch (error) {
        double.send({ id, error: { code: -32000, message: error.message } })
      }
    })
  })
  await once(server.listen(path), "listening")
  t.after(() => {
    double.engine.close()
    server.close()
    rmSync(folder, { recursive: true })
  })
  double.paramsOf = (wanted) => double.heard.filter(({ method }) => method === wanted).map(({ params }) => params)
  return double
}

export async function until(probe) {
  for (const deadline = Date.now() + 15_000; !probe(); ) {
    if (Date.now() > deadline) throw new Error("what the test waits for did not happen")
    await new Promise((resolve) => setTimeout(resolve, 2))
  }
}
