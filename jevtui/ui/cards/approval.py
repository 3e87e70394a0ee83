"""The card of a request that waits to be approved, with the evidence to decide on it."""

from pathlib import Path
from typing import Any

from textual.app import App
from textual.content import Content

from jevtui.errors import JevtuiError
from jevtui.features.row import relative_paths, with_short_headers
from jevtui.protocol.guards import Named
from jevtui.protocol.messages import Answer, Card, Verdict
from jevtui.protocol.rules import RuleChoice
from jevtui.protocol.words import state_word
from jevtui.text import elide
from jevtui.ui import marks
from jevtui.ui.cards.always_dialog import AlwaysDialog
from jevtui.ui.cards.evidence import evidence_blocks, is_clipped
from jevtui.ui.cards.reason_dialog import ReasonDialog
from jevtui.ui.cards.waiting import State, Waiting
from jevtui.ui.widgets.dialogs import ConfirmDialog, KeysDialog, TextDialog, text_width
from jevtui.ui.widgets.verdict import fact_lines, request_line, score_facts

MAX_CHARACTERS = 20_000
SHORT_SUBJECT_LINES, SHORT_SUBJECT_CHARACTERS = 6, 300


class WaitingApproval(Waiting[Card]):
    @property
    def project(self) -> str:
        return self.source.verdict.project

    @property
    def state(self) -> State:
        if self.source.timed_out:
            return "late"
        return "hold" if self.source.verdict.effect == "hold" else "ask"

    @property
    def title(self) -> str:
        verdict = self.source.verdict
        return f"{state_word(verdict.effect, verdict.ending).capitalize()} · {verdict.action}"

    @property
    def line(self) -> Content:
        action = self.source.verdict.action
        return request_line(action, relative_paths(action, self.source.text[:400], self.project))

    @property
    def keys(self) -> list[tuple[str, str]]:
        card = self.source
        if card.timed_out:
            keys = [("a", "grant next try"), ("d", "dismiss")]
        elif card.can_reveal:
            keys = [("a", "run redacted"), ("v", "reveal"), ("d", "deny"), ("r", "reason")]
        else:
            keys = [("a", "approve"), ("d", "deny"), ("r", "reason")]
        if card.always:
            keys.append(("A", "always"))
        if len(alike := self._alike()) > 1:
            keys.append(("e", f"all {len(alike)} alike"))
        if card.trust_would_allow and not card.timed_out:
            keys.append(("t", "trust the project and run this"))
        # Last, since it comes after the card has opened and must move no other key.
        if any(map(is_clipped, card.evidence)):
            keys.append(("o", "open whole"))
        return keys

    def blocks(self, width: int) -> list[Content]:
        card, verdict = self.source, self.source.verdict
        facts = fact_lines(
            [
                ("Why", marks.plain(verdict.reason)),
                ("Loses", marks.plain(card.loses, "bold")),
                ("Undo", _promise(card)),
                *self.origin(card.task, Path(verdict.project, card.workdir), width),
                *score_facts(verdict),
            ],
            width,
        )
        is_short = (
            len(card.text) <= SHORT_SUBJECT_CHARACTERS
            and card.text.count("\n") < SHORT_SUBJECT_LINES
        )
        # A long command must not push the reason out of sight.
        request = [_subject(card), facts] if is_short else [facts, _subject(card)]
        # The evidence comes later, so it goes below all that is being read by then.
        return request + _detail(card) + evidence_blocks(card.evidence, width)

    async def do_open(self, app: App[Any]) -> None:
        if not self.source.evidence:
            raise JevtuiError("This card has no script, commits or packages to open.")
        blocks = evidence_blocks(self.source.evidence, text_width(app), whole=True)
        await app.push_screen_wait(TextDialog(self.line.plain, Content("\n\n").join(blocks)))

    async def do_approve(self, app: App[Any]) -> None:
        await self._let_run(app, Answer(id=self.id, choice="approve"))

    async def do_reveal(self, app: App[Any]) -> None:
        if self.source.can_reveal and not self.source.timed_out:
            await self._let_run(app, Answer(id=self.id, choice="reveal"))

    async def do_deny(self, app: App[Any]) -> None:
        await self._send(app, Answer(id=self.id, choice="deny"))

    async def do_deny_with_reason(self, app: App[Any]) -> None:
        if not self.source.timed_out:
            answer = await app.push_screen_wait(ReasonDialog(self.source))
            await self._send(app, answer)

    async def do_always(self, app: App[Any]) -> None:
        offered = await self.context.call("rules.offer", Named(id=self.id))
        if not (choices := list(map(RuleChoice.model_validate, offered))):
            raise JevtuiError("No rule can cover this request alone. Approve it once instead.")
        answer = await app.push_screen_wait(AlwaysDialog(self.source, choices, self.context))
        if answer:
            await self._send(app, answer)
            app.notify(f"Allowed for this {answer.scope}. Press u to take the rule back.")

    async def do_answer_alike(self, app: App[Any]) -> None:
        """Each is shown whole, and a card that comes meanwhile is not among them."""
        if len(alike := self._alike()) < 2:
            raise JevtuiError("No other card is like this one.")
        cards = (Content("\n").join(each.blocks(text_width(app))) for each in alike)
        keys = {"y": "approve all", "d": "deny all"}
        dialog = KeysDialog(f"{len(alike)} alike", Content("\n\n").join(cards), keys)
        if key := await app.push_screen_wait(dialog):
            for each in alike:
                answer = Answer(id=each.id, choice="approve" if key == "y" else "deny")
                try:
                    await self._send(app, answer)
                except JevtuiError as error:
                    app.notify(str(error), markup=False)

    def _alike(self) -> list["WaitingApproval"]:
        def kind_of(card: WaitingApproval) -> tuple[object, ...]:
            verdict = card.source.verdict
            return verdict.project, verdict.action, verdict.slice, verdict.step, card.state

        approvals = (card for card in self.queue if isinstance(card, WaitingApproval))
        return [
            card for card in approvals if kind_of(card) == kind_of(self) and card.state != "late"
        ]

    async def _let_run(self, app: App[Any], answer: Answer) -> None:
        dialog = _confirmation(self.source, text_width(app), is_revealing=answer.choice == "reveal")
        is_sure = await app.push_screen_wait(dialog) if dialog else True
        if is_sure:
            await self._send(app, answer)

    async def _send(self, app: App[Any], answer: Answer | None) -> None:
        if answer:
            verdict = Verdict.model_validate(await self.context.call("approval.answer", answer))
            if state_word(verdict.effect, verdict.ending) == "granted":
                app.notify("Granted once. Ask the agent to try again.")


def _confirmation(card: Card, width: int, *, is_revealing: bool) -> ConfirmDialog | None:
    """The second step that a loss or a dangerous request takes. An ordinary card has none."""
    verdict = card.verdict
    if not (card.needs_confirming or is_revealing):
        return None
    texts = [marks.plain(elide(card.text, SHORT_SUBJECT_CHARACTERS), "bold")]
    texts.append(marks.plain(verdict.reason))
    if card.loses:
        texts.append(marks.plain(f"You would lose: {card.loses}", marks.BAD))
    texts += evidence_blocks((item for item in card.evidence if item.kind == "loss"), width)
    if card.undo:
        texts.append(_promise(card))
    if is_revealing:
        texts.append(marks.plain("The agent and its model will see the secrets.", marks.BAD))
    run = "run it redacted" if card.can_reveal and not is_revealing else "run it"
    confirms = "allow the next try" if card.timed_out else run
    return ConfirmDialog("Are you sure?", Content("\n\n").join(texts), confirms)


def _promise(card: Card) -> Content:
    return marks.plain(card.undo, "$text-success" if card.can_undo else "$text-warning")


def _subject(card: Card) -> Content:
    text, position, pieces = card.text[:MAX_CHARACTERS], 0, []
    if not card.marks:
        text = relative_paths(card.verdict.action, text, card.verdict.project)
    for start, end in sorted(card.marks):
        start = max(start, position)
        pieces += [marks.plain(text[position:start], "bold")]
        pieces += [marks.plain(text[start:end], f"bold underline {marks.EFFECTS['hold'][1]}")]
        position = max(end, position)
    return Content("").join([*pieces, marks.plain(text[position:], "bold"), _cut_mark(card.text)])


def _detail(card: Card) -> list[Content]:
    if not card.detail:
        return []
    text = card.detail[:MAX_CHARACTERS].rstrip()
    if card.verdict.action != "edit":
        return [marks.plain(text) + _cut_mark(card.detail)]
    project = card.verdict.project
    text = with_short_headers(text, project)
    # The card has named a single file already.
    text = text.removeprefix(f"@@ {relative_paths('edit', card.text, project)}\n")
    return [marks.diff(text.split("\n")) + _cut_mark(card.detail)]


def _cut_mark(text: str) -> Content:
    return marks.cut_mark(len(text) - MAX_CHARACTERS, ": see `jevtui pending`")
