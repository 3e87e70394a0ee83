"""Whether Auto has anything to choose among."""

from collections.abc import Iterator

from jevtui.client.checks.check import Check, Situation
from jevtui.client.needs import MODELS, needs_of


def check_routing(situation: Situation) -> Iterator[Check]:
    if not situation.settings:
        return
    project = situation.settings.for_project(str(situation.directory))
    if project.auto.enable and MODELS in needs_of("auto.enable", project, has_judge=True):
        mend = "Pick them in the dashboard's Setup, or set `auto.candidates`."
        yield Check("routing", "note", "Auto is on, but needs models to choose among.", mend)
