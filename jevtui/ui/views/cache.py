"""Cache: the judge's stored answers."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jevtui.features.approvals.bars import QUESTIONS
from jevtui.ledger.cached import CachedAnswer, cached_answers, count_cached
from jevtui.protocol.messages import Eviction
from jevtui.text import ago, counted, elide
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.charts import meter
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import fact_lines, request_line

PAGE = 200
_OUTCOMES = {"": "all", "approve": "approved", "unclear": "unsure", "refuse": "refused"}
_SIGNS = {"approve": "allow", "unclear": "ask", "refuse": "deny"}
_NOT_RECORDED = "(the ledger has no request for it)"


class CacheView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "next_outcome", "outcome"),
        Binding("e", "evict", "evict"),
        Binding("E", "evict_all", "evict every answer", show=False),
    ]
    FILTER_HINT = "Search the requests"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._outcome, self._limit, self._total = "", PAGE, 0
        self._list: Rows[CachedAnswer] = Rows(_line, lambda answer: answer.key, id="list")
        self._detail = Static()

    @property
    def main(self) -> Widget:
        return self._list

    def body(self) -> ComposeResult:
        detail = VerticalScroll(self._detail, classes="detail", can_focus=False)
        yield Container(self._list, detail, classes="split")

    async def load(self) -> None:
        ledger = self.shared.locations.ledger
        found = await cached_answers(
            ledger, search=self.search, outcome=self._outcome, limit=self._limit
        )
        is_narrowed = self.search or self._outcome
        empty = (
            "No answer matches." if is_narrowed else "No answers yet: the judge's are kept here."
        )
        self._list.show(found, empty, keep=self._list.has_focus)
        self._total = await count_cached(ledger)
        shown = f"{len(found):,}{'+' * (len(found) == self._limit)} of " if is_narrowed else ""
        text = f"{shown}{counted(self._total, 'answer')} · {_OUTCOMES[self._outcome]}"
        self.caption.update(Content.styled(text, MUTED))

    def on_rows_overran(self, event: Rows.Overran) -> None:
        if event.direction > 0 and len(self._list.items) == self._limit:
            self._limit += PAGE
            self.reload()

    def on_rows_moved(self) -> None:
        answer = self._list.selected
        self._detail.update(self._describe(answer) if answer else "")

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_rows_moved)

    def action_next_outcome(self) -> None:
        outcomes = list(_OUTCOMES)
        self._outcome = outcomes[(outcomes.index(self._outcome) + 1) % len(outcomes)]
        self.reload()

    def action_evict(self) -> None:
        if answer := self._list.selected:
            subject = marks.plain(elide(answer.subject or _NOT_RECORDED, 200), "bold")
            self._evict(answer.key, subject + "\n\nThe judge is asked again next time.")

    def action_evict_all(self) -> None:
        if self._total:
            self._evict(None, Content(f"Forget all {counted(self._total, 'answer')}?"))

    @work(exclusive=True, group="dialog")
    async def _evict(self, key: str | None, question: Content) -> None:
        if await self.app.push_screen_wait(TextDialog("Evict", question, "evict")):
            with self.complaining():
                await self.shared.call("cache.evict", Eviction(key=key))
            self.reload()

    def _describe(self, answer: CachedAnswer) -> Content:
        answers = Content("\n").join(
            Content.assemble(
                meter(value, 8, "$primary"), f" {value:.2f} ", marks.line(QUESTIONS.get(name, name))
            )
            for name, value in answer.answers.items()
        )
        age = ago(answer.time)
        when = "just now" if age == "now" else f"{age} ago"
        facts = [
            (
                "Used",
                Content(f"{counted(answer.hits, 'hit')}; judged {when}"),
            ),
            ("Model", marks.plain(f"{answer.model}, {counted(answer.input_tokens, 'token')}")),
            ("In", marks.plain(self.shared.locations.abbreviate(answer.project or "?"))),
        ]
        subject = marks.plain(elide(answer.subject or _NOT_RECORDED, 600), "bold")
        return Content("\n\n").join(
            [subject, answers, fact_lines(facts, self._detail.size.width or 40)]
        )


def _line(answer: CachedAnswer, width: int) -> Content:
    sign = marks.sign(_SIGNS[answer.outcome]) if answer.outcome in _SIGNS else Content("·")
    request = request_line(answer.action or "shell", answer.subject or _NOT_RECORDED)
    usage = Content.styled(f"{counted(answer.hits, 'hit'):>7} {ago(answer.time):>3}", MUTED)
    return columns(sign + " " + request, usage, width)
