"""Saves what a call would destroy, and brings it back. `store.Store` is the way in."""
