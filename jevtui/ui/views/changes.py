"""Changes: what each session changed, call by call, and the key that takes a call back."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.opencode.sessions import list_sessions
from jevtui.protocol.changes import ChangeChoice, ChangeQuery, ChangeSummary
from jevtui.text import ago, counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.undoing import offer_undo
from jevtui.ui.views.view import View
from jevtui.ui.widgets.changed_files import ChangedFiles
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.session import session_title

MAX_CHANGES_LISTED = 500
_PATHS_IN_A_ROW = 40
_EMPTY = (
    "Nothing has changed yet. What the agent overwrites, deletes or resets is saved first, "
    "and can be undone here."
)

# A change, or a line of text between changes.
_Row = ChangeSummary | Content


class ChangesView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("u", "undo", "undo", tooltip="undo the chosen call, or the chosen file of it")
    ]
    FILTER_HINT = "Search calls and paths"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._changes: list[ChangeSummary] = []
        self._titles: dict[str, str] = {}
        self._list: Rows[_Row] = Rows(
            _draw,
            lambda row: row.id if isinstance(row, ChangeSummary) else None,
            id="list",
            keeps_mark=True,
        )
        self._files = ChangedFiles(context)

    @property
    def _is_open(self) -> bool:
        return self.has_class("-open")

    @property
    def _chosen(self) -> ChangeSummary | None:
        return row if isinstance(row := self._list.selected, ChangeSummary) else None

    @property
    def main(self) -> Widget:
        return self._files if self._is_open else self._list

    @property
    def can_go_back(self) -> bool:
        return self._is_open or super().can_go_back

    def body(self) -> ComposeResult:
        self._list.border_title, self._files.border_title = "Changes", "Files"
        yield Container(self._list, self._files, classes="split")

    async def load(self) -> None:
        listed = await self.shared.call("changes.list", ChangeQuery(limit=MAX_CHANGES_LISTED))
        changes = [ChangeSummary.model_validate(each) for each in listed]
        if unknown := {change.tree for change in changes} - self._titles.keys():
            with suppress(JevtuiError):
                sessions = await list_sessions(self.shared.database)
                self._titles = {each.id: session_title(each) for each in sessions}
            self._titles = dict.fromkeys(unknown, "") | self._titles
        self._changes = changes
        self._show_list(keep=True)

    def storage_changed(self) -> None:
        self.reload_lazily()

    def ledger_changed(self) -> None:
        self.reload_lazily()

    def settings_changed(self) -> None:
        self.reload_lazily()

    def filter_changed(self) -> None:
        self._show_list(keep=False)

    def action_back(self) -> None:
        if self._is_open:
            self._set_open(is_open=False)
        else:
            super().action_back()

    def on_descendant_focus(self) -> None:
        # Side by side, a click or the tab key also moves between the two.
        focused = self.screen.focused
        if focused in (self._list, self._files) and focused is not self.main:
            self._set_open(is_open=focused is self._files)

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.rows is self._list:
            self._set_open(is_open=True)
        else:
            self._files.toggle_diff()

    def on_rows_moved(self, event: Rows.Moved) -> None:
        if event.rows is self._list:
            self._show_files()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_files)

    @work(exclusive=True, group="dialog")
    async def action_undo(self) -> None:
        line, details = self._files.selected, self._files.details
        with self.complaining():
            if self._is_open and details and line and line.item:
                choice = ChangeChoice(id=details.change.id, item=line.item.number)
            elif self._chosen and not self._is_open:
                choice = ChangeChoice(id=self._chosen.id)
            else:
                raise JevtuiError("There is nothing to undo.")
            await offer_undo(self.app, self.shared, choice)
        self.reload()

    def _set_open(self, *, is_open: bool) -> None:
        self.set_class(is_open, "-open")
        self.main.focus()
        self._show_files()
        self.refresh_bindings()

    def _show_files(self) -> None:
        if self._is_open or self.screen.has_class("-wide"):
            self._files.open(self._chosen)

    def _show_list(self, *, keep: bool) -> None:
        wanted = self.search.lower()
        by_session: dict[str, list[ChangeSummary]] = {}
        for change in self._changes:
            if wanted in "\n".join([change.subject, *change.paths]).lower():
                by_session.setdefault(change.tree, []).append(change)
        rows: list[_Row] = []
        for session, changes in by_session.items():
            title = self._titles.get(session) or f"Session {session[-8:]}"
            project = marks.line(f"· {Path(changes[0].project).name}", MUTED)
            rows.append(Content(" ").join([marks.heading(title), project]))
            for change in changes:
                rows += [change, _paths(change, self.shared.locations)]
            rows.append(Content(""))
        self._list.show(rows[:-1], "No change matches." if wanted else _EMPTY, keep=keep)
        calls = counted(sum(map(len, by_session.values())), "change")
        self._list.border_title = calls if rows else "Changes"


def _paths(change: ChangeSummary, locations: Locations) -> Content:
    count = len(change.paths) + change.more
    lead = f"{count:,} paths: " if count > 1 else ""
    return Content("  ") + marks.line(
        lead + ", ".join(map(locations.abbreviate, change.paths[:_PATHS_IN_A_ROW])), MUTED
    )


def _draw(row: _Row, width: int) -> Content:
    if isinstance(row, Content):
        return row
    sign = Content.styled("↶ " if row.undoes else "• ", MUTED if row.is_undone else "$text-primary")
    subject = marks.line(row.subject, f"strike {MUTED}" if row.is_undone else "")
    note = f"{'undone  ' if row.is_undone else ''}{ago(row.time)}"
    return columns(sign + subject, Content.styled(note, MUTED), width)
