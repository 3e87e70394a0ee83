"""Reaches the engine: from a command, which asks once, and from the dashboard, which stays."""
