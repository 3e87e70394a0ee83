// Times cc-safety-net in process. Arguments: the folder that it is installed in, and a workspace.

import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"

const [folder, cwd] = process.argv.slice(2)
const manifest = createRequire(join(folder, "index.js")).resolve("cc-safety-net/package.json")
const api = JSON.parse(readFileSync(manifest, "utf8")).exports["./api"]
const { checkCommand } = await import(join(manifest, "..", api.import ?? api.default ?? api))

const times = JSON.parse(readFileSync(0, "utf8")).map((command) => {
  const started = performance.now()
  checkCommand({ command, cwd })
  return performance.now() - started
})
console.log(JSON.stringify(times))
