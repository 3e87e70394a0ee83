"""Puts the views behind their tabs, and passes on what the engine and OpenCode's storage say."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

from textual import events, work
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen

from jevtui.client.commands import ensure_engine
from jevtui.client.link import Link
from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.opencode.storage import changes
from jevtui.protocol.alerts import Alert
from jevtui.protocol.cards import parse_card
from jevtui.protocol.messages import Notice, Snapshot, Status, StatusQuery, Verdict
from jevtui.text import visible
from jevtui.ui import marks
from jevtui.ui.collector import PAUSE_SECONDS, Collector
from jevtui.ui.context import Context
from jevtui.ui.guarded_app import GuardedApp
from jevtui.ui.keys import instant
from jevtui.ui.themes import THEMES, saved_theme
from jevtui.ui.views.live import LiveView
from jevtui.ui.views.view import View
from jevtui.ui.widgets.away import AwaySummary
from jevtui.ui.widgets.dialogs import Dialog, HelpDialog, Palette
from jevtui.ui.widgets.heading import Heading
from jevtui.ui.widgets.key_bar import KeyBar
from jevtui.ui.widgets.note import Note
from jevtui.ui.widgets.tabs import TABS, Tabs
from jevtui.ui.widgets.timeline import Timeline
from jevtui.ui.widgets.unguarded import UnguardedBanner

RECONNECT_SECONDS = 0.5
SETTLE_IN_SECONDS = 0.1
STORAGE_STEP_MS, LEDGER_STEP_MS = 20, 200


def _view_class(tab: str) -> type[View]:
    found: type[View] = getattr(import_module(f"jevtui.ui.views.{tab.lower()}"), f"{tab}View")
    return found


def _hand_over(locations: Locations) -> None:
    from jevtui.client.handover import hand_over_variables

    hand_over_variables(locations)


class Dashboard(GuardedApp):
    TITLE = "jevtui"
    CSS = (files("jevtui") / "styles" / "dashboard.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = "Requests"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            instant(str(n), f"open('{tab}')", tab, show=False)
            for n, tab in enumerate(TABS, start=1)
        ),
        Binding("escape", "close_summary", "close the summary", show=False, priority=True),
        Binding("i", "install", "install"),
        instant("right_square_bracket", "step(1)", "tabs", key_display="[ ]"),
        instant("left_square_bracket", "step(-1)", "previous tab", show=False),
        Binding("T", "other_theme", "light or dark", show=False),
        instant("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
    ]

    def __init__(self, context: Context, *, note: str = "") -> None:
        super().__init__(context.pace)
        self._shared = context
        self._live = LiveView(context)
        self._views: dict[str, View] = {TABS[0]: self._live}
        self._tab = TABS[0]
        self._heading, self._tabs = Heading(context.project, note), Tabs()
        self._problems = Note(id="problems")
        self._key_bar, self._away = KeyBar(), AwaySummary(context)
        self._stack = Container(self._live)
        self._is_trusted = False
        self._collector = Collector()
        self.animation_level = "none"
        self._is_closed = asyncio.Event()
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = saved_theme(context.locations.config).name

    @property
    def _view(self) -> View:
        return self._views[self._tab]

    @property
    def view_shown_at(self) -> float:
        return self._view.shown_at

    def show_remark(self, text: str) -> None:
        if isinstance(self.screen, Dialog):
            self.screen.show_remark(text)
        self._key_bar.show_remark(text)

    async def run_async(self, **options: Any) -> None:
        self._collector.take_over()
        return await super().run_async(**options)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._tabs
        yield UnguardedBanner(self._shared)
        yield self._problems
        yield self._away
        yield self._stack
        yield self._key_bar

    def on_mount(self) -> None:
        self._write_to_terminal("\x1b[22;2t")  # Save the title.
        self._show_status(None, "")
        self.call_after_refresh(self._start)
        self.set_interval(3 * PAUSE_SECONDS, self._collector.collect_in_a_pause)

    def on_unmount(self) -> None:
        # Cancelling does not reach the watcher's thread, which would keep the program alive.
        self._is_closed.set()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent):
            self._collector.note_input()
            self._away.note_presence()
        await super().on_event(event)

    def on_app_focus(self) -> None:
        self._away.note_presence()
        # The person may have run `jevtui install` in another pane.
        self._refresh_status()

    async def on_tabs_clicked(self, event: Tabs.Clicked) -> None:
        await self.action_open(event.tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_summary":
            return self._away.display and len(self.screen_stack) == 1
        return action != "install" or not self._shared.locations.has_plugin

    def get_key_display(self, binding: Binding) -> str:
        return "enter" if binding.key == "enter" else super().get_key_display(binding)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        commands: list[tuple[str, str, Callable[[], object]]] = [
            (f"Go to {tab}", str(number), partial(self.action_open, tab))
            for number, tab in enumerate(TABS, start=1)
        ]
        commands += [
            (
                each.description,
                self.get_key_display(each),
                partial(self._view.run_action, each.action),
            )
            for each in self._view.keys(with_focused=False)
            # The palette covers the card, which could change under it unseen.
            if not each.action.startswith(("card(", "trust"))
        ]
        commands += [
            ("Switch between light and dark", "T", self.action_other_theme),
            ("Help", "?", self.action_help),
            ("Quit; the guard stays on", "q", self.action_quit),
        ]
        for text, key, run in commands:
            yield SystemCommand(f"{text[0].upper()}{text[1:]} ({key})", "", run)

    def action_command_palette(self) -> None:
        # Its commands act on a view, which must not be hidden behind a dialog.
        if len(self.screen_stack) == 1:
            self.push_screen(Palette(id="--command-palette"))

    async def action_open(self, tab: str) -> None:
        if tab not in self._views:
            self._views[tab] = view = _view_class(tab)(self._shared)
            view.display = False
            await self._stack.mount(view)
        self._view.display = False
        self._tab = tab
        self._view.display = True
        self._view.activate()
        self._show_waiting()

    async def action_step(self, step: int) -> None:
        await self.action_open(TABS[(TABS.index(self._tab) + step) % len(TABS)])

    def action_close_summary(self) -> None:
        self._away.close()

    def action_help(self) -> None:
        keys = [
            (self.get_key_display(each), each.description)
            for each in self._view.keys(with_focused=True)
        ]
        self.push_screen(HelpDialog(self._tab, keys))

    async def action_other_theme(self) -> None:
        from jevtui.client.config import edit_config
        from jevtui.protocol.config import SetValues

        name = "light" if self.current_theme.dark else "dark"
        self.theme = THEMES[name].name
        with self._view.complaining():
            edit = SetValues(values={"dashboard.theme": name})
            await asyncio.to_thread(edit_config, self._shared.locations, edit)

    async def action_quit(self) -> None:
        self._write_to_terminal("\x1b]2;\x07\x1b[23;2t")  # Restore the title.
        self.exit()

    @work(exclusive=True, group="install")
    async def action_install(self) -> None:
        from jevtui.ui.installing import offer_install

        with self._view.complaining():
            await offer_install(self, self._shared)
            self._refresh_status()

    def _start(self) -> None:
        self._live.reload()
        self._stay_connected()
        self.set_timer(SETTLE_IN_SECONDS, self._settle_in)

    @work
    async def _settle_in(self) -> None:
        """What the first frames can do without."""
        shared = self._shared
        self._watch(shared.database, STORAGE_STEP_MS, self._storage_changed)
        self._watch(shared.locations.ledger, LEDGER_STEP_MS, self._ledger_changed)
        await self._after_loading()
        self._away.start()
        for tab in TABS:
            await asyncio.to_thread(_view_class, tab)

    async def _after_loading(self) -> None:
        """Imports in a thread would slow down what the person is waiting for."""
        while any(worker.group == "load" for worker in self.workers):
            await asyncio.sleep(SETTLE_IN_SECONDS / 2)

    def _storage_changed(self) -> None:
        self._shared.stored += 1
        self._view.storage_changed()

    def on_timeline_prompt_seen(self, event: Timeline.PromptSeen) -> None:
        self._away.note_presence(event.sent)

    def _ledger_changed(self) -> None:
        self._shared.changes += 1
        self._view.ledger_changed()

    @work
    async def _watch(self, database: Path, step_ms: int, tell: Callable[[], None]) -> None:
        async for _ in changes(database, self._is_closed, step_ms):
            tell()

    @work
    async def _stay_connected(self) -> None:
        shared = self._shared
        while True:
            try:
                await asyncio.to_thread(ensure_engine, shared.locations)
                shared.link = await Link.open(shared.locations.socket, self._hear)
                snapshot = Snapshot.model_validate(await shared.call("dashboard.attach"))
                self._live.replace_verdicts(snapshot.verdicts)
                cards = await shared.call("inbox.list")
                self._live.requests.replace_all([parse_card(card) for card in cards])
                self._show_waiting()
                self._refresh_status()
                self._hand_over_keys()
                await shared.link.listening
                problem = "The engine stopped. Starting it again…"
            except JevtuiError as error:
                problem = f"{error} Run `jevtui doctor`."
            finally:
                if shared.link:
                    shared.link.close()
            self._live.requests.replace_all([])
            self._show_waiting()
            self._show_status(None, problem)
            await asyncio.sleep(RECONNECT_SECONDS)

    @work(exclusive=True, group="keys")
    async def _hand_over_keys(self) -> None:
        """An engine that OpenCode's service started has not seen this shell's."""
        await self._after_loading()
        await asyncio.to_thread(_hand_over, self._shared.locations)
        self._refresh_status()

    def _hear(self, method: str, params: Any) -> None:
        match method:
            case _ if method.endswith(".opened"):
                self._live.requests.open(parse_card(params))
                self._show_waiting()
            case _ if method.endswith(".closed"):
                self._live.requests.close(params["id"])
                self._show_waiting()
            case "verdict.recorded":
                self._live.add_verdict(Verdict.model_validate(params))
            case "engine.changed":
                self._shared.changes += 1
                self._refresh_status()
                self._view.settings_changed()
            case "inbox.alert":
                self._alert(Alert.model_validate(params))
            case "notice":
                notice = Notice.model_validate(params)
                self.bell()
                text = visible(f"{notice.title}. {notice.message}")
                self.notify(text, severity="warning", timeout=30, markup=False)

    @work
    async def _alert(self, alert: Alert) -> None:
        from jevtui.ui.desktop import notify_desktop

        if alert.terminal != "off" and not self.is_headless:
            arguments = (alert.title, alert.text, alert.terminal, os.environ)
            self._write_to_terminal(await asyncio.to_thread(notify_desktop, *arguments))

    def _show_waiting(self) -> None:
        waiting = self._live.requests.waiting
        self._tabs.show(self._tab, len(waiting))
        self.title = f"({len(waiting)}) waiting · jevtui" if waiting else "jevtui"
        self._write_to_terminal(f"\x1b]2;{self.title}\x07")

    def _write_to_terminal(self, sequence: str) -> None:
        # Textual has no call for the terminal's own title.
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    @work(exclusive=True, group="status")
    async def _refresh_status(self) -> None:
        query = StatusQuery(project=str(self._shared.directory))
        # `_stay_connected` reports an engine that is away.
        with suppress(JevtuiError):
            status = Status.model_validate(await self._shared.call("engine.status", query))
            self._show_status(status, "\n".join(status.problems.values()))

    def _show_status(self, status: Status | None, problem: str) -> None:
        if status:
            self._is_trusted = status.trusted
        self._heading.show(status)
        self._shared.problem = problem
        for view in self._views.values():
            view.show_fault()
        self._problems.show(marks.plain(problem and f"✗ {problem}"))
        has_plugin = self._shared.locations.has_plugin
        self._live.explain_emptiness(is_installed=has_plugin, is_trusted=self._is_trusted)
        self.refresh_bindings()
