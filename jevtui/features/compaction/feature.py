"""Prunes old tool output from a session's context."""

from jevtui.features.feature import Feature


class Compaction(Feature):
    pass
