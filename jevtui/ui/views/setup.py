"""Setup: doctor's checks, switches, trusted projects, rules, and a field to try a command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import ClassVar, NamedTuple

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from jevtui.client import checkup
from jevtui.client.checks.check import Check, Offer
from jevtui.client.config import edit_config
from jevtui.client.needs import MODELS, is_on, needs_of
from jevtui.errors import JevtuiError
from jevtui.opencode.saved_rules import SavedRule, saved_rules
from jevtui.projects import project_of, real_path
from jevtui.protocol.config import Edit, RemoveRule, SetTrust, SetValues
from jevtui.protocol.messages import AllowRule, ApprovalRequest, Explanation
from jevtui.protocol.words import decider_word, weight_word
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Rule, Settings
from jevtui.ui import marks
from jevtui.ui.cards.always_dialog import rule_line
from jevtui.ui.choosing_models import choose_candidates, choose_judge
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.switches import SWITCHES, Switch
from jevtui.ui.views.view import View
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.note import Note
from jevtui.ui.widgets.page import Page
from jevtui.ui.widgets.rows import Rows

_CHECK_SIGNS = {
    "ok": marks.sign("allow"),
    "note": marks.WARNING,
    "fault": marks.sign("deny"),
}
_NO_RULES = "None. Press A on a card to add one."
_ROOM_FOR_ASIDES = 74
_USE, _CHOOSE = "use it", "choose"
_WOULD = {"allow": "allowed by", "ask": "asked by", "hold": "held by", "deny": "denied by"}
_WEIGHT_COLOURS = {
    "safe": "$text-success",
    "if trusted": "$text-primary",
    "uncertain": "$text-warning",
    "gated": "$text-accent",
}


class Item(NamedTuple):
    line: Content
    # Empty for a heading.
    detail: str = ""
    verb: str = ""
    # A function puts up dialogs of its own, and returns what was agreed to.
    edit: Edit | Callable[[], Awaitable[Edit | None]] | None = None
    is_confirmed: bool = True
    # Shown beside it where there is room.
    aside: str = ""
    # What a feature that is on lacks.
    need: str = ""


class SetupView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "try_command", "try a command"),
        Binding("R", "check", "run the checks again", show=False),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._checks: list[Check] = []
        self._list: Rows[Item] = Rows(
            _line, lambda item: item.detail or None, id="list", keeps_mark=True
        )
        self._field = Input(
            placeholder="Press c to try a command; it is not run", compact=True, id="trial"
        )
        self._detail = Note()
        self._side = Vertical(Page(self._detail), self._field, classes="detail")

    @property
    def main(self) -> Widget:
        return self._list

    def body(self) -> ComposeResult:
        locations = self.shared.locations
        self._list.border_title = marks.line(locations.abbreviate(locations.config))
        self._side.border_title = "About"
        yield Container(self._list, self._side, classes="split")

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_check)

    def settings_changed(self) -> None:
        self.reload()

    async def load(self) -> None:
        locations = self.shared.locations
        groups = {
            "Checks": [_check_item(check) for check in self._checks]
            or [Item(Content.styled("Checking…", MUTED), "Each link from OpenCode to the judge.")]
        }
        try:
            settings = load_settings(locations.config)
        except JevtuiError as error:
            groups["Config"] = [Item(marks.sign("deny") + " It is broken", str(error))]
        else:
            groups["On offer"] = [_offer_item(o) for check in self._checks for o in check.offers]
            groups["Projects"] = list(self._trusted(settings))
            groups["OpenCode's models"] = self._model_items(settings)
            has_judge = await self._has_judge()
            for title, switches in SWITCHES.items():
                groups[title] = [self._switch_item(each, settings, has_judge) for each in switches]
            groups["Rules"] = list(self._rules(settings)) or [
                Item(Content.styled(_NO_RULES, MUTED), "Tuning also suggests rules.")
            ]
        saved = await saved_rules(self.shared.database, self.shared.project)
        groups["Always allowed in OpenCode"] = list(map(_saved_rule_item, saved))
        items: list[Item] = []
        for title, group in groups.items():
            search = self.search.lower()
            if found := [each for each in group if search in f"{each.line} {each.detail}".lower()]:
                items += [Item(Content("")), Item(marks.heading(title)), *found]
        self._list.show(items[1:], "Nothing matches.")

    @work(exclusive=True, group="checks")
    async def action_check(self) -> None:
        self._checks = []
        self.reload()
        self._checks = await asyncio.to_thread(
            lambda: list(checkup.check_everything(self.shared.locations, self.shared.directory))
        )
        self.reload()

    def action_try_command(self) -> None:
        self._field.focus()

    def on_descendant_focus(self) -> None:
        if self._list.has_focus:
            self.remove_class("-trying")
            self.on_rows_moved()

    def on_rows_moved(self) -> None:
        if not self.has_class("-trying"):
            item = self._list.selected or Item(Content(""))
            hint = marks.key_hint("enter", item.verb) if item.verb else Content("")
            self._side.border_title = "About"
            self._detail.show(Content("\n").join(filter(None, [marks.plain(item.detail), hint])))

    @work(exclusive=True, group="dialog")
    async def on_rows_chosen(self) -> None:
        if not (item := self._list.selected) or not item.edit:
            return
        with self.complaining():
            if not (edit := await self._agreed_edit(item)):
                return
            await asyncio.to_thread(edit_config, self.shared.locations, edit)
            self.reload()
            if item.verb in (_USE, _CHOOSE):
                self.action_check()

    async def _agreed_edit(self, item: Item) -> Edit | None:
        if callable(item.edit):
            return await item.edit()
        dialog = TextDialog(item.verb.capitalize(), marks.plain(item.detail), item.verb)
        is_agreed = await self.app.push_screen_wait(dialog) if item.is_confirmed else True
        return item.edit if is_agreed else None

    async def _has_judge(self) -> bool:
        with suppress(JevtuiError):
            return bool((await self.shared.call("engine.status"))["judge"])
        return False

    @work(exclusive=True, group="trial")
    async def _explain(self, command: str) -> None:
        request = ApprovalRequest(
            action="shell", resources=[command], workspace=str(self.shared.directory)
        )
        with self.complaining():
            found = Explanation.model_validate(await self.shared.call("approval.explain", request))
            self.add_class("-trying")
            self._side.border_title = "What would happen"
            self._detail.show(_explained(found))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._field and event.value.strip():
            self._explain(event.value)

    def _switch_item(self, switch: Switch, settings: Settings, has_judge: bool) -> Item:
        is_set, needs = (
            is_on(switch.key, settings),
            needs_of(switch.key, settings, has_judge=has_judge),
        )
        about = [f"{switch.label}. {switch.meaning}", *(f"It needs {each}." for each in needs)]
        detail = f"{' '.join(about)}\n{switch.key}"
        toggle = SetValues(values={switch.key: str(not is_set).lower()})
        if not is_set:
            state = ("○ off ", MUTED)
        else:
            state = ("◌ on  ", "$text-warning") if needs else ("● on  ", "$text-success")
        item = Item(
            Content.assemble(state, switch.label),
            detail,
            "switch off" if is_set else "switch on",
            toggle,
            is_confirmed=is_set and switch.is_guard,
            aside=switch.meaning,
            need=f"needs {needs[0]}" if is_set and needs else "",
        )
        if MODELS in needs and not is_set:
            return item._replace(verb=_CHOOSE, edit=partial(choose_candidates, self.app, []))
        return item

    def _model_items(self, settings: Settings) -> list[Item]:
        judge, candidates = settings.fallback_model, settings.auto.candidates
        return [
            Item(
                Content("Chat judge    ") + marks.line(judge or "choose…", MUTED),
                "A chat model judges when Jev fails, or alone. It needs no key of its own.",
                _CHOOSE,
                partial(choose_judge, self.app, judge),
            ),
            Item(
                Content("Auto's models ") + marks.line(", ".join(candidates) or "choose…", MUTED),
                "\n".join(["The models that Auto chooses among.", *candidates]),
                _CHOOSE,
                partial(choose_candidates, self.app, candidates),
            ),
        ]

    def _trusted(self, settings: Settings) -> Iterator[Item]:
        locations, here = self.shared.locations, project_of(str(self.shared.directory))
        folders = {folder: True for folder, each in settings.projects.items() if each.trusted}
        if not settings.for_project(here).trusted:
            folders = {here: False} | folders
        for folder, is_trusted in folders.items():
            name = locations.abbreviate(folder)
            state = ("● trusted   ", "$text-success") if is_trusted else ("○ untrusted ", MUTED)
            yield Item(
                Content.assemble(state, marks.line(name)),
                f"While {name} is trusted, its tests, builds and local git run unasked.",
                "stop trusting" if is_trusted else "trust it",
                SetTrust(project=real_path(folder), trusted=not is_trusted),
            )

    def _rules(self, settings: Settings) -> Iterator[Item]:
        tables = {None: settings.approvals} | {
            folder: each.approvals for folder, each in settings.projects.items()
        }
        for folder, approvals in tables.items():
            for rule in approvals.permissions:
                yield self._rule_item(rule, folder)

    def _rule_item(self, rule: Rule, folder: str | None) -> Item:
        locations = self.shared.locations
        colour = marks.EFFECTS.get(rule.effect, ("", "$text-primary"))[1]
        line = Content.assemble(
            (f"{rule.effect:<5} ", colour),
            marks.line(rule.action, MUTED),
            " ",
            marks.line(rule.resource),
        )
        where = locations.abbreviate(folder) if folder else "every project"
        detail = "\n".join(
            filter(
                None, [f"{rule.effect} {rule.action} {rule.resource}", f"In {where}.", rule.context]
            )
        )
        written = rule.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return Item(line, detail, "remove", RemoveRule(project=folder, rule=written))


def _line(item: Item, width: int) -> Content:
    line = item.line.truncate(30, pad=True) if item.aside else item.line
    if item.need:
        return line + Content.styled(item.need, "$text-warning")
    return line + Content.styled(item.aside, MUTED) if width >= _ROOM_FOR_ASIDES else item.line


def _saved_rule_item(rule: SavedRule) -> Item:
    detail = (
        f'allow {rule.action} {rule.resource}\nYou answered "always" at OpenCode\'s prompt in this '
        "project. What is dangerous is still held, and your deny rules stand."
    )
    return Item(rule_line(AllowRule(action=rule.action, resource=rule.resource)), detail)


def _check_item(check: Check) -> Item:
    line = _CHECK_SIGNS[check.state] + f" {check.link:<9}" + marks.line(check.text, MUTED)
    return Item(line, "\n".join(filter(None, [f"{check.link}: {check.text}", check.mend])))


def _offer_item(offer: Offer) -> Item:
    line = Content.styled("○ off ", MUTED) + marks.line(offer.label)
    return Item(line, f"{offer.ground}.\n{offer.terms}", _USE, offer.edit)


def _explained(found: Explanation) -> Content:
    lines = [
        marks.sign(found.effect)
        + Content.styled(f" {_WOULD[found.effect]} {decider_word(found.by)}", "bold"),
        marks.plain(found.reason),
    ]
    if found.loses:
        lines.append(marks.plain(f"Would lose: {found.loses}"))
    for part in found.parts[:20]:
        indent = Content("  " * part.depth)
        lines.append(Content("\n") + indent + marks.line(part.text, "bold"))
        lines += [
            indent
            + Content.styled(
                f"  {weight_word(weight)}: ",
                _WEIGHT_COLOURS.get(weight, "$text-error"),
            )
            + marks.line(why)
            for weight, why in part.effects
        ]
    return Content("\n").join(lines)
