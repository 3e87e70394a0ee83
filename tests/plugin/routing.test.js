// How both adapters carry out the engine's routing plans, with stand-ins for OpenCode and the engine.

import assert from "node:assert/strict"
import { EventEmitter } from "node:events"
import { test } from "node:test"
import { setImmediate as settle } from "node:timers/promises"
import { passOn } from "../../jevtui/plugin/routing-entry.js"
import { measured } from "../../jevtui/plugin/routing-facts.js"
import { pickOf, refOf } from "../../jevtui/plugin/routing.js"
import { routing as routing1 } from "../../jevtui/plugin/v1/routing.js"
import { routing as routing2 } from "../../jevtui/plugin/v2/routing.js"

const AUTO = { model: "jevtui/auto", effort: null }
const planOn = (name, more) => ({ model: `a/${name}`, effort: null, restOn: AUTO, ...more })
const cost = { input: 1, output: 5, cache: { read: 0, write: 0 } }
const MODELS = ["small", "large"].map((id) => ({ providerID: "a", id, enabled: true, limit: { context: 1000 } }))

/** It answers each `routing.route` with the next of `plans`, which may be a function. */
function fakeEngine(offer = { name: "Auto", effort: false, reserves: ["a/gone", "a/large"] }) {
  const engine = {
    plans: [],
    asked: [],
    on() {},
    async call(method, params) {
      if (method === "routing.offer") return offer
      engine.asked.push(JSON.parse(JSON.stringify(params)))
      if (!engine.plans.length) throw new Error("the engine stopped")
      const plan = engine.plans.shift()
      return typeof plan === "function" ? plan() : plan
    },
  }
  return engine
}

async function version2({ engine = fakeEngine(), stored = new Map(), model = AUTO.model } = {}) {
  const hooks = {}
  const events = new EventEmitter()
  const session = { model: refOf({ model }), woken: [] }
  const models = MODELS.map((each) => ({ ...each, capabilities: { tools: true, input: [] }, variants: [], cost: [cost] }))
  const ctx = {
    location: { directory: "/project" },
    storage: { get: async (key) => stored.get(key), set: async (key, value) => stored.set(key, value), remove: async (key) => stored.delete(key) },
    provider: { transform: async () => {}, reload: async () => {} },
    model: { list: async () => ({ data: models }), default: async () => ({}) },
    session: {
      hook: async (name, hook) => (hooks[name] = hook),
      get: async () => session,
      context: async () => [],
      switchModel: async ({ model }) => (session.model = model),
      synthetic: async ({ text }) => session.woken.push(text),
    },
  }
  await routing2({ ctx, events, engine, workspace: "/project", atStart: (work) => work })
  return {
    engine,
    session,
    stored,
    model: () => pickOf(session.model).model,
    prompt: (files) => hooks.prompt({ sessionID: "s", prompt: { text: "Go.", files } }),
    async fail(error = {}) {
      const retry = { sessionID: "s", model: session.model, error, attempt: 2, decision: { retry: true, delay: 9 } }
      await hooks.retry(retry)
      return retry.decision
    },
    async emit(type, data, created = Date.now()) {
      events.emit(type, { created, data: { sessionID: "s", ...data } })
      await settle()
    },
  }
}

test("2: a turn runs on the plan's model, and the session then returns", async () => {
  const host = await version2()
  host.engine.plans.push(planOn("small"), planOn("large"))
  await host.prompt([{ uri: `data:image/png;base64,${"A".repeat(9999)}` }])
  await host.prompt()
  assert.equal(host.model(), "a/large")
  const [first, joining] = host.engine.asked
  assert.deepEqual([first.selected, first.isRunning, first.attachments], [AUTO, false, ["data:image/png"]])
  assert.deepEqual([joining.previous, joining.isRunning], [planOn("small"), true])

  await host.emit("session.execution.succeeded", {}, 0)
  assert.equal(host.model(), "a/large", "an earlier turn's end moved this one")
  await host.emit("session.execution.succeeded")
  assert.equal(host.model(), AUTO.model)
})

test("2: the person's pick wins, while the engine thinks and while the turn runs", async () => {
  const host = await version2()
  host.engine.plans.push(() => ((host.session.model = refOf({ model: "a/large" })), planOn("small")))
  await host.prompt()
  assert.equal(host.model(), "a/large")

  host.session.model = refOf(AUTO)
  host.engine.plans.push(planOn("small"))
  await host.prompt()
  host.session.model = refOf({ model: "a/large" })
  await host.emit("session.execution.interrupted")
  assert.equal(host.model(), "a/large")
})

test("2: a failure is the engine's to judge, and a new plan retries at once", async () => {
  const host = await version2()
  host.engine.plans.push(planOn("small"), null, planOn("large"), planOn("small", { resume: "Go on." }))
  await host.prompt()
  assert.deepEqual(await host.fail({ type: "provider.content-filter" }), { retry: true, delay: 9 })
  assert.deepEqual(host.engine.asked[1].failure, { pick: { model: "a/small", effort: null }, cause: "filter", attempt: 2, willRetry: true })
  assert.deepEqual(await host.fail(), { retry: true, delay: 0 })
  assert.equal(host.model(), "a/large")

  await host.emit("session.execution.failed", { error: { type: "provider.no-route" } })
  assert.deepEqual([host.model(), host.session.woken], ["a/small", ["Go on."]])
})

test("2: a plan outlives a crash until a turn has ended", async () => {
  const crashed = await version2()
  crashed.engine.plans.push(planOn("small"))
  await crashed.prompt()

  const host = await version2({ stored: crashed.stored, model: "a/large" })
  host.engine.plans.push(null)
  await host.prompt()
  assert.deepEqual([host.engine.asked[0].previous, host.engine.asked[0].isRunning], [planOn("small"), false])
  await host.emit("session.execution.succeeded")
  host.session.model = refOf({ model: "a/small" })
  await host.prompt()
  assert.equal(host.engine.asked.length, 1, "the person's own pick was taken for the plan's")
})

test("2: without an engine, Auto runs on the first reserve that there is", async () => {
  const host = await version2()
  await host.prompt()
  assert.equal(host.model(), "a/large")
  await host.emit("session.execution.succeeded")
  assert.equal(host.model(), AUTO.model)
})

test("2: with routing off, nothing is asked or stored", async () => {
  const host = await version2({ engine: fakeEngine({ name: null, effort: false, reserves: [] }), model: "a/small" })
  await host.prompt()
  await host.fail()
  await host.emit("session.execution.succeeded")
  assert.deepEqual([host.engine.asked, host.stored.size], [[], 0])
})

test("1: a failed turn is taken up again once, on the engine's next plan", async () => {
  const [engine, events, posts] = [fakeEngine(), new EventEmitter(), new EventEmitter()]
  const api = {
    models: async () => MODELS.map((each) => ({ ...each, capabilities: { toolcall: true, input: {} }, cost })),
    fixed: async () => ({}),
    messages: async () => [{ info: { role: "user" }, parts: [] }],
    send: async (_, url, body) => posts.emit("post", body),
  }
  const notes = { isRunning: () => engine.asked.length > 0, idle: async () => {} }
  const hooks = await routing1({ api, engine, events, notes, workspace: "/project" })
  async function send(parts, model = { providerID: "jevtui", modelID: "auto" }) {
    const message = { sessionID: "s", agent: "build", model }
    await hooks["chat.message"]({}, { message, parts })
    return message.model.modelID
  }
  engine.plans.push(planOn("small"), planOn("large", { resume: "Go on." }))
  assert.equal(await send([{ type: "text", text: "Go." }]), "small")

  const posted = EventEmitter.once(posts, "post")
  for (const name of ["APIError", "APIError"]) events.emit("session.error", { sessionID: "s", error: { name } })
  const [{ parts, model }] = await posted
  assert.deepEqual([parts[0].text, model.modelID], ["Go on.", "auto"])
  assert.equal(await send(parts, model), "large")
  assert.deepEqual(engine.asked.map((each) => each.previous), [undefined, planOn("small")])
})

test("only what no reply has measured is counted, and no image", () => {
  const messages = ["x".repeat(5000), "reply", { mime: "image/png", data: "x".repeat(5000) }]
  const used = { input: 10, cache: { read: 20, write: 30 } }
  const { sentTokens, characters } = measured(messages, { place: 1, time: 0, said: "reply", used })
  assert.deepEqual([sentTokens, characters], [60, '["reply",null]'.length])
})

test("a request that reaches Auto itself is passed on, or refused", async () => {
  const body = JSON.stringify({ messages: [{ role: "user", content: "Sum up." }] })
  assert.match(await (await passOn(body, async (prompt) => prompt.toUpperCase())).text(), /SUM UP\./)
  assert.equal((await passOn(body, undefined)).status, 503)
})
