"""Chooses each turn's model and reasoning effort."""

from jevtui.features.feature import Feature


class Routing(Feature):
    pass
