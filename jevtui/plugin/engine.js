// The connection to jevtui's engine, which is started when it is needed.

import { execFile } from "node:child_process"
import { EventEmitter, once } from "node:events"
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { createConnection } from "node:net"
import { promisify } from "node:util"

const START_TIMEOUT_MS = 30_000
// A hold may take minutes, so a silent engine is told from a patient one by a ping.
const PING_EVERY_MS = 5_000
const PINGS_MISSED = 3
// The engine touches a latch while it works, so one that is this old has been abandoned.
const LATCH_STALE_MS = 5_000
const NO_ANSWER = "jevtui's engine did not answer, so what this changes was not saved."

/** @typedef {{resolve: (result: any) => void, reject: (error: Error) => void}} Call */

/** @param {any} error */
export function causeOf(error) {
  return String(error?.message ?? error).replace(/\.$/, "")
}

/** @param {object} message The engine refuses half a character, which a cut text can end in. */
function lineOf(message) {
  const wellFormed = (/** @type {string} */ _, /** @type {unknown} */ value) => (typeof value === "string" ? value.toWellFormed() : value)
  return `${JSON.stringify({ jsonrpc: "2.0", ...message }, wellFormed)}\n`
}

export class Engine {
  #command
  #restarts
  #listeners = new EventEmitter()
  /** @type {Promise<import("node:net").Socket> | undefined} */
  #connection
  /** @type {Map<number, Call>} */
  #calls = new Map()
  #nextId = 1
  /** @type {{socket: import("node:net").Socket, path: string} | undefined} */
  #opened

  /**
   * @param {string[]} command Starts the engine if need be, and prints its socket's path.
   * @param {{restarts?: boolean}} options Whether to run it again once the engine has stopped.
   */
  constructor(command, { restarts = true } = {}) {
    this.#command = command
    this.#restarts = restarts
  }

  get hasStarted() {
    return Boolean(this.#opened)
  }

  /**
   * Listens to one of the engine's notifications or requests, or to `close`. A request gets the first answer.
   * @param {string} method
   * @param {(params: any) => unknown} handler
   */
  on(method, handler) {
    this.#listeners.on(method, handler)
  }

  /**
   * Rejects if the engine cannot be started, refuses the request, dies or hangs.
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  async call(method, params) {
    const socket = await this.connect()
    if (socket.destroyed) throw new Error("the engine stopped")
    const id = this.#nextId++
    return new Promise((resolve, reject) => {
      this.#calls.set(id, { resolve, reject })
      socket.write(lineOf({ id, method, params }))
    })
  }

  /**
   * Says nothing if there is no connection: a new engine knows of no earlier request.
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    this.#connection?.then(
      (socket) => socket.write(lineOf({ method, params })),
      () => {},
    )
  }

  /**
   * Stops this whole process until the engine has dealt with a notification. OpenCode has no hook
   * between an answer at its prompt and the call, but its event comes first, and on this thread.
   * @param {string} method
   * @param {{id: string}} params
   * @returns {string} Why the call must not run, if it must not.
   */
  notifyAndBlock(method, params) {
    if (!this.#opened?.socket.writable) return NO_ANSWER
    const { socket, path } = this.#opened
    const latch = `${path}.${params.id}.latch`
    const pause = new Int32Array(new SharedArrayBuffer(4))
    try {
      try {
        writeFileSync(latch, "")
      } finally {
        socket.write(lineOf({ method, params }))
      }
      for (let found; (found = statSync(latch, { throwIfNoEntry: false })); Atomics.wait(pause, 0, 0, 1)) {
        if (found.size || Date.now() - found.mtimeMs > LATCH_STALE_MS) return readFileSync(latch, "utf8") || NO_ANSWER
      }
      return ""
    } catch {
      return NO_ANSWER
    } finally {
      rmSync(latch, { force: true })
    }
  }

  connect() {
    this.#connection ??= this.#open().catch((error) => {
      this.#connection = undefined
      throw error
    })
    return this.#connection
  }

  close() {
    // Nobody is to connect again after this.
    this.#listeners.removeAllListeners("close")
    this.#connection?.then(
      (socket) => socket.destroy(),
      () => {},
    )
  }

  async #start() {
    const [program, ...args] = this.#command
    const started = await promisify(execFile)(program, args, {
      cwd: "/",
      timeout: START_TIMEOUT_MS,
    }).catch((error) => {
      throw new Error(error.stderr?.trim().split("\n").at(-1) || error.message)
    })
    return started.stdout.replace(/\n$/, "")
  }

  async #open() {
    const path = this.#opened && !this.#restarts ? this.#opened.path : await this.#start()
    const socket = createConnection(path)
    await once(socket, "connect")
    this.#opened = { socket, path }
    this.#listen(socket)
    return socket
  }

  /** @param {import("node:net").Socket} socket */
  #listen(socket) {
    let unfinished = ""
    let missed = 0
    let cause = "the engine stopped before it answered"
    const watchdog = setInterval(() => {
      if (!this.#calls.size) return
      if (++missed > PINGS_MISSED) {
        cause = "the engine does not answer"
        socket.destroy()
      } else socket.write('{"jsonrpc":"2.0","id":0,"method":"engine.status"}\n')
    }, PING_EVERY_MS).unref()

    socket.setEncoding("utf8")
    socket.on("data", (chunk) => {
      missed = 0
      const lines = (unfinished + chunk).split("\n")
      unfinished = lines.pop() ?? ""
      for (const line of lines) this.#receive(socket, JSON.parse(line))
    })
    socket.on("error", (error) => (cause = error.message))
    socket.on("close", () => {
      clearInterval(watchdog)
      this.#connection = undefined
      for (const call of this.#calls.values()) call.reject(new Error(cause))
      this.#calls.clear()
      this.#listeners.emit("close")
    })
  }

  /**
   * @param {import("node:net").Socket} socket
   * @param {{id?: string, method: string, params: unknown}} request
   */
  async #serve(socket, { id, method, params }) {
    let outcome
    try {
      const listeners = this.#listeners.listeners(method)
      if (!listeners.length) throw new Error(`This OpenCode cannot serve ${method}.`)
      const results = await Promise.all(listeners.map(async (listener) => listener(params)))
      outcome = { result: results.find((result) => result !== undefined) ?? null }
    } catch (error) {
      outcome = { error: { code: -32000, message: causeOf(error) } }
    }
    if (id) socket.write(lineOf({ id, ...outcome }))
  }

  /**
   * @param {import("node:net").Socket} socket
   * @param {any} message
   */
  #receive(socket, message) {
    if (message.method) return void this.#serve(socket, message)
    const call = this.#calls.get(message.id)
    this.#calls.delete(message.id)
    if (message.error) call?.reject(new Error(message.error.message))
    else call?.resolve(message.result)
  }
}
