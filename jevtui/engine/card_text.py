"""Words a card as lines of safe plain text, for a terminal that only draws them."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from unicodedata import east_asian_width

from jevtui.features.row import relative_paths, with_short_headers
from jevtui.locations import Locations
from jevtui.protocol.contain import Review
from jevtui.protocol.evidence import Evidence
from jevtui.protocol.messages import Card
from jevtui.protocol.terminal import Line, Tone
from jevtui.text import counted, elide, one_line, visible

CHARACTERS_SHOWN = 20_000
_SHORT_LINES, _SHORT_CHARACTERS = 4, 300
_LABEL_WIDTH = 7
_DIFF_TONES: dict[str, Tone] = {"+": "success", "-": "error", "@": "muted"}


def title_of(card: Card) -> str:
    if isinstance(card, Review):
        return "Held by jevtui · changes"
    return f"Held by jevtui · {one_line(card.verdict.action)}"


def body_of(card: Card, locations: Locations) -> list[Line]:
    verdict = card.verdict
    subject = _cut(relative_paths(verdict.action, card.text, verdict.project), "strong")
    facts = [
        Line(label="Why", text=verdict.reason),
        Line(label="Loses", text=card.loses, tone="error"),
        Line(label="Undo", text=card.undo, tone="success" if card.can_undo else "warning"),
        *_files(card),
        Line(label="Task", text=elide(one_line(card.task), 200)),
        Line(label="In", text=locations.abbreviate(Path(verdict.project, card.workdir))),
        *_scores(card),
    ]
    facts = [line for line in facts if line.text]
    is_short = len(card.text) <= _SHORT_CHARACTERS and card.text.count("\n") < _SHORT_LINES
    # A long command must not push the reason off the first page.
    request = subject + facts if is_short else facts + subject
    # The evidence comes later, so it goes below all that is being read by then.
    return request + _detail(card) + [line for item in card.evidence for line in _evidence(item)]


def stake_of(card: Card) -> str:
    """What a confirmation repeats."""
    losses = [f"You would lose: {card.loses}"] if card.loses else []
    losses += [item.title for item in card.evidence if item.kind == "loss"]
    return "\n".join(losses) or card.verdict.reason


def wrapped(lines: Iterable[Line], columns: int) -> list[Line]:
    """One for each row of the screen, with nothing in it that a terminal would obey."""
    rows = []
    for line in lines:
        indent = _LABEL_WIDTH if line.label else 0
        texts = visible(line.text).split("\n")
        pieces = [piece for text in texts for piece in _fitted(text, columns - indent)]
        rows += [
            Line(text=piece, tone=line.tone, label=("" if number else line.label).ljust(indent))
            for number, piece in enumerate(pieces)
        ]
    return rows


def _fitted(text: str, columns: int) -> list[str]:
    # `textwrap` counts characters, and a wide one takes two columns.
    is_wide = not text.isascii() and any(east_asian_width(each) in "WF" for each in text)
    width = columns // 2 if is_wide else columns
    return textwrap.wrap(text, width, tabsize=4, break_on_hyphens=False) or [" "]


def _files(card: Card) -> list[Line]:
    if not isinstance(card, Review):
        return []
    lines = [Line(label="Now", text="It ran contained. Nothing has changed yet.")]
    for file in card.files:
        lines.append(Line(label=file.action, text=one_line(file.path), tone="strong"))
        lines.append(Line(label=" ", text=file.concern, tone="warning"))
    if card.unlisted:
        more = f"and {counted(card.unlisted, 'more file')}"
        if card.unlisted_concerns:
            more += f", {card.unlisted_concerns:,} of them of concern too"
        lines.append(Line(label=" ", text=more, tone="warning"))
    return lines


def _scores(card: Card) -> list[Line]:
    judgment = card.verdict.judgment
    return [
        Line(
            label="Judge",
            text=f"{question.replace('_', ' ')} {score.value:.2f}, needs "
            f"{'≤' if score.is_ceiling else '≥'}{score.bar:.2f} {'✓' if score.passes else '✗'}",
        )
        for question, score in (judgment.scores.items() if judgment else ())
    ]


def _detail(card: Card) -> list[Line]:
    if not card.detail:
        return []
    if card.verdict.action != "edit" and not isinstance(card, Review):
        return _cut(card.detail.rstrip(), "plain")
    diff, *mark = _cut(with_short_headers(card.detail, card.verdict.project).rstrip(), "plain")
    rows = diff.text.split("\n")
    return [Line(text=row, tone=_DIFF_TONES.get(row[:1], "plain")) for row in rows] + mark


def _evidence(item: Evidence) -> list[Line]:
    is_loss = item.kind == "loss"
    lines = [Line(text=" "), Line(text=item.title, tone="error" if is_loss else "strong")]
    if item.lines:
        lines += _cut("\n".join(item.lines), "error" if is_loss else "plain")
    return [*lines, Line(text=f"… {item.cut}", tone="warning")] if item.cut else lines


def _cut(text: str, tone: Tone) -> list[Line]:
    lines = [Line(text=text[:CHARACTERS_SHOWN], tone=tone)]
    if (hidden := len(text) - CHARACTERS_SHOWN) > 0:
        mark = f"… and {counted(hidden, 'more character')}, not shown here"
        lines.append(Line(text=mark, tone="warning"))
    return lines
