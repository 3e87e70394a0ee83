"""The agent's multiple-choice questions: on their card, and in the dialog that answers one."""

from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from jevtui.protocol.guards import Choices, Option, Query, Questionnaire
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.cards.waiting import Waiting
from jevtui.ui.keys import instant
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.dialogs import Dialog, Options, text_width
from jevtui.ui.widgets.verdict import fact_lines, request_line

MAX_CHARACTERS = 4000
# The dialog has them all.
QUERIES_ON_A_CARD, OPTIONS_ON_A_CARD = 5, 9


class WaitingQuestion(Waiting[Questionnaire]):
    OTHER_KEY = "This is a question. Press a to answer it, or answer it in OpenCode."

    @property
    def project(self) -> str:
        return self.source.workspace

    @property
    def title(self) -> str:
        return "The agent asks"

    @property
    def line(self) -> Content:
        return request_line("question", self.source.queries[0].text)

    @property
    def keys(self) -> list[tuple[str, str]]:
        return [("a", "answer")]

    def blocks(self, width: int) -> list[Content]:
        facts = self.origin(self.source.task, Path(self.project), width)
        return [_questions(self.source, width), fact_lines(facts, width)]

    async def do_approve(self, app: App[Any]) -> None:
        queries, chosen = self.source.queries, []
        for number, query in enumerate(queries, start=1):
            places = await app.push_screen_wait(QuestionDialog(query, number, len(queries)))
            if places is None:
                return
            chosen.append(places)
        await self.context.call("question.answer", Choices(id=self.id, chosen=chosen))


def _questions(asked: Questionnaire, width: int) -> Content:
    blocks = []
    for query in asked.queries[:QUERIES_ON_A_CARD]:
        options = (_option("○ ", each, width) for each in query.options[:OPTIONS_ON_A_CARD])
        more = _more(len(query.options) - OPTIONS_ON_A_CARD, "more option")
        blocks.append(Content("\n").join([_cut(query.text, "bold"), *options, *more]))
    return Content("\n\n").join(
        blocks + _more(len(asked.queries) - QUERIES_ON_A_CARD, "more question")
    )


def _more(count: int, noun: str) -> list[Content]:
    return [Content.styled(f"and {counted(count, noun)}", MUTED)] if count > 0 else []


class QuestionDialog(Dialog[list[int]]):
    """The result is the places of the chosen options."""

    AUTO_FOCUS = "OptionList"
    # With priority, so that the list takes neither key, and a click on it only ticks.
    BINDINGS: ClassVar[list[BindingType]] = [
        instant("space", "tick", "tick", priority=True),
        Binding("enter", "confirm", "answer", priority=True),
        # `on_key` handles the numbers that stand for an option.
        instant("1,2,3,4,5,6,7,8,9", "no_option", "tick"),
    ]

    def __init__(self, query: Query, number: int, total: int) -> None:
        self._query, self._ticked = query, set[int]()
        self._options = Options()
        super().__init__(
            f"Question {number} of {total}" if total > 1 else "Question",
            "answer" if number == total else "next",
            None,
            Static(_cut(query.text, "bold")),
            self._options,
        )

    def hints(self) -> list[tuple[str, str]]:
        return [("space", "tick"), *super().hints()] if self._query.multiple else super().hints()

    def on_mount(self) -> None:
        self._options.add_options(map(self._prompt, range(len(self._query.options))))
        self._options.highlighted = 0

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Where one option is wanted a number answers, so it must not be an instant key.
        return action not in ("tick", "no_option") or self._query.multiple

    def on_key(self, event: events.Key) -> None:
        if event.key in tuple("123456789")[: len(self._query.options)]:
            event.stop().prevent_default()
            self._options.highlighted = int(event.key) - 1
            self._choose()

    def on_option_list_option_selected(self) -> None:
        self._choose()

    def action_tick(self) -> None:
        self._choose()

    def action_no_option(self) -> None:
        self.app.bell()

    def action_confirm(self) -> None:
        self.dismiss(sorted(self._ticked) or [self._options.highlighted or 0])

    def _choose(self) -> None:
        if not self._query.multiple:
            self.action_confirm()
        elif (place := self._options.highlighted) is not None:
            self._ticked ^= {place}
            self._options.replace_option_prompt_at_index(place, self._prompt(place))

    def _prompt(self, place: int) -> Content:
        box = ("● " if place in self._ticked else "○ ") if self._query.multiple else ""
        return _option(f"{place + 1} {box}", self._query.options[place], text_width(self.app) - 1)


def _option(lead: str, option: Option, width: int) -> Content:
    text = Content("\n").join(filter(None, [_cut(option.label), _cut(option.description, MUTED)]))
    return Content("\n").join(
        Content.styled(" " * len(lead) if number else lead, "bold $text-primary") + row
        for number, row in enumerate(text.wrap(max(width - len(lead), 12)) or [text])
    )


def _cut(text: str, style: str = "") -> Content:
    return marks.plain(text[:MAX_CHARACTERS], style) + marks.cut_mark(len(text) - MAX_CHARACTERS)
