"""A verdict as one line, and in full."""

from collections.abc import Iterable
from datetime import datetime

from textual.content import Content

from jevtui.locations import Locations
from jevtui.protocol.messages import Judgment, Verdict
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.charts import meter

LABEL_WIDTH = 6
QUESTION_NAMES = {"serves_task": "on task"}
_ENDINGS = {"timeout": "Nobody answered.", "withdrawn": "Withdrawn."}


def decider(verdict: Verdict) -> str:
    return "you" if verdict.by == "person" else verdict.by


def request_line(action: str, subject: str) -> Content:
    label = Content("") if action == "shell" else marks.line(action, MUTED) + " "
    return label + marks.line(subject)


def verdict_line(verdict: Verdict) -> Content:
    return Content.assemble(
        (datetime.fromtimestamp(verdict.time / 1000).strftime("%H:%M "), MUTED),
        marks.sign(verdict.effect),
        (f" {decider(verdict):<6}", MUTED),
        ("wrong " * verdict.wrong, "bold $text-error"),
        request_line(verdict.action, verdict.subject),
    )


def why(verdict: Verdict) -> str:
    return verdict.note or f"{_ENDINGS.get(verdict.ending or '', '')} {verdict.reason}".strip()


def score_facts(judgment: Judgment | None) -> list[tuple[str, Content]]:
    facts: list[tuple[str, Content]] = []
    for question, score in judgment.scores.items() if judgment else ():
        glyph, colour = marks.EFFECTS["allow" if score.passes else "deny"]
        line = Content.assemble(
            f"{QUESTION_NAMES.get(question, question):<11}",
            meter(score.value, 10, colour),
            f" {score.value:.2f} ",
            (f"{'≤' if score.is_ceiling else '≥'}{score.bar:.2f} ", MUTED),
            (glyph, colour),
        )
        facts.append(("" if facts else "Judge", line))
    return facts


def fact_lines(facts: Iterable[tuple[str, Content]], width: int) -> Content:
    """Labelled facts, wrapped beside their labels. Empty ones are left out."""
    return Content("\n").join(
        Content.assemble((f"{'' if number else label:<{LABEL_WIDTH}}", MUTED), row)
        for label, content in facts
        if content
        for number, row in enumerate(content.wrap(max(width - LABEL_WIDTH, 12)))
    )


def verdict_in_full(verdict: Verdict, locations: Locations, width: int) -> Content:
    waited = f", after a{'n ask' if verdict.waited_as == 'ask' else ' hold'}" * bool(verdict.ending)
    outcome = f" {verdict.effect} by {decider(verdict)}{waited}"
    if verdict.step is not None:
        outcome += f" ({verdict.step.label})"
    facts = [
        ("Was", marks.sign(verdict.effect) + outcome),
        ("Why", marks.plain(verdict.reason)),
        ("Note", marks.plain(verdict.note)),
        ("In", marks.plain(locations.abbreviate(verdict.project))),
        ("When", Content(datetime.fromtimestamp(verdict.time / 1000).strftime("%b %d, %H:%M:%S"))),
        *score_facts(verdict.judgment),
        ("Model", marks.plain(verdict.judgment.model if verdict.judgment else "")),
    ]
    return marks.plain(verdict.subject, "bold") + "\n\n" + fact_lines(facts, width)
