// What the plugin's server half passes to its terminal half.

/** @typedef {{session: string, title: string, message: string}} Notice */

export const TOAST_MS = 10_000
const OBJECT = /** @type {const} */ ({ schema: { type: "object" } })

export const NOTICES = /** @type {const} */ ({
  id: "jevtui",
  methods: {},
  events: { notice: OBJECT, verdicts: OBJECT, answer: OBJECT },
})
