"""An app whose keys pass the `KeyFilter` before any binding sees them."""

from functools import partial

from textual import events
from textual.app import App
from textual.timer import Timer
from textual.widgets import Input

from jevtui.ui.keys import INSTANT, KeyFilter, Pace, Press
from jevtui.ui.widgets.dialogs import Dialog

_TYPING = "That looks like typing, so it is ignored."
_TOO_SOON = "Too soon. Read this first, then press again."
_TOO_SOON_SECONDS = 2
_INTERRUPTIONS = (events.Key, events.Paste, events.MouseDown)
_SCROLLS = (events.MouseScrollUp, events.MouseScrollDown)


class GuardedApp(App[None]):
    def __init__(self, pace: Pace) -> None:
        super().__init__()
        self._filter = KeyFilter(pace)
        self._held_key: events.Key | None = None
        self._clicked_key: events.Key | None = None
        self._remark_timer: Timer | None = None

    @property
    def view_shown_at(self) -> float:
        """When what a key would act on last changed, dialogs aside, by `time.monotonic`."""
        raise NotImplementedError

    def show_remark(self, text: str) -> None:
        """Say what became of a key. An empty text takes the remark away."""
        raise NotImplementedError

    @property
    def _dialog_shown_at(self) -> float | None:
        return self.screen.shown_at if isinstance(self.screen, Dialog) else None

    @property
    def _shown_at(self) -> float:
        return self._dialog_shown_at or self.view_shown_at

    def on_click(self, event: events.Click) -> None:
        if event.chain == 1 and (key := event.style.meta.get("key")):
            self._clicked_key = events.Key(key, None)
            self.post_message(self._clicked_key)

    async def on_event(self, event: events.Event) -> None:
        if event.is_forwarded or not isinstance(event, _INTERRUPTIONS + _SCROLLS):
            await super().on_event(event)
            return
        was_holding, self._held_key = self._held_key is not None, None
        pace = self._filter.pace
        match self._judge(event):
            case Press.ACTS:
                if was_holding:
                    self._remark("", 0)
                await super().on_event(event)
            case Press.WAITS if isinstance(event, events.Key):
                self._held_key = event
                active = self.screen.active_bindings.get(event.key)
                meaning = active.binding.description.partition(";")[0] if active else ""
                self._remark(f"{event.character} {meaning}…", 0)
                self.set_timer(pace.quiet_after, partial(self._release, event))
            case Press.TOO_SOON:
                self._remark(_TOO_SOON, _TOO_SOON_SECONDS)
            case Press.TYPING:
                self._remark(_TYPING, pace.typing_pause)

    def _judge(self, event: events.Event) -> Press:
        is_in_a_field = isinstance(self.focused, Input)
        if isinstance(event, events.Paste):
            return Press.ACTS if is_in_a_field else self._filter.text(event.time)
        if not isinstance(event, events.Key):
            return Press.ACTS
        if event is self._clicked_key:
            is_harmless = event.key == "escape" or self._is_instant(event.key)
            return Press.ACTS if is_harmless else self._filter.click(event.time, self._shown_at)
        if event.key == "escape":
            return self._filter.escape()
        if is_in_a_field:
            return self._filter.into_a_field(event.time) if event.is_printable else Press.ACTS
        if event.key == "enter":
            return self._filter.enter(event.time, dialog_shown_at=self._dialog_shown_at)
        if event.is_printable or event.key == "backspace":
            is_instant = self._is_instant(event.key)
            return self._filter.character(
                event.time, shown_at=self._shown_at, is_instant=is_instant
            )
        return Press.ACTS

    def _is_instant(self, key: str) -> bool:
        active = self.screen.active_bindings.get(key)
        return active is not None and active.binding.id == INSTANT

    async def _release(self, event: events.Key) -> None:
        if event is not self._held_key:
            return
        self._held_key = None
        if self._shown_at > event.time:
            self._remark(_TOO_SOON, _TOO_SOON_SECONDS)
        else:
            self._remark("", 0)
            await super().on_event(event)

    def _remark(self, text: str, seconds: float) -> None:
        if self._remark_timer:
            self._remark_timer.stop()
        self.show_remark(text)
        if seconds:
            self._remark_timer = self.set_timer(seconds, partial(self.show_remark, ""))
