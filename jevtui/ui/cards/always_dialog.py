"""Chooses how far "always" reaches, and shows what the rule would have covered."""

import asyncio
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static

from jevtui.errors import JevtuiError
from jevtui.protocol.messages import AllowRule, Answer, Card, Scope
from jevtui.protocol.rules import ProposedRules, RuleChoice, RulePreview
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.dialogs import Dialog, text_width

EXAMPLES = 5
TYPING_PAUSE_SECONDS = 0.1


class AlwaysDialog(Dialog[Answer]):
    # The fields take the focus only on request, so that typed text cannot change a rule.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "widen(1)", "wider", priority=True),
        Binding("up", "widen(-1)", "narrower", priority=True),
        Binding("tab", "switch_scope", "session or project", priority=True),
        Binding("ctrl+e", "edit", "edit the rule", priority=True),
    ]

    def __init__(self, card: Card, choices: list[RuleChoice], context: Context) -> None:
        self._card, self._choices, self._shared = card, choices, context
        # A rule for exactly `git push` would cover every branch, for good.
        branch = [place for place, each in enumerate(choices) if each.breadth == "branch"]
        usual = [place for place, each in enumerate(choices) if each.rules == card.always]
        self._place = (branch or usual or [0])[0]
        self._wants_session = False
        self._options, self._preview = Static(), Static()
        longest = max(len(choice.rules) for choice in choices)
        self._fields = [Input(compact=True, select_on_focus=False) for _ in range(longest)]
        self._rules = Static()
        loses = (
            [Static(marks.plain(f"You would lose: {card.loses}", marks.BAD))] if card.loses else []
        )
        body = self._options, self._rules, *self._fields, *loses, self._preview
        super().__init__("Always allow", "add and approve", None, *body)

    def on_mount(self) -> None:
        self._choose()

    def hints(self) -> list[tuple[str, str]]:
        breadth = [("↑↓", "breadth")] if len(self._choices) > 1 else []
        return [*super().hints(), *breadth, ("tab", "how long"), ("^e", "edit")]

    def action_widen(self, step: int) -> None:
        self._place = (self._place + step) % len(self._choices)
        self._choose()

    def action_switch_scope(self) -> None:
        self._wants_session = not self._wants_session
        self._show()

    def action_edit(self) -> None:
        """Each press goes on to the next rule."""
        fields = self._fields[: len(self._choice.rules)]
        for field in fields:
            field.display = True
        self._rules.display = False
        place = next((number + 1 for number, each in enumerate(fields) if each.has_focus), 0)
        fields[place % len(fields)].focus()

    def action_confirm(self) -> None:
        self._confirm()

    def on_input_submitted(self) -> None:
        self._confirm()

    def on_input_changed(self) -> None:
        self._show_preview()

    @property
    def _choice(self) -> RuleChoice:
        return self._choices[self._place]

    @property
    def _scope(self) -> Scope:
        # A branch is pushed to for a while, and its name may later mean other work.
        return "session" if self._wants_session or self._choice.breadth == "branch" else "project"

    @property
    def _proposed(self) -> ProposedRules:
        rules = (
            AllowRule(action=rule.action, resource=resource)
            for rule, field in zip(self._choice.rules, self._fields, strict=False)
            if (resource := field.value.strip())
        )
        return ProposedRules(id=self._card.id, rules=tuple(rules))

    def _choose(self) -> None:
        for field in self._fields:
            field.display = False
        for rule, field in zip(self._choice.rules, self._fields, strict=False):
            field.value = rule.resource
        self._rules.display = True
        self.query_one("Page").focus()
        self._show()
        self._show_preview()

    def _show(self) -> None:
        breadths = _options([each.breadth for each in self._choices], self._choice.breadth)
        scopes = _options(["this session", "this project"], f"this {self._scope}")
        project = self._shared.locations.abbreviate(self._card.verdict.project)
        config = self._shared.locations.abbreviate(self._shared.locations.config)
        where = f"Written to {config}" if self._scope == "project" else "With its subagents."
        lines = [
            Content.assemble(("Breadth ", MUTED), breadths),
            Content.assemble(("For     ", MUTED), scopes),
            marks.plain(f"In {project} only. {where}", MUTED),
        ]
        self._options.update(Content("\n").join(lines))
        self._rules.update(Content("\n").join(map(rule_line, self._choice.rules)))

    @work(exclusive=True, group="preview")
    async def _show_preview(self) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        self._preview.update(_previewed(await self._ask(), text_width(self.app)))

    @work(exclusive=True, group="confirm")
    async def _confirm(self) -> None:
        rules, scope = self._proposed.rules, self._scope
        if rules != self._choice.rules and (await self._ask()).problem:
            self.app.bell()
        else:
            self.dismiss(Answer(id=self._card.id, choice="always", scope=scope, rules=rules))

    async def _ask(self) -> RulePreview:
        try:
            return RulePreview.model_validate(
                await self._shared.call("rules.preview", self._proposed)
            )
        except JevtuiError as error:
            return RulePreview(problem=str(error))


def rule_line(rule: AllowRule) -> Content:
    return Content.assemble(
        ("allow ", "$text-success"),
        marks.plain(f"{rule.action} ", MUTED),
        marks.plain(rule.resource, "bold"),
    )


def _options(names: list[str], chosen: str) -> Content:
    return Content(" ").join(
        marks.plain(f"[{name}]", "bold") if name == chosen else marks.plain(name, MUTED)
        for name in names
    )


def _previewed(preview: RulePreview, width: int) -> Content:
    if preview.problem:
        return marks.plain(preview.problem, marks.BAD)
    spared = sum(times for _, times in preview.past)
    heading = (
        f"It covers {counted(spared, 'earlier prompt')}:"
        if spared
        else "It covers no earlier prompt."
    )
    lines = [marks.plain(heading, MUTED)]
    lines += [
        (Content(f"{times:>4} ") + marks.line(text)).truncate(width, ellipsis=True)
        for text, times in preview.past[:EXAMPLES]
    ]
    if len(preview.past) > EXAMPLES:
        lines.append(marks.plain(f"     and {len(preview.past) - EXAMPLES} more", MUTED))
    if preview.waiting:
        lines.append(marks.plain("These are waiting, and may run too:", MUTED))
        lines += [marks.plain(f"     {text}") for text in preview.waiting]
    return Content("\n").join(lines)
