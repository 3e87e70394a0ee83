"""Gathers a card's evidence, scrubs it and keeps it to a size that a card can carry."""

from collections.abc import Iterator
from itertools import accumulate

from jevtui.features.approvals.card_details.new_packages import install_evidence
from jevtui.features.approvals.card_details.pushed_commits import push_evidence
from jevtui.features.approvals.card_details.scripts import code_evidence
from jevtui.features.approvals.facts import Facts
from jevtui.protocol.evidence import Evidence
from jevtui.secrets.values import may_hide_code, scrub_data
from jevtui.text import counted, elide

MAX_EVIDENCE_ITEMS = 30
# For all the items of one card.
MAX_EVIDENCE_CHARACTERS = 100_000
_LONGEST_TITLE = 300


def gather_evidence(facts: Facts) -> tuple[Evidence, ...]:
    """It waits for git and the disk, so call it in a thread."""
    found = sorted(dict.fromkeys(_found(facts)), key=lambda item: item.kind != "loss")
    shown, room = [], MAX_EVIDENCE_CHARACTERS
    for item in found[:MAX_EVIDENCE_ITEMS]:
        shown.append(_fitted(item, room))
        room -= sum(len(line) + 1 for line in shown[-1].lines)
    if rest := found[MAX_EVIDENCE_ITEMS:]:
        shown.append(Evidence(kind=rest[0].kind, title=f"{len(rest):,} more are not shown"))
    return tuple(shown)


def _found(facts: Facts) -> Iterator[Evidence]:
    yield from push_evidence(facts)
    yield from install_evidence(facts)
    yield from code_evidence(facts)


def _fitted(item: Evidence, room: int) -> Evidence:
    """Scrubbed before it is cut, since part of a secret may not look like one."""
    title, text = _printable(item.title), _printable("\n".join(item.lines))
    if item.kind == "code" and may_hide_code(text):
        title += "; a redacted value may hide code"
    lines = scrub_data(text).split("\n") if item.lines else []
    fitting = sum(size <= room for size in accumulate(len(line) + 1 for line in lines))
    left_out = counted(len(lines) - fitting, "more line") if fitting < len(lines) else ""
    return Evidence(
        kind=item.kind,
        title=elide(scrub_data(title), _LONGEST_TITLE),
        lines=tuple(lines[:fitting]),
        cut=", and ".join(filter(None, [left_out, item.cut])),
    )


def _printable(text: str) -> str:
    """Names and subjects that are not UTF-8 cannot be sent as JSON."""
    return text.encode(errors="replace").decode()
