"""Plays `sample_sessions/` through a real engine in a temporary home. No command is run."""
