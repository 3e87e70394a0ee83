"""Live's one list: the followed session, with the latest verdicts from around it."""

from dataclasses import dataclass
from math import inf

from textual.message import Message

from jevtui.features.wording import row_of
from jevtui.opencode.sessions import Session
from jevtui.opencode.transcript import Entry
from jevtui.projects import is_within
from jevtui.protocol.messages import Verdict
from jevtui.ui.context import Context
from jevtui.ui.widgets.transcript import Line, Stretch, Transcript
from jevtui.ui.widgets.transcript_lines import failure_of


class Timeline(Transcript):
    """The engine's verdicts come before OpenCode stores their calls, and need no storage at all."""

    @dataclass
    class PromptSeen(Message):
        """The person wrote to the followed session at this time, and so was at their desk."""

        sent: int

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._latest: list[Verdict] = []
        self._filter = ""
        # The sessions that the followed one has started.
        self.subagents: set[str] = set()
        self._is_of_a_subagent = False

    def open(self, session: Session | None, search: str = "", *, empty: str = "") -> None:
        self._is_of_a_subagent = bool(session and session.parent)
        super().open(session, search, empty=empty)

    def show_latest(self, verdicts: list[Verdict], filter_text: str) -> None:
        is_following = self.is_at_end or filter_text != self._filter or not self.has_focus
        self._latest, self._filter = verdicts, filter_text
        self._redraw()
        if is_following:
            self.action_jump(1)

    def on_blur(self) -> None:
        if not self._holds_the_end:
            self.action_read("end")

    def _take(self, entries: list[Entry], verdicts: list[Verdict], stretch: Stretch) -> None:
        super()._take(entries, verdicts, stretch)
        prompts = [entry.time for entry in entries if entry.kind == "user"]
        if prompts and not self._is_of_a_subagent:
            self.post_message(self.PromptSeen(prompts[-1]))

    def _verdicts_to_place(self) -> list[Verdict]:
        """With a filter, or with no session to follow, all of the latest."""
        latest = self._latest
        if self._entries and not self._filter:
            latest = list(filter(self._belongs, latest))
        found = {each.id: each for each in (*self._verdicts, *latest)}
        return sorted(found.values(), key=lambda verdict: verdict.time)

    def _belongs(self, verdict: Verdict) -> bool:
        """Of an unrelated session, only what needed the person or went wrong."""
        end = inf if self._holds_the_end else self._entries[-1].time
        if not self._entries[0].time <= verdict.time <= end:
            return False
        is_notable = verdict.effect != "allow" or verdict.waited_as or row_of(verdict).is_trouble
        return bool(is_notable) or verdict.session in (self._session, *self.subagents)

    def _origin_of(self, verdict: Verdict) -> str:
        if verdict.session == self._session:
            return ""
        if verdict.session in self.subagents:
            return "subagent"
        if not is_within(verdict.project, self._shared.project):
            return verdict.project.rpartition("/")[2][:12]
        return "other session" if self._entries else ""

    def _present(self, lines: list[Line], empty: str) -> None:
        if self._filter:
            lines, empty = [line for line in lines if self._matches(line)], "Nothing matches."
        super()._present(lines, empty)

    def _matches(self, line: Line) -> bool:
        words = row_of(line.verdict).keywords if line.verdict else []
        if entry := line.entry:
            words += [entry.tool, entry.text]
            if failure := failure_of(entry, line.verdict):
                words += ["failed", failure]
        return self._filter.lower() in " ".join(words).lower()
