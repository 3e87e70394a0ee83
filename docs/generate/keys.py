"""The dashboard's keys, from the bindings of its views."""

from collections.abc import Iterator

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import format_key

from jevtui.ui.app import Dashboard
from jevtui.ui.cards.always_dialog import AlwaysDialog
from jevtui.ui.views.cache import CacheView
from jevtui.ui.views.changes import ChangesView
from jevtui.ui.views.live import LiveView
from jevtui.ui.views.period_view import PeriodView
from jevtui.ui.views.setup import SetupView
from jevtui.ui.views.stats import StatsView
from jevtui.ui.views.tuning import BarPanel, TuningView
from jevtui.ui.views.view import View
from jevtui.ui.widgets.requests import Requests
from jevtui.ui.widgets.rows import Rows
from jevtui.ui.widgets.transcript import Transcript

PLACES: dict[str, list[type[DOMNode]]] = {
    "Everywhere": [Dashboard, View],
    "In a list": [Rows],
    "Live": [LiveView, Requests],
    "Always allow": [AlwaysDialog],
    "A timeline or a transcript": [Transcript],
    "Stats and Tuning": [PeriodView],
    "Stats": [StatsView],
    "Tuning": [BarPanel, TuningView],
    "Cache": [CacheView],
    "Setup": [SetupView],
    "Changes": [ChangesView],
}


def sections() -> Iterator[str]:
    for place, classes in PLACES.items():
        yield f"\n| {place} | |\n|---|---|\n"
        bindings = (binding for each in classes for binding in each.BINDINGS)
        for binding in bindings:
            assert isinstance(binding, Binding)
            keys = " ".join(f"`{_shown(key)}`" for key in binding.key.split(","))
            yield f"| {keys} | {binding.tooltip or binding.description} |\n"


def _shown(key: str) -> str:
    return key if key == "enter" else format_key(key)
