"""Runs a command on a private view of a project, and carries its changes over. It has no policy."""
