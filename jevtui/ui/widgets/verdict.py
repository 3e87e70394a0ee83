"""A verdict as one line, and in full."""

import json
import time
from collections.abc import Iterable
from datetime import datetime

from pydantic import JsonValue
from textual.content import Content

from jevtui.ledger import wording
from jevtui.locations import Locations
from jevtui.protocol.messages import Verdict
from jevtui.text import ago, compact, elide
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.charts import meter

QUESTION_NAMES = {"serves_task": "on task"}
MOST_ITEMS = 200
_LONGEST_LABEL = 14
_SHARES = ("junk", "injection", "secret", "confidence")
_FALLBACK = "A chat model, as the fallback. These are not Jev's scores."

Fact = tuple[str, Content]


def request_line(action: str, subject: str) -> Content:
    label = Content("") if action == "shell" else marks.line(action, MUTED) + " "
    return label + marks.line(subject)


def sign_of(verdict: Verdict) -> Content:
    if wording.is_approval(verdict) or verdict.effect == "deny":
        return marks.sign(verdict.effect)
    if wording.is_trouble(verdict):
        return marks.WARNING
    return marks.SWITCH if verdict.outcome == "switched" else Content.styled("·", MUTED)


def summary(verdict: Verdict) -> Content:
    """Its sign, who gave it, and what it is about."""
    if wording.is_approval(verdict):
        who = wording.decider(verdict)
        what = request_line(verdict.action, verdict.subject)
    else:
        who, style = verdict.feature, "bold" if wording.is_trouble(verdict) else ""
        what = marks.line(wording.outcome(verdict), style) + " " + marks.line(wording.gist(verdict))
    name = marks.plain(f" {who:<5} ", MUTED)
    return Content.assemble(sign_of(verdict), name, ("wrong " * verdict.wrong, marks.BAD), what)


def verdict_line(verdict: Verdict) -> Content:
    is_recent = time.time() - verdict.time / 1000 < 86_400
    when = _clock(verdict, "%H:%M") if is_recent else ago(verdict.time)
    return Content.styled(f"{when:>5} ", MUTED) + summary(verdict)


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
    if wording.is_fallback(verdict):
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
    facts = [
        ("Was", sign_of(verdict) + " " + marks.line(_what_it_was(verdict))),
        ("Why", marks.plain(verdict.reason)),
        ("Note", marks.plain(verdict.note)),
        ("In", marks.plain(locations.abbreviate(verdict.project))),
        ("When", Content(_clock(verdict, "%b %d, %H:%M:%S"))),
        *score_facts(verdict),
        ("Model", marks.plain(verdict.judgment.model if verdict.judgment else "")),
    ]
    blocks = [
        marks.plain(verdict.subject, "bold"),
        fact_lines(facts, width),
        fact_lines(_feature_facts(verdict), width),
        _items(verdict.facts.get("items"), width) if _has_items(verdict) else Content(""),
    ]
    return Content("\n\n").join(filter(None, blocks))


def _clock(verdict: Verdict, form: str) -> str:
    return datetime.fromtimestamp(verdict.time / 1000).strftime(form)


def _what_it_was(verdict: Verdict) -> str:
    if not wording.is_approval(verdict):
        return verdict.outcome + ", and withheld from the agent" * wording.is_withheld(verdict)
    text = f"{verdict.effect} by {wording.decider(verdict)}"
    if verdict.ending:
        text += ", after an ask" if verdict.waited_as == "ask" else ", after a hold"
    if verdict.step is not None and verdict.step.label != verdict.by:
        text += f" ({verdict.step.label})"
    return text + ", marked wrong" * verdict.wrong


def _has_items(verdict: Verdict) -> bool:
    return verdict.feature == "compaction"


def _feature_facts(verdict: Verdict) -> list[Fact]:
    change = wording.tokens_change(verdict)
    said = ["tokensBefore", "tokensAfter"] * bool(change) + ["items"] * _has_items(verdict)
    others = [_fact(name, value) for name, value in verdict.facts.items() if name not in said]
    return [("Context", Content(change)), *others]


def _fact(name: str, value: JsonValue) -> Fact:
    label = name[:1].upper() + name[1:]
    if isinstance(value, int | float) and name == "savedUsd":
        return "Saved", Content(f"{'-' * (value < 0)}${abs(value):.4f}, an estimate")
    if isinstance(value, int | float) and name in _SHARES and 0 <= value <= 1:
        return label, meter(value, 10, "$primary") + f" {value:.2f}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return label, marks.plain("" if value is None else elide(text, 2000))


def _items(items: JsonValue, width: int) -> Content:
    """What compaction cut and then what it kept, each with its reason."""
    known = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    lines = []
    for item in sorted(known, key=lambda item: bool(item.get("kept")))[:MOST_ITEMS]:
        size = item.get("characters")
        fate = ("kept ", "$text-success") if item.get("kept") else ("cut  ", "$text-warning")
        request = request_line(str(item.get("tool", "")), str(item.get("subject", "")))
        lines.append(Content.assemble(fate, request).truncate(width, ellipsis=True))
        note = f"{compact(size)} characters: " if isinstance(size, int) else ""
        why = marks.line(f"{note}{item.get('why', '')}", MUTED)
        lines += [Content(" " * 5) + row for row in why.wrap(max(width - 5, 12))]
    if len(known) > MOST_ITEMS:
        more = f"and {len(known) - MOST_ITEMS:,} more: see `jevtui log --json`"
        lines.append(Content.styled(more, MUTED))
    return Content("\n").join(lines)
