"""Replays the history for `jevtui backtest`, and sums it up."""

import sys
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import Path

import click

from jevtui.cli.output import say, say_json, say_with_effect
from jevtui.features.approvals.backtest import Replayed, replay
from jevtui.features.approvals.places import Machine
from jevtui.locations import Locations
from jevtui.opencode.history import count_messages, past_requests
from jevtui.protocol.messages import ApprovalRequest
from jevtui.sandbox.sandbox import Sandbox
from jevtui.secrets.values import scrub
from jevtui.settings.loading import load_settings
from jevtui.text import counted, elide, one_line

EXAMPLES = 10
_OUTCOMES = {
    "allow": "would have run unasked",
    "ask": "would have gone to you or the judge",
    "hold": "would have been held",
    "deny": "would have been denied",
}


async def run_backtest(locations: Locations, database: Path, *, as_json: bool) -> None:
    settings, machine, summary = load_settings(locations.config), Machine(locations), _Summary()
    sandbox = Sandbox.of(locations)
    with click.progressbar(
        length=await count_messages(database),
        label="Replaying",
        file=sys.stderr,
        hidden=not sys.stderr.isatty() or (as_json and sys.stdout.isatty()),
        update_min_steps=50,
    ) as progress:
        async for requests in past_requests(database):
            for request in requests:
                replayed = await replay(request, machine, settings, sandbox)
                (_write_line if as_json else summary.add)(request, replayed)
            progress.update(1)
    if not as_json:
        summary.show()


def _write_line(request: ApprovalRequest, replayed: Replayed) -> None:
    say_json(
        {
            "id": request.call,
            "session": request.session,
            "project": request.workspace,
            "action": request.action,
            "resource": scrub(request.subject),
            "effect": replayed.plan.effect,
            "by": replayed.plan.by,
            "reason": scrub(replayed.plan.reason),
            "contained": replayed.plan.contained,
            "runsIfTrusted": replayed.runs_if_trusted,
        }
    )


@dataclass
class _Summary:
    effects: Counter[str] = field(default_factory=Counter)
    asked_about: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    stopped: deque[tuple[str, Replayed]] = field(default_factory=lambda: deque(maxlen=EXAMPLES))
    run_if_trusted: int = 0
    contained: int = 0

    def add(self, request: ApprovalRequest, replayed: Replayed) -> None:
        self.effects[replayed.plan.effect] += 1
        self.sessions.add(request.session)
        self.contained += replayed.plan.contained
        self.run_if_trusted += replayed.runs_if_trusted
        if replayed.plan.effect == "ask":
            self.asked_about[replayed.slice] += 1
        elif replayed.plan.effect != "allow":
            self.stopped.append((request.subject, replayed))

    def show(self) -> None:
        if not (total := self.effects.total()):
            say("The history has no commands, reads or edits yet.")
            return
        say(f"{counted(total, 'request')} in {counted(len(self.sessions), 'session')}:\n")
        for effect, words in _OUTCOMES.items():
            count = self.effects[effect]
            say_with_effect("  ", effect, f"{count:>8,} {count / total:>4.0%}  {words}")
        if self.contained:
            say(f"\nOf those that ran, {self.contained:,} would have run contained.")
        if self.run_if_trusted > self.effects["allow"]:
            say(f"\nWith these projects trusted, {self.run_if_trusted / total:.0%} would have run.")
        if self.asked_about:
            say("\nAsked about most:")
        for name, count in self.asked_about.most_common(EXAMPLES):
            say(f"  {count:>6,}  {_brief(name)}")
        if self.stopped:
            say("\nStopped most recently:")
        for subject, replayed in self.stopped:
            say_with_effect("  ", replayed.plan.effect, _brief(subject))
            say(f"{'':8}{_brief(replayed.plan.reason)}")


def _brief(text: str) -> str:
    return elide(one_line(scrub(text)), 90)
