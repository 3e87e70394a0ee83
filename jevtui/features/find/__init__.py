"""Searches a project by meaning."""
