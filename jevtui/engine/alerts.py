"""Tells the person that something waits: through the dashboards, and by a command of their own."""

import asyncio
import logging
import os
import signal
from collections.abc import Mapping
from contextlib import suppress

from jevtui.features.activity import storable
from jevtui.features.feature import Services
from jevtui.features.inbox import Entry
from jevtui.features.wording import row_of
from jevtui.protocol.alerts import Alert, Headline
from jevtui.protocol.cards import AnyCard
from jevtui.protocol.messages import Card, Empty
from jevtui.protocol.methods import Caller, Method
from jevtui.protocol.words import EFFECT_WORDS
from jevtui.settings.notify import Notify
from jevtui.text import elide, one_line

log = logging.getLogger(__name__)

# What `--auto` answers by itself is gone by then, and cards that come together make one alert.
GATHER_SECONDS = 1.0
COMMAND_SECONDS = 30
TEXT_CHARACTERS = 200


class Alerts:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._new: list[Entry] = []
        self._commands: set[asyncio.Task[None]] = set()
        # Why the person's command failed, the last time that it ran.
        self.problem = ""
        services.inbox.on_open.append(self._opened)

    @property
    def methods(self) -> Mapping[str, Method]:
        return {"inbox.headlines": Method(Empty, self._headlines)}

    async def _headlines(self, caller: Caller, _: Empty) -> list[Headline]:
        return [_headline(entry.card) for entry in self._services.inbox.waiting]

    def _opened(self, entry: Entry) -> None:
        if not self._new:
            asyncio.get_running_loop().call_later(GATHER_SECONDS, self._alert)
        self._new.append(entry)

    def _alert(self) -> None:
        inbox, (new, self._new) = self._services.inbox, (self._new, [])
        cards = [_headline(each.card) for each in new if each in inbox and each.is_waiting]
        if not cards:
            return
        settings = self._services.settings.current()
        options = settings.notify if settings else Notify()
        first, others = cards[0], len(cards) - 1
        alert = Alert(
            title=f"jevtui: {first.state} in {one_line(os.path.basename(first.project))}",
            text=f"{first.text} (and {others} more)" if others else first.text,
            cards=cards,
            terminal=options.terminal,
        )
        self._services.publish("inbox.alert", alert)
        if options.command:
            task = asyncio.create_task(self._run(options.command, alert))
            self._commands.add(task)
            task.add_done_callback(self._commands.discard)

    async def _run(self, command: str, alert: Alert) -> None:
        try:
            failure = await _run_command(command, alert)
        except (OSError, ValueError) as error:
            failure = str(error)
        problem = failure and f"notify.command failed: {failure}"
        if problem != self.problem:
            self.problem = problem
            log.warning("%s", problem or "notify.command works again")
            self._services.publish("engine.changed", Empty())


async def _run_command(command: str, alert: Alert) -> str:
    """Returns what went wrong, if anything did. The alert is never part of the command line."""
    process = await asyncio.create_subprocess_shell(
        command,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        cwd=os.path.expanduser("~"),
        env=os.environ | {"JEVTUI_TITLE": alert.title, "JEVTUI_TEXT": alert.text},
        start_new_session=True,
    )
    given = f"{alert.model_dump_json(exclude={'terminal'})}\n".encode()
    try:
        _, complaint = await asyncio.wait_for(process.communicate(given), COMMAND_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return f"it did not end within {COMMAND_SECONDS} seconds."
    said = elide(one_line(complaint.decode(errors="replace")), TEXT_CHARACTERS)
    return f"it exited with {process.returncode}. {said}".strip() if process.returncode else ""


def _headline(card: AnyCard) -> Headline:
    if isinstance(card, Card):
        row, action = row_of(card.verdict), card.verdict.action
        state, project = EFFECT_WORDS[card.verdict.effect], card.verdict.project
        text = row.gist if action == "shell" else f"{action} {row.gist}"
    else:
        state, project, text = card.kind, card.workspace, card.queries[0].text
    return Headline(
        id=card.id,
        kind=card.kind,
        state=state,
        project=project,
        session=card.session,
        text=one_line(storable(text, TEXT_CHARACTERS)),
    )
