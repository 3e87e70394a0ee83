"""Setup: doctor's checks, switches, trusted projects, rules, and a field to try a command."""

import asyncio
import os
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import ClassVar, NamedTuple

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from jevtui.client import checkup
from jevtui.errors import JevtuiError
from jevtui.judge.providers import PROVIDERS
from jevtui.processes import require_person
from jevtui.protocol.messages import ApprovalRequest, Explanation
from jevtui.settings import editing
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Rule, Settings
from jevtui.ui import marks
from jevtui.ui.context import Context
from jevtui.ui.marks import MUTED
from jevtui.ui.views.view import View
from jevtui.ui.widgets.dialogs import TextDialog
from jevtui.ui.widgets.rows import Rows

_CHECK_SIGNS = {
    "ok": marks.sign("allow"),
    "note": Content.styled("!", "bold $text-warning"),
    "fault": marks.sign("deny"),
}
_WEIGHT_COLOURS = {
    "safe": "$text-success",
    "if trusted": "$text-primary",
    "uncertain": "$text-warning",
    "gated": "$text-accent",
}


class Switch(NamedTuple):
    key: str
    label: str
    meaning: str
    # Switching a guard off is confirmed first.
    is_guard: bool = False


SWITCHES = (
    Switch("approvals.enabled", "Approvals", "Without it, OpenCode's rules alone decide.", True),
    Switch(
        "approvals.gates.secrets", "Secret gate", "Holds secret files, variables and values.", True
    ),
    Switch(
        "approvals.readonlyAllow", "Read-only commands run", "They run with no prompt and no judge."
    ),
    Switch("approvals.stats", "Record verdicts", "Stats and Tuning need this."),
    Switch("cache", "Cache the judge's answers", "The same request is then judged only once."),
)


class Item(NamedTuple):
    line: Content
    # Empty for a heading.
    detail: str = ""
    verb: str = ""
    change: Callable[[], object] | None = None
    is_confirmed: bool = True


class SetupView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "try_command", "try a command"),
        Binding("R", "check", "run the checks again", show=False),
    ]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._checks: list[checkup.Check] = []
        self._list: Rows[Item] = Rows(
            lambda item, _: item.line, lambda item: item.detail or None, id="list"
        )
        self._field = Input(placeholder="Try a command; nothing is run", compact=True, id="trial")
        self._detail = Static()

    @property
    def main(self) -> Widget:
        return self._list

    def body(self) -> ComposeResult:
        side = Vertical(
            self._field, VerticalScroll(self._detail, can_focus=False), classes="detail"
        )
        yield Container(self._list, side, classes="split")

    def on_mount(self) -> None:
        self.action_check()

    def settings_changed(self) -> None:
        self.reload()

    async def load(self) -> None:
        locations = self.shared.locations
        self.caption.update(marks.line(locations.abbreviate(locations.config), MUTED))
        groups = {
            "Checks": [_check_item(check) for check in self._checks]
            or [Item(Content.styled("Checking…", MUTED))]
        }
        try:
            settings = load_settings(locations.config)
        except JevtuiError as error:
            groups["Config"] = [Item(marks.sign("deny") + " It is broken", str(error))]
        else:
            groups["Switches"] = [*self._switches(settings), *self._judges(settings)]
            groups["Trusted projects"] = list(self._trusted(settings)) or [
                _none("Press t in Live to trust one.")
            ]
            groups["Rules"] = list(self._rules(settings)) or [
                _none("Press A on a card to add one.")
            ]
        items: list[Item] = []
        for title, group in groups.items():
            if found := [item for item in group if self.search.lower() in item.line.plain.lower()]:
                items += [Item(Content(""))] * bool(items) + [
                    Item(Content.styled(title, "bold $text-primary")),
                    *found,
                ]
        self._list.show(items, "Nothing matches.")

    @work(exclusive=True, group="checks")
    async def action_check(self) -> None:
        self._checks = []
        self.reload()
        self._checks = await asyncio.to_thread(
            lambda: list(checkup.check_everything(self.shared.locations))
        )
        self.reload()

    def action_try_command(self) -> None:
        self._field.focus()

    def on_rows_moved(self) -> None:
        if (item := self._list.selected) and not self._field.has_focus:
            hint = (
                Content("\n\n") + marks.key_hints(("enter", item.verb))
                if item.verb
                else Content("")
            )
            self._detail.update(marks.plain(item.detail) + hint)

    @work(exclusive=True, group="dialog")
    async def on_rows_chosen(self) -> None:
        if not (item := self._list.selected) or not item.change:
            return
        dialog = TextDialog(item.verb.capitalize(), marks.plain(item.detail), item.verb)
        is_agreed = await self.app.push_screen_wait(dialog) if item.is_confirmed else True
        if is_agreed:
            with self.complaining():
                require_person(os.getpid())
                item.change()
            self.reload()

    @work(exclusive=True, group="trial")
    async def _explain(self, command: str) -> None:
        request = ApprovalRequest(
            action="shell", resources=[command], workspace=str(self.shared.directory)
        )
        with self.complaining():
            found = Explanation.model_validate(await self.shared.call("approval.explain", request))
            self._detail.update(_explained(found))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._field and event.value.strip():
            self._explain(event.value)

    def _switches(self, settings: Settings) -> Iterator[Item]:
        values = settings.model_dump(by_alias=True)
        for switch in SWITCHES:
            is_on = reduce(dict.__getitem__, switch.key.split("."), values)
            state = (
                Content.styled("● on  ", "$text-success")
                if is_on
                else Content.styled("○ off ", MUTED)
            )
            change = partial(
                editing.set_value, self.shared.locations.config, switch.key, str(not is_on).lower()
            )
            detail = f"{switch.label}. {switch.meaning}\n{switch.key}"
            yield Item(
                state + switch.label,
                detail,
                "switch off" if is_on else "switch on",
                change,
                bool(is_on) and switch.is_guard,
            )

    def _judges(self, settings: Settings) -> Iterator[Item]:
        """A key that also serves chat switches nothing on by itself, so it is offered here."""
        for name, provider in PROVIDERS.items():
            if (
                not settings.provider
                and name != "typesafe"
                and os.environ.get(provider.key_variable)
            ):
                detail = (
                    f"{provider.key_variable} is set. With {name} as the judge, requests that "
                    "jevtui cannot settle are scrubbed and sent there, and billed to that key."
                )
                change = partial(editing.set_value, self.shared.locations.config, "provider", name)
                yield Item(
                    Content.styled("○ off ", MUTED) + f"Judge with {name}",
                    detail,
                    "switch on",
                    change,
                )

    def _trusted(self, settings: Settings) -> Iterator[Item]:
        locations = self.shared.locations
        for folder, project in settings.projects.items():
            if project.trusted:
                name = locations.abbreviate(folder)
                change = partial(editing.set_trust, locations.config, folder, trusted=False)
                yield Item(
                    marks.line(name),
                    f"{name} is trusted: its tests, builds and local git run unasked.",
                    "stop trusting",
                    change,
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
        return Item(
            line, detail, "remove", partial(editing.remove_rule, locations.config, folder, rule)
        )


def _none(advice: str) -> Item:
    return Item(Content.styled(f"None. {advice}", MUTED))


def _check_item(check: checkup.Check) -> Item:
    line = _CHECK_SIGNS[check.state] + f" {check.link:<9}" + marks.line(check.text, MUTED)
    return Item(line, "\n\n".join(filter(None, [f"{check.link}: {check.text}", check.mend])))


def _explained(found: Explanation) -> Content:
    lines = [
        marks.sign(found.effect) + Content.styled(f" {found.effect} by {found.by}", "bold"),
        marks.plain(found.reason),
    ]
    lines += [marks.plain(f"Would lose: {found.loses}")] * bool(found.loses)
    for part in found.parts[:20]:
        indent = Content("  " * part.depth)
        lines.append(Content("\n") + indent + marks.line(part.text, "bold"))
        lines += [
            indent
            + Content.styled(f"  {weight}: ", _WEIGHT_COLOURS.get(weight, "$text-error"))
            + marks.line(why)
            for weight, why in part.effects
        ]
    return Content("\n").join(lines)
