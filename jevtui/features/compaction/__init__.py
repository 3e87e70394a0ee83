"""Prunes old tool output from a session's context."""
