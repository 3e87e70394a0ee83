// The plugin's part in hiding and restoring secrets.

import assert from "node:assert/strict"
import { test } from "node:test"
import { Engine } from "../../jevtui/plugin/engine.js"
import { Guard } from "../../jevtui/plugin/guard.js"
import { lendTexts } from "../../jevtui/plugin/v1/restoring.js"
import { engineDouble } from "./engine-double.js"

const ORIGIN = { session: "top" }
const CALL = { tool: "webfetch", source: "a page" }
const guardOf = (engine) => new Guard(engine, "/project", async () => undefined)

test("an error that only starts like jevtui's own is checked", async (t) => {
  const double = await engineDouble(t, { "result.guard": () => ["checked"] })

  assert.equal(await guardOf(double.engine).failure(ORIGIN, CALL, "jevtui: anything"), "checked")
})

test("with no engine, a marker is not written, and the refusal still reaches the agent", async () => {
  const guard = guardOf(new Engine(["false"]))

  assert.equal(await guard.restored(ORIGIN, "write", { content: "plain" }), undefined)
  const refusal = await guard.restored(ORIGIN, "write", { content: "[REDACTED:secret]" }).catch(({ message }) => message)

  assert.match(refusal, /did not run/)
  assert.equal(await guard.failure(ORIGIN, CALL, refusal), refusal)
  assert.match(await guard.failure(ORIGIN, CALL, "jevtui: anything"), /left out/)
})

test("a lent text is read by the tool, and is in no copy of the input", () => {
  const args = { filePath: "a", content: "marker" }

  lendTexts(args, { content: "value" })

  assert.equal(args.content, "value")
  assert.deepEqual(JSON.parse(JSON.stringify(args)), { filePath: "a", content: "marker" })
  assert.doesNotMatch(JSON.stringify([structuredClone(args), { ...args }]), /value/)
})
