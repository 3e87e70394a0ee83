"""A guard for the OpenCode coding agent."""

__version__ = "0.1.0"
