// How the plugin's server half passes a notice to its terminal half.

export const NOTICES = /** @type {const} */ ({
  id: "jevtui",
  methods: {},
  events: { notice: { schema: { type: "object" } } },
})
