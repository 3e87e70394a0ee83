"""What all tabs have in common: loading when shown, a filter, and messages for the person."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Input, Static

from jevtui.errors import JevtuiError
from jevtui.protocol.messages import Mark, Verdict
from jevtui.text import visible
from jevtui.ui import marks
from jevtui.ui.context import Context


class View(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "filter"),
        Binding("escape", "back", "clear the filter, or go back", show=False),
    ]
    FILTER_HINT = "Filter"

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.shared = context
        self.caption = Static(classes="caption")
        self._filter = Input(placeholder=self.FILTER_HINT, compact=True, classes="filter")
        self._filter.display = False
        self._is_loading = self._is_stale = False

    @property
    def search(self) -> str:
        return self._filter.value.strip()

    @property
    def main(self) -> Widget:
        """What has the keyboard."""
        raise NotImplementedError

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Read what the view shows. A `JevtuiError` ends up in the caption."""
        raise NotImplementedError

    def storage_changed(self) -> None:
        """OpenCode has written something."""

    def ledger_changed(self) -> None:
        """A verdict has been recorded."""

    def settings_changed(self) -> None:
        """The config or the engine has changed."""

    def filter_changed(self) -> None:
        self.reload()

    def compose(self) -> ComposeResult:
        yield self.caption
        yield self._filter
        yield from self.body()

    def keys(self, *, with_main: bool) -> list[Binding]:
        """This view's own keys, for the help and the palette; and those of its main widget."""
        classes = [*type(self).__mro__, *(type(self.main).__mro__ if with_main else ())]
        ours = [each for each in classes if each.__module__.startswith("jevtui.")]
        bindings = [binding for each in ours for binding in vars(each).get("BINDINGS", ())]
        first_keys = (replace(each, key=each.key.partition(",")[0]) for each in bindings[::-1])
        return list({binding.key: binding for binding in first_keys}.values())[::-1]

    def activate(self) -> None:
        self.main.focus()
        self.reload()

    @work(exclusive=True, group="load")
    async def reload(self) -> None:
        """Load now, giving up a load that is under way."""
        self._is_loading = True
        try:
            await self.load()
        except JevtuiError as error:
            self.caption.update(marks.plain(f"✗ {error}", "$text-error"))
        self._is_loading = False
        if self._is_stale:
            self._is_stale = False
            self.call_later(self.reload)

    def reload_soon(self) -> None:
        """Load after the load that is under way, so that a stream of changes starves none."""
        if self._is_loading:
            self._is_stale = True
        else:
            self.reload()

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_back(self) -> None:
        self.set_search("")
        self.main.focus()

    def set_search(self, text: str) -> None:
        self._filter.value, self._filter.display = text, bool(text)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._filter:
            self.filter_changed()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._filter:
            self._filter.display = bool(self.search)
            self.main.focus()

    def tell(self, text: str) -> None:
        self.notify(visible(text), markup=False)

    @contextmanager
    def complaining(self) -> Iterator[None]:
        try:
            yield
        except JevtuiError as error:
            self.notify(visible(str(error)), severity="error", timeout=10, markup=False)

    async def toggle_wrong(self, verdict: Verdict) -> None:
        with self.complaining():
            if not verdict.is_automatic:
                raise JevtuiError("Only a verdict that jevtui gave by itself can be marked wrong.")
            mark = Mark(id=verdict.id, time=verdict.time, wrong=not verdict.wrong)
            await self.shared.call("verdict.mark", mark)
