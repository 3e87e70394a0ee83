"""Searches a project by meaning."""

from jevtui.features.feature import Feature


class Find(Feature):
    pass
