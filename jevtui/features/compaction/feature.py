"""Decides when a session's history is pruned, and what the host does with the outcome."""

import asyncio
from collections.abc import Mapping, Sequence

from jevtui.errors import JevtuiError
from jevtui.features.compaction import recall, summary
from jevtui.features.compaction.history import Entry, tokens
from jevtui.features.compaction.passes import LEFT_WHOLE, Pass
from jevtui.features.feature import Feature, Services, Tool
from jevtui.judge.faults import JudgeError
from jevtui.protocol.compaction import (
    Cuts,
    Due,
    Failure,
    History,
    Moment,
    Sized,
    SummaryReply,
    SummaryRequest,
    Text,
)
from jevtui.protocol.messages import Notice, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.compaction import Compaction as Options
from jevtui.settings.models import Project
from jevtui.text import compact, counted

DEFAULT_WINDOW = 128_000
# After a try at live pruning, the history must grow by this share of the window before the next.
RETRY_STEP = 0.1
MAX_SESSIONS = 1000
_AGAIN = "For a short summary that loses detail, send a message and run /compact again."


class Compaction(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # By session: its tokens after the last try at live pruning.
        self._tried_at: dict[str, int] = {}

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "compaction.offered": Method(Origin, self._offered),
            "compaction.due": Method(Moment, self._due),
            "compaction.prune": Method(History, self._prune),
            "compaction.summarize": Method(SummaryRequest, self._summarize),
            "compaction.failed": Method(Failure, self._failed),
        }

    def tools(self, project: Project) -> Sequence[Tool]:
        tool = Tool("jev_recall", recall.DESCRIPTION, recall.Recall, self._recall)
        return [tool] if project.compaction.enabled else []

    async def _recall(self, caller: Caller, origin: Origin, wanted: recall.Recall) -> str:
        return await recall.recall(self.services.locations.opencode_storage, origin.session, wanted)

    async def _offered(self, caller: Caller, origin: Origin) -> bool:
        """Whether there is a `/jev-compact`."""
        return self.services.project(origin.workspace).commands.enabled

    async def _due(self, caller: Caller, moment: Moment) -> Due:
        options = self.services.project(moment.workspace).compaction
        if not options.enabled:
            if moment.at == "command":
                raise JevtuiError("It is off. Run `jevtui config set compaction.enabled true`.")
            return "off"
        size, window = tokens(moment.characters), _window(moment, options)
        if moment.at == "idle":
            target = options.auto.tokens or (options.auto.share or 0) * window
            return "now" if 0 < target <= size else "later"
        if moment.at == "request":
            if not options.live or size < window * options.compact_at_percent / 100:
                return "later"
            tried_at = self._tried_at.get(moment.session)
            if tried_at is not None and 0 <= size - tried_at < window * RETRY_STEP:
                return "later"
            if len(self._tried_at) >= MAX_SESSIONS:
                self._tried_at.clear()
            self._tried_at[moment.session] = size
        return "now"

    async def _prune(self, caller: Caller, request: History) -> Cuts:
        run = await asyncio.to_thread(Pass, self.services, caller, request, "live")
        try:
            await run.plan(least_reduction=run.options.min_reduction)
        except JudgeError as error:
            run.record_unchanged("failed", str(error))
            return Cuts()
        if shortfall := _shortfall(run, run.after):
            run.record_unchanged("skipped", shortfall)
            return Cuts()
        run.record_pruned("Pruned before a request.", run.after)
        if request.session in self._tried_at:
            self._tried_at[request.session] -= tokens(run.before - run.after)
        _toast(caller, request, run.before, run.after, "Every message is kept.")
        return Cuts(outputs=run.outputs)

    async def _summarize(self, caller: Caller, request: SummaryRequest) -> SummaryReply:
        action = "command" if request.explicit else "summary"
        run = await asyncio.to_thread(Pass, self.services, caller, request, action)
        try:
            await run.plan()
        except JudgeError as error:
            run.record_unchanged("failed", str(error))
            if request.explicit:
                return SummaryReply(refusal=f"Nothing was compacted. {error}")
            return SummaryReply(reminder=summary.REMINDER)
        if not run.outputs:
            return await _stand_down(run, request, "There is no old tool output to prune.")
        reason = 'The mode is "clean".'
        if run.options.mode == "replace":
            text = await asyncio.to_thread(_summary, run, request)
            shortfall = "" if request.explicit else _shortfall(run, len(text))
            if not (reason := _excess(run, request, text) or shortfall):
                run.record_pruned("Took the place of OpenCode's summary.", len(text))
                _toast(caller, request, run.before, len(text), _AGAIN)
                return SummaryReply(summary=text, is_transcript=run.options.summary == "transcript")
            if request.explicit:
                return await _stand_down(run, request, reason)
        run.record_pruned(f"{reason} OpenCode summarizes the pruned history.", run.after)
        kept, cut = counted(len(request.messages), "message"), counted(len(run.outputs), "result")
        return SummaryReply(
            outputs=run.outputs,
            reminder=await _reminder(run),
            row=f"Kept all {kept}, and pruned {cut} for the summarizer."
            if request.explicit
            else None,
        )

    async def _failed(self, caller: Caller, failure: Failure) -> None:
        activity = self.services.begin("compaction", failure, "pass", LEFT_WHOLE)
        activity.record_failure(failure.reason)


def _window(request: Sized, options: Options) -> int:
    return options.context_tokens or request.window or DEFAULT_WINDOW


def _summary(run: Pass, request: SummaryRequest) -> str:
    if run.options.summary == "report":
        return summary.report(run.planned)
    parts = (part for message in request.messages for part in message)
    history: list[Entry] = [
        entry
        for entry, part in zip(run.history, parts, strict=True)
        if not (isinstance(part, Text) and part.follows_summary)
    ]
    return summary.transcript(history, run.planned)


def _shortfall(run: Pass, characters: int) -> str:
    saved, least = max(0, run.reduction(characters)), run.options.min_reduction
    if run.outputs and saved >= least:
        return ""
    return f"Pruning saves {saved:.0%}, and minReduction is {least:.0%}."


def _excess(run: Pass, request: SummaryRequest, text: str) -> str:
    limit = run.options.max_summary_tokens or _window(request, run.options) // 2
    if (size := tokens(len(text))) <= limit:
        return ""
    return f"Pruned, it still has {size:,} tokens, and maxSummaryTokens is {limit:,}."


async def _stand_down(run: Pass, request: SummaryRequest, reason: str) -> SummaryReply:
    run.record_unchanged("skipped", reason)
    if request.explicit:
        return SummaryReply(refusal=f"Nothing was compacted. {reason}")
    return SummaryReply(reminder=await _reminder(run))


async def _reminder(run: Pass) -> str | None:
    return summary.REMINDER if await run.needs_reminder() else None


def _toast(caller: Caller, origin: Origin, before: int, after: int, note: str) -> None:
    message = f"From {compact(tokens(before))} tokens to {compact(tokens(after))}. {note}"
    title = "jevtui pruned old tool output"
    caller.notify("notice", Notice(title=title, message=message, session=origin.session))
