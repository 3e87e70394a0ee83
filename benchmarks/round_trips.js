// Times requests through the plugin's own connection. Reads its job as JSON on standard input.

import { readFileSync } from "node:fs"
import { Engine } from "../jevtui/plugin/engine.js"

const WARM_UP = 200
const ROUNDS = 10
/** @type {{calls: number, cases: Record<string, {socket: string, params: object}>}} */
const job = JSON.parse(readFileSync(0, "utf8"))
const runs = Object.entries(job.cases).map(([name, { socket, params }]) => ({
  name,
  params,
  engine: new Engine(["echo", socket], () => {}),
  times: [],
  by: "",
}))

// The cases take turns, so that a busy moment of the machine falls on all of them.
for (let round = -1; round < ROUNDS; round++) {
  for (const run of runs) {
    for (let call = 0; call < (round < 0 ? WARM_UP : job.calls / ROUNDS); call++) {
      const started = performance.now()
      run.by = (await run.engine.call("approval.request", run.params)).by
      if (round >= 0) run.times.push(performance.now() - started)
    }
  }
}
for (const { engine } of runs) engine.close()
console.log(JSON.stringify(runs.map(({ name, by, times }) => ({ name, by, times }))))
