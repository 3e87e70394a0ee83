"""A verdict in words, as the dashboard and `jevtui log` show it."""

import json
import re
from typing import ClassVar, NamedTuple

from pydantic import JsonValue

from jevtui.protocol.messages import Verdict
from jevtui.protocol.words import decider_word
from jevtui.text import elide

# As OpenCode writes it, and as the plugin for version 1 does.
_DIFF_HEADER = re.compile(r"(?m)^(?:Index: (.*)\n=+\n--- .*\n\+\+\+ .*|--- (.*)\n\+\+\+ \2)\n")


def relative_paths(action: str, subject: str, project: str) -> str:
    """Each line that is a path in the project, made relative to it. A command stays as written."""
    if action == "shell" or not project.strip("/"):
        return subject
    inside = f"{project.rstrip('/')}/"
    return "\n".join(line.removeprefix(inside) for line in subject.split("\n"))


def with_short_headers(diff: str, project: str) -> str:
    """Each file's header as one line, `@@ PATH`, with the path relative to the project."""
    return _DIFF_HEADER.sub(
        lambda found: f"@@ {relative_paths('edit', found[1] or found[2] or '', project)}\n", diff
    )


class Detail(NamedTuple):
    """A labelled line of the verdict in full. A float is a share, and is drawn as a meter."""

    label: str
    value: str | float


class Item(NamedTuple):
    """One of the things that a verdict is about, such as a call that compaction kept or cut."""

    fate: str
    is_unchanged: bool
    action: str
    subject: str
    why: str


class Row:
    """The wording that suits any feature. A feature overrides what it can say better.

    Subclasses are listed in `wording.py`. They import little, so that `jevtui log` starts quickly.
    """

    # Whether the row settles a request of the agent's. Other rows only note what a feature did.
    is_approval: ClassVar[bool] = False
    # The facts that are shares of one.
    shares: ClassVar[tuple[str, ...]] = ("confidence",)

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict

    @property
    def decider(self) -> str:
        return decider_word(self.verdict.by)

    @property
    def outcome(self) -> str:
        return self.verdict.outcome

    @property
    def outcome_in_full(self) -> str:
        return self.outcome

    @property
    def tag(self) -> str:
        """A word for the end of its line in a list."""
        return ""

    @property
    def keywords(self) -> list[str]:
        """What a filter finds it by."""
        verdict = self.verdict
        return [
            verdict.feature,
            verdict.action,
            verdict.subject,
            self.outcome,
            self.decider,
            self.gist,
        ]

    @property
    def gist(self) -> str:
        """What the row is about: the change that was made, or else its subject."""
        return self.verdict.subject

    @property
    def why(self) -> str:
        return self.verdict.note or self.verdict.reason

    @property
    def is_trouble(self) -> bool:
        return self.verdict.effect == "deny" or self.verdict.outcome == "failed"

    @property
    def is_worth_explaining(self) -> bool:
        """Whether a list of rows shows `why` beneath this one."""
        return self.is_trouble or self.verdict.outcome == "answered"

    @property
    def is_switch(self) -> bool:
        return False

    @property
    def is_withheld(self) -> bool:
        """Whether a text was kept from the agent, which the person can read and release."""
        return False

    @property
    def is_scored_by_chat_model(self) -> bool:
        return (self.verdict.raised_by or self.verdict.by) == "fallback"

    @property
    def details(self) -> list[Detail]:
        details = (self.detail(name, value) for name, value in self.verdict.facts.items())
        return [each for each in details if each]

    @property
    def items(self) -> list[Item]:
        return []

    def detail(self, name: str, value: JsonValue) -> Detail | None:
        """One of the verdict's facts, or None to leave it out."""
        if value is None:
            return None
        label = name[:1].upper() + name[1:]
        if name in self.shares and isinstance(value, int | float) and 0 <= value <= 1:
            return Detail(label, float(value))
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return Detail(label, elide(text, 2000))
