"""What all tabs have in common: loading when shown, a filter, and messages for the person."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Input

from jevtui.errors import JevtuiError
from jevtui.protocol.messages import Verdict
from jevtui.text import visible
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.inspecting import inspect_verdict, toggle_wrong
from jevtui.ui.keys import instant
from jevtui.ui.widgets.note import Note

if TYPE_CHECKING:
    from jevtui.ui.widgets.transcript import Transcript

# A view that takes long to read is read again seldom: it gets at most a tenth of the time.
LAZY_SECONDS, LAZY_FACTOR = 0.3, 10


class View(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "back", tooltip="clear the filter, or go back"),
        instant("slash", "filter", "filter"),
    ]
    FILTER_HINT = "Filter"

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.shared = context
        self.caption, self._fault = Note(classes="caption"), Note(classes="caption")
        self._filter = Input(placeholder=self.FILTER_HINT, compact=True, classes="filter")
        self._filter.display = False
        self._is_loading = self._is_stale = self._is_due = False
        self._load_seconds = self._activated_at = 0.0
        self.fault = ""

    @property
    def search(self) -> str:
        return self._filter.value.strip()

    @property
    def main(self) -> Widget:
        """What has the keyboard."""
        raise NotImplementedError

    @property
    def can_go_back(self) -> bool:
        return self._filter.display or self.screen.focused is not self.main

    @property
    def shown_at(self) -> float:
        """When what its keys act on last changed, by `time.monotonic`."""
        return self._activated_at

    @property
    def is_fresh(self) -> bool:
        """Whether it can be shown again without loading."""
        return False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Read what the view shows. A `JevtuiError` is shown above it."""
        raise NotImplementedError

    def load_failed(self) -> None:
        """Nothing more is coming, and `fault` says why."""

    def storage_changed(self) -> None:
        """OpenCode has written something."""

    def ledger_changed(self) -> None:
        """The engine has saved something."""

    def settings_changed(self) -> None:
        """The config or the engine has changed."""

    def filter_changed(self) -> None:
        self.reload()

    def compose(self) -> ComposeResult:
        yield from (self.caption, self._fault, self._filter)
        yield from self.body()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self.can_go_back

    def keys(self, *, with_focused: bool) -> list[Binding]:
        """This view's own keys, for the help and the palette; and those of the focused widget."""
        focused = self.screen.focused or self.main
        classes = [*type(self).__mro__, *(type(focused).__mro__ if with_focused else ())]
        ours = [each for each in classes if each.__module__.startswith("jevtui.")]
        found: dict[str, Binding] = {}
        for binding in (binding for each in ours for binding in vars(each).get("BINDINGS", ())):
            key, text = binding.key.partition(",")[0], binding.tooltip or binding.description
            found.setdefault(key, replace(binding, key=key, description=text))
        return list(found.values())

    def activate(self) -> None:
        self._activated_at = time.monotonic()
        # At once, so that the view is drawn once and not again for the focus.
        self.screen.set_focus(self.main, scroll_visible=False)
        if not self.is_fresh:
            self.call_after_refresh(self.reload_soon)

    @work(exclusive=True, group="load")
    async def reload(self) -> None:
        """Load now, giving up a load that is under way."""
        self._is_loading, started = True, time.monotonic()
        try:
            self.fault = ""
            await self.load()
        except JevtuiError as error:
            self.fault = str(error)
            self.load_failed()
        self.show_fault()
        self._is_loading, self._load_seconds = False, time.monotonic() - started
        if self._is_stale:
            self._is_stale = False
            self.call_later(self.reload)

    def show_fault(self) -> None:
        is_news = self.fault not in self.shared.problem
        self._fault.show(marks.plain(f"✗ {self.fault}" if is_news else "", "$text-error"))

    def reload_soon(self) -> None:
        """Load after the load that is under way, so that a stream of changes starves none."""
        if self._is_loading:
            self._is_stale = True
        elif self.display:
            self.reload()

    def reload_lazily(self) -> None:
        def catch_up() -> None:
            self._is_due = False
            if self._is_loading:
                self.reload_lazily()
            else:
                self.reload_soon()

        if not self._is_due:
            self._is_due = True
            self.set_timer(max(LAZY_SECONDS, LAZY_FACTOR * self._load_seconds), catch_up)

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_back(self) -> None:
        self.set_search("")
        self.main.focus()

    def set_search(self, text: str) -> None:
        self._filter.value, self._filter.display = text, bool(text)
        self.refresh_bindings()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._filter:
            self.filter_changed()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._filter:
            self._filter.display = bool(self.search)
            self.focus_results()

    def focus_results(self) -> None:
        self.main.focus()

    def on_transcript_verdict_chosen(self, event: "Transcript.VerdictChosen") -> None:
        self.inspect(event.verdict)

    def tell(self, text: str) -> None:
        self.notify(visible(text), markup=False)

    @contextmanager
    def complaining(self) -> Iterator[None]:
        try:
            yield
        except JevtuiError as error:
            self.notify(visible(str(error)), severity="error", timeout=10, markup=False)

    @work(exclusive=True, group="dialog")
    async def inspect(self, verdict: Verdict) -> None:
        with self.complaining():
            await inspect_verdict(self.app, self.shared, verdict)
            self.reload_soon()

    @work
    async def mark_wrong(self, chosen: object) -> None:
        with self.complaining():
            if not isinstance(chosen, Verdict):
                raise JevtuiError("Choose a verdict first: press tab, then the arrows.")
            await toggle_wrong(self.shared, chosen)
            self.reload()
