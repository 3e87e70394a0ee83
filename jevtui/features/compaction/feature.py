"""Decides when a session's history is pruned, and what the host does with the outcome."""

import asyncio
from collections.abc import Mapping, Sequence

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.features.approvals.host_rules import unevaluated_effect
from jevtui.features.compaction import recall, summary
from jevtui.features.compaction.history import CHARACTERS_PER_TOKEN, tokens
from jevtui.features.compaction.passes import LEFT_WHOLE, Pass
from jevtui.features.compaction.uploads import Uploads
from jevtui.features.feature import Feature, Services, Tool
from jevtui.judge.faults import JudgeError
from jevtui.protocol.compaction import (
    Cuts,
    Due,
    Failure,
    History,
    HistoryPart,
    Moment,
    Sized,
    SummaryReply,
    SummaryRequest,
)
from jevtui.protocol.messages import ApprovalRequest, Notice, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.compaction import Compaction as Options
from jevtui.settings.models import Project
from jevtui.text import compact, counted

DEFAULT_WINDOW = 128_000
# Between two passes, a history must grow by this share of the window, or of the target in `auto`.
RETRY_STEP = 0.1
MAX_SESSIONS = 1000


class Compaction(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # By session: its tokens after the last try at live pruning.
        self._tried_at: LRUCache[str, int] = LRUCache(MAX_SESSIONS)
        # By session: the tokens and the window of its last request, until it is idle or compacted.
        self._last_request: LRUCache[str, tuple[int, int]] = LRUCache(MAX_SESSIONS)
        # By session: the tokens of its first request after a compaction, once that has come.
        self._resumed_at: LRUCache[str, int | None] = LRUCache(MAX_SESSIONS)
        self._uploads = Uploads()

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "compaction.offered": Method(Origin, self._offered),
            "compaction.due": Method(Moment, self._due),
            "compaction.upload": Method(HistoryPart, self._upload),
            "compaction.prune": Method(History, self._prune),
            "compaction.summarize": Method(SummaryRequest, self._summarize),
            "compaction.failed": Method(Failure, self._failed),
        }

    def tools(self, project: Project) -> Sequence[Tool]:
        tool = Tool(recall.NAME, recall.DESCRIPTION, recall.Recall, self._recall)
        return [tool] if project.compaction.enabled else []

    async def _recall(self, caller: Caller, origin: Origin, wanted: recall.Recall) -> str:
        databases = self.services.locations.opencode_storages
        return await recall.recall(databases, origin.session, wanted)

    async def _offered(self, caller: Caller, origin: Origin) -> bool:
        """Whether there is a `/jev-compact`."""
        return self.services.project(origin.workspace).commands.enabled

    async def _due(self, caller: Caller, moment: Moment) -> Due:
        options = self.services.project(moment.workspace).compaction
        if not options.enabled:
            if moment.at == "command":
                raise JevtuiError("It is off. Run `jevtui config set compaction.enabled true`.")
            return "off"
        if not _may_recall(moment):
            return "off"
        size, window = tokens(moment.characters), _window(moment, options)
        if moment.at == "idle":
            if last := self._last_request.pop(moment.session, None):
                size, window = (size, window) if size else last
            target = options.auto.tokens or (options.auto.share or 0) * window
            # Its words alone may be past the target, and each compaction costs the prompt cache.
            resumed_at = self._resumed_at.get(moment.session)
            if resumed_at is not None and 0 <= size - resumed_at < target * RETRY_STEP:
                return "later"
            # A subagent has finished, and its history will not be read again.
            return "now" if 0 < target <= size and moment.tree == moment.session else "later"
        if moment.at == "request":
            self._last_request[moment.session] = size, window
            if self._resumed_at.get(moment.session, 0) is None:
                self._resumed_at[moment.session] = size
            if not options.live or size < window * options.compact_at_percent / 100:
                return "later"
            tried_at = self._tried_at.get(moment.session)
            if tried_at is not None and 0 <= size - tried_at < window * RETRY_STEP:
                return "later"
            self._tried_at[moment.session] = size
        return "now"

    async def _upload(self, caller: Caller, part: HistoryPart) -> None:
        self._uploads.add(part)

    async def _prune(self, caller: Caller, request: History) -> Cuts:
        self._uploads.complete(request)
        run = await asyncio.to_thread(Pass, self.services, caller, request, "live")
        try:
            await run.plan(least_reduction=run.options.min_reduction)
        except JudgeError as error:
            run.record_unchanged("failed", str(error))
            return Cuts()
        if shortfall := _shortfall(run, after := run.after):
            run.record_unchanged("skipped", shortfall)
            return Cuts()
        run.record_pruned("Pruned before a request.", after)
        if request.session in self._tried_at:
            size = self._tried_at[request.session] - tokens(run.before - after)
            self._tried_at[request.session] = size
            self._last_request[request.session] = size, _window(request, run.options)
        _toast(caller, request, run.before, after)
        return run.cuts

    async def _summarize(self, caller: Caller, request: SummaryRequest) -> SummaryReply:
        self._uploads.complete(request)
        self._last_request.pop(request.session, None)
        action = "command" if request.explicit else "summary"
        run = await asyncio.to_thread(Pass, self.services, caller, request, action)
        limit = run.options.max_summary_tokens or _window(request, run.options) // 2
        try:
            await run.plan()
        except JudgeError as error:
            run.record_unchanged("failed", str(error))
            if request.explicit:
                return SummaryReply(refusal=f"Nothing was compacted. {error}")
            return SummaryReply(reminder=summary.REMINDER)
        if not run.cut_count and not run.has_earlier_transcript:
            return await _stand_down(run, request, "There is no old tool output to prune.")
        reason = 'The mode is "clean".'
        if run.options.mode == "replace":
            text = await asyncio.to_thread(_summary, run, request, limit)
            # A summary would lose the words that the earlier transcript was made to keep.
            any_saving_will_do = request.explicit or run.has_earlier_transcript
            shortfall = "" if any_saving_will_do else _shortfall(run, len(text))
            if request.explicit and len(text) >= run.before and not run.has_earlier_transcript:
                shortfall = "Pruned, it would be no shorter."
            if not (reason := _excess(text, limit) or shortfall):
                run.record_pruned("Took the place of OpenCode's summary.", len(text))
                _toast(caller, request, run.before, len(text))
                self._resumed_at[request.session] = None
                return SummaryReply(summary=text, is_transcript=run.options.summary == "transcript")
            if request.explicit:
                return await _stand_down(run, request, reason)
        run.record_pruned(f"{reason} OpenCode summarizes the pruned history.", run.after)
        kept, cut = counted(len(request.messages), "message"), counted(run.cut_count, "result")
        row = f"Kept all {kept}, and pruned {cut} for the summarizer." if request.explicit else None
        return SummaryReply(**dict(run.cuts), reminder=await _reminder(run), row=row)

    async def _failed(self, caller: Caller, failure: Failure) -> None:
        activity = self.services.begin("compaction", failure, "pass", LEFT_WHOLE)
        activity.record_failure(failure.reason)


def _may_recall(moment: Moment) -> bool:
    if moment.host_rules is None:
        return True
    call = ApprovalRequest(
        workspace=moment.workspace,
        action=recall.NAME,
        resources=["*"],
        host_rules=moment.host_rules,
    )
    return unevaluated_effect(call) == "allow"


def _window(request: Sized, options: Options) -> int:
    return options.context_tokens or request.window or DEFAULT_WINDOW


def _summary(run: Pass, request: SummaryRequest, limit: int) -> str:
    if run.options.summary == "report":
        return summary.report(run.planned)
    most = limit * CHARACTERS_PER_TOKEN
    wanted = int(run.before * (1 - run.options.min_reduction))
    return run.transcript([most] if request.explicit or most <= wanted else [wanted, most])


def _shortfall(run: Pass, characters: int) -> str:
    saved, least = max(0, run.reduction(characters)), run.options.min_reduction
    if run.cut_count and saved >= least:
        return ""
    return f"Pruning saves {saved:.0%}, and minReduction is {least:.0%}."


def _excess(text: str, limit: int) -> str:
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


def _toast(caller: Caller, origin: Origin, before: int, after: int) -> None:
    message = (
        f"From {compact(tokens(before))} tokens to {compact(tokens(after))}. Every message is kept."
    )
    title = "jevtui pruned old tool output"
    caller.notify("notice", Notice(title=title, message=message, session=origin.session))
