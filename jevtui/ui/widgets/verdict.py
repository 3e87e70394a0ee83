"""A verdict as one line, and in full."""

import time
from collections.abc import Iterable
from datetime import datetime

from textual.content import Content

from jevtui.features.row import Detail, Item
from jevtui.features.wording import row_of
from jevtui.locations import Locations
from jevtui.protocol.messages import Verdict
from jevtui.text import ago, elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.charts import meter

QUESTION_NAMES = {"serves_task": "on task"}
MOST_ITEMS = 200
_LONGEST_LABEL = 14
_FALLBACK = "A chat model, as the fallback. These are not Jev's scores."
_STATE_SIGNS = {"timed out": "late", "granted": "granted"}

Fact = tuple[str, Content]


def request_line(action: str, subject: str) -> Content:
    label = Content("") if action == "shell" else marks.line(action, MUTED) + " "
    return label + marks.line(subject)


def sign_of(verdict: Verdict) -> Content:
    row = row_of(verdict)
    if row.is_approval or verdict.effect == "deny":
        return marks.sign(_STATE_SIGNS.get(row.outcome, verdict.effect))
    if row.is_trouble:
        return marks.WARNING
    return marks.SWITCH if row.is_switch else Content.styled("·", MUTED)


def summary(verdict: Verdict, *, names_feature: bool = True) -> Content:
    """Its sign, and what it is about."""
    row = row_of(verdict)
    if row.is_approval:
        return sign_of(verdict) + " " + request_line(verdict.action, row.gist)
    words = [marks.line(row.outcome, "bold" if row.is_trouble else ""), marks.line(row.gist)]
    if names_feature:
        words.insert(0, marks.line(verdict.feature, MUTED))
    return Content(" ").join([sign_of(verdict), *words])


def clock_or_age(milliseconds: int) -> str:
    is_recent = time.time() - milliseconds / 1000 < 86_400
    return _clock(milliseconds, "%H:%M") if is_recent else ago(milliseconds)


def score_facts(verdict: Verdict) -> list[Fact]:
    facts: list[Fact] = []
    for question, score in verdict.judgment.scores.items() if verdict.judgment else ():
        glyph, colour = marks.EFFECTS["allow" if score.passes else "deny"]
        line = Content.assemble(
            marks.plain(f"{QUESTION_NAMES.get(question, question):<11}"),
            meter(score.value, 10, colour),
            f" {score.value:.2f} ",
            (f"{'≤' if score.is_ceiling else '≥'}{score.bar:.2f} ", MUTED),
            (glyph, colour),
        )
        facts.append(("" if facts else "Judge", line))
    if row_of(verdict).is_scored_by_chat_model:
        facts.append(("" if facts else "Judge", Content.styled(_FALLBACK, "$text-warning")))
    return facts


def fact_lines(facts: Iterable[Fact], width: int) -> Content:
    """Labelled facts, wrapped beside their labels. Empty ones are left out."""
    shown = [(elide(label, _LONGEST_LABEL), content) for label, content in facts if content]
    indent = max([5, *(len(label) for label, _ in shown)]) + 1
    return Content("\n").join(
        marks.plain(f"{'' if number else label:<{indent}}", MUTED) + row
        for label, content in shown
        for number, row in enumerate(content.wrap(max(width - indent, 12)))
    )


def verdict_in_full(verdict: Verdict, locations: Locations, width: int) -> Content:
    row = row_of(verdict)
    facts = [
        ("Was", sign_of(verdict) + " " + marks.line(row.outcome_in_full)),
        ("Why", marks.plain(verdict.reason)),
        ("Note", marks.plain(verdict.note)),
        ("In", marks.plain(locations.abbreviate(verdict.project))),
        ("When", Content(_clock(verdict.time, "%b %d, %H:%M:%S"))),
        *score_facts(verdict),
        ("Model", marks.plain(verdict.judgment.model if verdict.judgment else "")),
    ]
    blocks = [
        marks.plain(row.gist if row.is_approval else verdict.subject, "bold"),
        fact_lines(facts, width),
        fact_lines(map(_detail, row.details), width),
        _items(row.items, width),
    ]
    return Content("\n\n").join(filter(None, blocks))


def _clock(milliseconds: int, form: str) -> str:
    return datetime.fromtimestamp(milliseconds / 1000).strftime(form)


def _detail(detail: Detail) -> Fact:
    if isinstance(detail.value, float):
        return detail.label, meter(detail.value, 10, "$primary") + f" {detail.value:.2f}"
    return detail.label, marks.plain(detail.value)


def _items(items: list[Item], width: int) -> Content:
    indent = max((len(item.fate) for item in items), default=0) + 1
    lines = []
    for item in items[:MOST_ITEMS]:
        fate = (item.fate.ljust(indent), "$text-success" if item.is_unchanged else "$text-warning")
        request = request_line(item.action, item.subject)
        lines.append(Content.assemble(fate, request).truncate(width, ellipsis=True))
        why = marks.line(item.why, MUTED)
        lines += [Content(" " * indent) + line for line in why.wrap(max(width - indent, 12))]
    if len(items) > MOST_ITEMS:
        more = f"and {len(items) - MOST_ITEMS:,} more: see `jevtui log --json`"
        lines.append(Content.styled(more, MUTED))
    return Content("\n").join(lines)
