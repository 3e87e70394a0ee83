"""Runs a command contained, and then decides what becomes of its changes."""
