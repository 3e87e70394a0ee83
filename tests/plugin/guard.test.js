// The plugin's link to the engine, and what it does when that fails.

import assert from "node:assert/strict"
import { EventEmitter } from "node:events"
import { test } from "node:test"
import { Engine } from "../../jevtui/plugin/engine.js"
import { Guard } from "../../jevtui/plugin/guard.js"
import { Prompts } from "../../jevtui/plugin/prompts.js"
import { capped } from "../../jevtui/plugin/requests.js"
import { follow } from "../../jevtui/plugin/v2/index.js"
import { rulesReader } from "../../jevtui/plugin/v2/rules.js"
import { engineDouble, until } from "./engine-double.js"

const LS = { action: "shell", resources: ["ls"] }
const PARENTS = { grandchild: "child", child: "top" }
const guardOf = (engine) => new Guard(engine, "/project", async (session) => PARENTS[session])
const describeLs = async () => LS

test("any failure to decide is a denial that names the cause", async (t) => {
  const double = await engineDouble(t)
  const decide = (engine, describe = describeLs) => guardOf(engine).decide("request", { session: "top" }, describe)

  const replies = [await decide(double.engine), await decide(new Engine(["false"]))]
  double.answers["approval.request"] = () => Promise.reject(new Error("Too many files."))
  replies.push(await decide(double.engine), await decide(double.engine, () => Promise.reject(new Error("No agent."))))

  assert.deepEqual(replies.map(({ effect }) => effect), ["deny", "deny", "deny", "deny"])
  assert.match(replies[0].message, /stopped before it answered/)
  assert.match(replies[2].message, /Too many files/)
})

test("text that cannot be checked is left out", async (t) => {
  const guard = guardOf((await engineDouble(t)).engine)

  const [result] = await guard.result({ session: "top" }, { tool: "read", source: "a", texts: ["private"] })
  const history = await guard.scrubHistory("top", "An attachment", ["private"])

  for (const text of [result, await guard.prompt("top", "private"), history("private")]) {
    assert.match(text, /^jevtui could not check/)
    assert.doesNotMatch(text, /private/)
  }
})

test("a subagent's requests and prompts name the person's session", async (t) => {
  const double = await engineDouble(t, { "approval.request": () => null, "text.scrub": () => ["scrubbed"] })
  const guard = guardOf(double.engine)

  assert.equal(await guard.prompt("grandchild", "typed"), "scrubbed")
  await guard.decide("request", { session: "grandchild" }, describeLs)

  const [happened] = double.paramsOf("session.happened")
  assert.deepEqual([happened.root, happened.kind, happened.text], ["top", "prompt", "scrubbed"])
  assert.equal(double.paramsOf("approval.request")[0].root, "top")
})

test("every listener hears a notification, and a request gets the first answer", async (t) => {
  const double = await engineDouble(t, { ping: () => true })
  const heard = []
  double.engine.on("notice", () => void heard.push("first"))
  double.engine.on("notice", () => (heard.push("second"), "answer"))
  await double.engine.call("ping", {})

  double.send({ id: "engine-1", method: "notice", params: {} })
  await until(() => double.heard.length === 2)

  assert.deepEqual(heard, ["first", "second"])
  assert.equal(double.heard[1].result, "answer")
})

test("only events with a listener are subscribed to, and again if their stream fails or ends", async (t) => {
  t.mock.method(console, "error", () => {})
  const [stopping, heard] = [new AbortController(), []]
  let subscriptions = 0
  const events = new EventEmitter().on("wanted", () => {}).on("events.lost", () => {})
  async function* subscribe({ types }) {
    assert.deepEqual(types, ["wanted"])
    yield { type: `event ${++subscriptions}` }
    if (subscriptions === 1) throw new Error("The stream broke.")
    if (subscriptions === 3) stopping.abort()
  }

  void follow({ subscribe }, { events, emit: (type) => heard.push(type) }, stopping.signal)
  await until(() => stopping.signal.aborted)

  assert.deepEqual(heard, ["event 1", "events.lost", "event 2", "events.lost", "event 3", "events.lost"])
})

test("an answer given in jevtui closes the prompt, even one that is raised later", () => {
  const [replies, told] = [[], []]
  const prompts = new Prompts({ reply: async (reply) => replies.push(reply) }, { engine: { on() {}, notify: (_, params) => told.push(params) } })
  const evaluation = { sessionID: "top", action: "shell", resources: ["a"] }
  prompts.expect({ id: "1", evaluation, onApproved() {} })

  prompts.answered({ id: "1", approved: false, message: "No." })
  prompts.raised({ ...evaluation, resources: ["b"], id: "other" }, 0)
  prompts.raised({ ...evaluation, id: "host" }, 100)
  prompts.replied({ sessionID: "top", requestID: "host", reply: "reject" }, 700)

  assert.deepEqual(replies, [{ sessionID: "top", requestID: "host", decision: "reject", message: "No." }])
  assert.deepEqual(told, [{ id: "1", reply: "reject", waitedMs: 600 }])
})

test("a cut text keeps no half of a word", () => {
  assert.equal(capped("one two three", 9), "one two\n[6 more characters are left out]")
})

test("half a character is replaced in every message", async (t) => {
  const double = await engineDouble(t, { echo: (params) => params })

  assert.deepEqual(await double.engine.call("echo", { deep: ["a\ud83d"] }), { deep: ["a\ufffd"] })
})

test("a session's rules are kept only while OpenCode's events prove them", async () => {
  const events = new EventEmitter()
  let lookUps = 0
  const ctx = {
    session: { get: async () => ({ permissions: [{ resource: ++lookUps }] }) },
    agent: { get: async () => ({ data: { permissions: [] } }) },
  }
  const rulesOf = rulesReader({ events, installed: { rules: [] } }, ctx)
  const read = async (call) => (await rulesOf("top", "build", call)).rules[0].resource
  const announced = (id) => (events.emit("session.tool.called", { data: { sessionID: "top", id } }), read(id))

  assert.deepEqual([await announced("a"), await announced("b")], [1, 1])
  // A call's id may be used again, and an event that has yet to come proves nothing.
  events.emit("session.step.ended", { data: { sessionID: "top" } })
  assert.deepEqual([await read("b"), await read("c"), await read(undefined)], [2, 3, 4])
  events.emit("session.permissions", { data: { sessionID: "top" } })
  assert.deepEqual([await announced("d"), await announced("e")], [5, 5])
  events.emit("events.lost", {})
  assert.deepEqual([await read("e"), await announced("f")], [6, 7])
})
