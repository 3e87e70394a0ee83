"""Connects the views to the engine."""

import asyncio
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Footer, Static

from jevtui.client.commands import ensure_engine
from jevtui.client.link import Link
from jevtui.errors import JevtuiError
from jevtui.locations import Locations
from jevtui.protocol.messages import Card, Notice, Snapshot, Status, StatusQuery, Trust, Verdict
from jevtui.text import visible
from jevtui.ui import marks
from jevtui.ui.dialogs import HelpDialog, InstallDialog
from jevtui.ui.live import LiveView
from jevtui.ui.marks import MUTED
from jevtui.ui.requests import Requests
from jevtui.ui.themes import DARK

RECONNECT_SECONDS = 0.5


class Dashboard(App[None]):
    TITLE = "jevtui"
    CSS = (files("jevtui") / "styles" / "dashboard.tcss").read_text(encoding="utf-8")
    AUTO_FOCUS = "Requests"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i", "install", "install"),
        Binding("question_mark", "help", "help"),
        Binding("q", "quit", "quit"),
    ]

    def __init__(self, locations: Locations, directory: Path, database: Path) -> None:
        super().__init__()
        self.register_theme(DARK)
        self.theme = DARK.name
        self._locations, self._directory = locations, directory
        self._link: Link | None = None
        self._is_trusted = False
        self._live = LiveView(locations, directory, database)
        self._heading = Static(id="heading")
        self._problems = Static(id="problems")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._problems
        yield self._live
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show_status(None, "")
        self._stay_connected()

    def on_app_focus(self) -> None:
        # The person may have run `jevtui install` in another pane.
        self._refresh_status()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "install" or not self._locations.has_plugin

    def action_help(self) -> None:
        self.push_screen(HelpDialog())

    @work(exclusive=True, group="install")
    async def action_install(self) -> None:
        from jevtui.opencode.install import plan_install

        try:
            plan = plan_install(self._locations, review=True)
            if await self.push_screen_wait(InstallDialog(plan, self._locations)):
                plan.apply()
                self._tell("Installed. Start opencode in the pane beside this one.")
                self._refresh_status()
        except JevtuiError as error:
            self._complain(error)

    @work
    async def on_requests_answered(self, event: Requests.Answered) -> None:
        try:
            verdict = Verdict.model_validate(await self._call("approval.answer", event.answer))
        except JevtuiError as error:
            self._complain(error)
            return
        if verdict.ending == "approved" and verdict.effect == "deny":
            self._tell("Granted once. Ask the agent to try again.")

    @work
    async def on_requests_trust_given(self, event: Requests.TrustGiven) -> None:
        project = event.project or str(self._directory)
        try:
            await self._call("project.trust", Trust(project=project))
        except JevtuiError as error:
            self._complain(error)
            return
        self._tell(f"Trusted {self._locations.abbreviate(project)}\nUndo: jevtui trust --revoke")

    @work
    async def _stay_connected(self) -> None:
        while True:
            try:
                await asyncio.to_thread(ensure_engine, self._locations)
                self._link = await Link.open(self._locations.socket, self._hear)
                snapshot = Snapshot.model_validate(await self._link.call("dashboard.attach"))
                self._live.requests.replace_all(snapshot.cards)
                self._live.verdicts.replace_all(snapshot.verdicts)
                self._refresh_status()
                await self._link.listening
                problem = "The engine stopped. Starting it again…"
            except JevtuiError as error:
                problem = f"{error} Run `jevtui doctor`."
            finally:
                if self._link:
                    self._link.close()
            self._live.requests.replace_all([])
            self._show_status(None, problem)
            await asyncio.sleep(RECONNECT_SECONDS)

    def _hear(self, method: str, params: Any) -> None:
        match method:
            case "card.opened":
                self._live.requests.open(Card.model_validate(params))
            case "card.closed":
                self._live.requests.close(params["id"])
            case "verdict.recorded":
                self._live.verdicts.add(Verdict.model_validate(params))
            case "engine.changed":
                self._refresh_status()
            case "notice":
                notice = Notice.model_validate(params)
                self.bell()
                text = visible(f"{notice.title}. {notice.message}")
                self.notify(text, severity="warning", timeout=30, markup=False)

    async def _call(self, method: str, params: object) -> Any:
        if self._link is None:
            raise JevtuiError("The engine is still starting.")
        return await self._link.call(method, params)

    @work(exclusive=True, group="status")
    async def _refresh_status(self) -> None:
        try:
            reply = await self._call("engine.status", StatusQuery(project=str(self._directory)))
        except JevtuiError:
            return  # `_stay_connected` reports it.
        status = Status.model_validate(reply)
        self._show_status(status, "\n".join(status.problems.values()))

    def _show_status(self, status: Status | None, problem: str) -> None:
        facts = ["connecting"]
        if status:
            self._is_trusted = status.trusted
            facts = ["trusted" if status.trusted else "untrusted"]
            facts += ["judge on" if status.judge else "no judge"]
        self._heading.update(
            Content.assemble(
                ("jevtui ", "bold $text-primary"),
                marks.line(self._directory.name or "/", "bold"),
                (f" · {' · '.join(facts)}", MUTED),
            )
        )
        self._problems.update(marks.plain(f"✗ {problem}"))
        self._problems.display = bool(problem)
        self._live.explain_emptiness(
            is_installed=self._locations.has_plugin, is_trusted=self._is_trusted
        )
        self.refresh_bindings()

    def _tell(self, text: str) -> None:
        self.notify(visible(text), markup=False)

    def _complain(self, error: JevtuiError) -> None:
        self.notify(visible(str(error)), severity="error", timeout=10, markup=False)
