"""Chooses each turn's model and reasoning effort."""
