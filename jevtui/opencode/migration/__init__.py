"""Finds the plugins that jevtui replaces, and turns their options into settings."""
