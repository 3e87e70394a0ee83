"""Keeps secrets out of what the model reads."""
