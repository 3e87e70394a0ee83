"""Cache: the judge's stored answers."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from jevtui.features.approvals.bars import QUESTIONS
from jevtui.ledger.cached import CachedAnswer, cached_answers, count_cached
from jevtui.protocol.messages import Eviction
from jevtui.text import ago, counted, elide
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.charts import meter
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.rows import Rows, Sheet, columns
from jevtui.ui.widgets.verdict import fact_lines, request_line

PAGE = 200
_OUTCOMES = {"": "all", "approve": "approved", "unclear": "unsure", "refuse": "refused"}
_SIGNS = {"approve": "allow", "unclear": "ask", "refuse": "deny"}
_NOT_RECORDED = "The judged text is never kept, and no verdict in the ledger names this answer."


class CacheView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "evict", "evict", tooltip="evict this answer"),
        instant("f", "next_outcome", "outcome", tooltip="approved, unsure, refused or all"),
        Binding("E", "evict_all", "evict every answer", show=False),
    ]
    FILTER_HINT = "Search the requests"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._outcome, self._limit, self._total = "", PAGE, 0
        self._list: Rows[CachedAnswer] = Rows(
            _line, lambda answer: answer.key, id="list", keeps_mark=True
        )
        self._detail = Sheet()
        self._shown = ("", "")

    @property
    def main(self) -> Widget:
        return self._list

    def body(self) -> ComposeResult:
        self._list.border_title, self._detail.border_title = "Answers", "Answer"
        self._detail.add_class("detail")
        yield Container(self._list, self._detail, classes="split")

    def ledger_changed(self) -> None:
        self.reload_lazily()

    async def load(self) -> None:
        ledger = self.shared.locations.ledger
        asked = (self.search, self._outcome)
        found = await cached_answers(
            ledger, search=self.search, outcome=self._outcome, limit=self._limit
        )
        is_narrowed = self.search or self._outcome
        empty = (
            "No answer matches." if is_narrowed else "No answers yet: the judge's are kept here."
        )
        self._list.show(found, empty, keep=asked == self._shown)
        self._shown = asked
        self._total = await count_cached(ledger)
        more = "+" if len(found) == self._limit else ""
        shown = f"{len(found):,}{more} of " if is_narrowed else ""
        only = f" · {_OUTCOMES[self._outcome]}" if self._outcome else ""
        self._list.border_title = f"{shown}{counted(self._total, 'cached answer')}{only}"

    def on_rows_overran(self, event: Rows.Overran) -> None:
        if event.rows is self._list and event.step > 0 and len(self._list.items) == self._limit:
            self._limit += PAGE
            self.reload()

    def on_rows_moved(self, event: Rows.Moved) -> None:
        if event.rows is self._list:
            self._show_detail()

    def on_rows_chosen(self) -> None:
        self._detail.focus()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_detail)

    def action_next_outcome(self) -> None:
        outcomes = list(_OUTCOMES)
        self._outcome = outcomes[(outcomes.index(self._outcome) + 1) % len(outcomes)]
        self.reload()

    def action_evict(self) -> None:
        if answer := self._list.selected:
            subject = marks.plain(elide(answer.label, 200), "bold")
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

    def _show_detail(self) -> None:
        answer, width = self._list.selected, max(self._detail.size.width - 3, 20)
        lines = self._describe(answer, width).wrap(width) if answer else []
        self._detail.show(lines, keep=self._detail.has_focus)

    def _describe(self, answer: CachedAnswer, width: int) -> Content:
        age = ago(answer.time)
        when = "just now" if age == "now" else f"{age} ago"
        project = self.shared.locations.abbreviate(answer.project) if answer.project else ""
        facts = [
            ("Used", Content(f"{counted(answer.hits, 'hit')}; judged {when}")),
            ("Model", marks.plain(f"{answer.model}, {counted(answer.input_tokens, 'token')}")),
            ("In", marks.plain(project)),
            ("Key", marks.plain(answer.key[:12])),
        ]
        subject = Content.styled(_NOT_RECORDED, MUTED)
        if answer.subject:
            subject = marks.plain(elide(answer.subject, 600), "bold")
        answers = Content("\n").join(_answer_line(*each) for each in answer.answers.items())
        return Content("\n\n").join([subject, answers, fact_lines(facts, width)])


def _answer_line(name: str, value: float | str) -> Content:
    question = marks.line(QUESTIONS.get(name, name))
    if isinstance(value, str):
        return question + ": " + marks.line(value, "bold")
    return meter(value, 8, "$primary") + f" {value:.2f} " + question


def _line(answer: CachedAnswer, width: int) -> Content:
    sign = marks.sign(_SIGNS[answer.outcome]) if answer.outcome in _SIGNS else Content("·")
    request = marks.line(answer.label, MUTED)
    if answer.action:
        request = request_line(answer.action, answer.label)
    hits = counted(answer.hits, "hit") if answer.hits else ""
    return columns(
        sign + " " + request, Content.styled(f"{hits} {ago(answer.time):>3}", MUTED), width
    )
