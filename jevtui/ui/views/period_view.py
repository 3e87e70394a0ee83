"""A view of the ledger over one period and project. Stats and Tuning share the choice."""

import time
from typing import ClassVar

from textual import work
from textual.binding import BindingType
from textual.content import Content

from jevtui.ledger.reading import recent_projects
from jevtui.ui import marks
from jevtui.ui.context import PERIODS, Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.dialogs import ChoiceDialog

_ALL = "All projects"
# A period moves on even while nothing is written.
FRESH_SECONDS = 600


class PeriodView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("p", "next_period", "period", tooltip="a day, a week, a month or all"),
        instant("w", "choose_project", "project", tooltip="choose a project"),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._read_at: object = None

    @property
    def _moment(self) -> object:
        return self.shared.period, self.shared.changes, time.time() // FRESH_SECONDS

    @property
    def is_fresh(self) -> bool:
        return self._read_at == self._moment

    async def read(self) -> None:
        raise NotImplementedError

    async def load(self) -> None:
        moment, self._read_at = self._moment, None
        self._show_caption()
        await self.read()
        self._read_at = moment

    def ledger_changed(self) -> None:
        self.reload_lazily()

    def _show_caption(self) -> None:
        project, days = self.shared.period
        where = self.shared.locations.abbreviate(project) if project else _ALL
        self.caption.show(marks.line(where, "bold") + Content.styled(f" · {PERIODS[days]}", MUTED))

    def action_next_period(self) -> None:
        choices = list(PERIODS)
        days = choices[(choices.index(self.shared.period.days) + 1) % len(choices)]
        self.shared.period = self.shared.period._replace(days=days)
        self.reload()

    @work(exclusive=True, group="dialog")
    async def action_choose_project(self) -> None:
        with self.complaining():
            projects = [
                self.shared.project,
                *await recent_projects(self.shared.locations.ledger),
            ]
            choices = {_ALL: ""} | {
                self.shared.locations.abbreviate(each): each for each in projects
            }
            chosen = await self.app.push_screen_wait(ChoiceDialog("Project", list(choices)))
            if chosen is not None:
                self.shared.period = self.shared.period._replace(project=choices[chosen] or None)
                self.reload()
