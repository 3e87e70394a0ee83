"""The statistics as titled lists of counts, which the dashboard charts and the CLI prints."""

from collections.abc import Mapping
from typing import NamedTuple

from jevtui.ledger.statistics import Statistics, Tally
from jevtui.protocol.words import EFFECT_WORDS
from jevtui.text import compact, counted

TOP_SLICES = 20
COMMANDS = "Commands and tools"
# The colour of an outcome, by its first word.
_OUTCOME_EFFECTS = {
    "ran": "allow",
    "approved": "allow",
    "granted": "allow",
    "waiting": "ask",
    "denied": "deny",
}


class Count(NamedTuple):
    label: str
    # By effect where the parts have one, and else under "".
    parts: Mapping[str, int]
    note: str = ""

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def headlines(total: Tally) -> list[tuple[str, str]]:
    share = (
        f" ({total.effects['allow'] / total.requests:.0%} ran unasked)" if total.requests else ""
    )
    lines = [
        ("Requests", f"{total.requests:,}{share}"),
        ("Prompts", f"{total.effects['ask']:,} asked, {total.effects['hold']:,} held"),
        (
            "Prompts saved",
            f"{total.prompts_saved:,}, against approving every command and edit by hand",
        ),
    ]
    if total.marked_wrong:
        lines += [("Marked wrong", f"{total.marked_wrong:,}")]
    if total.local_verdicts:
        lines += [("jevtui's wait", f"{total.local_ms / total.local_verdicts:.1f} ms on average")]
    if total.judge_calls or total.cache_hits:
        lines += [
            ("Judge calls", f"{total.judge_calls:,}, and {total.cache_hits:,} from cache"),
            ("Judge's wait", f"{total.judge_ms / max(total.judge_calls, 1):,.0f} ms on average"),
            ("Judge's tokens", f"{total.input_tokens:,}"),
            ("Judge's cost", f"${total.dollars:.4f} at list price"),
        ]
    if total.fallback_verdicts:
        lines += [("Fallback", f"{total.fallback_verdicts:,} judged by a chat model")]
    for outcome, noun in (("approve", "approvals"), ("refuse", "refusals")):
        if (bar := total.floor(outcome)) is not None:
            lines += [(f"{outcome.capitalize()} bar", f"{bar:.2f} keeps 95% of {noun}")]
    return lines


def feature_headlines(statistics: Statistics) -> list[tuple[str, str]]:
    lines = []
    for name, tally in statistics.features.items():
        if tally.saved_usd:
            verb = "saved" if tally.saved_usd > 0 else "added"
            lines += [(f"{name.capitalize()} {verb}", f"${abs(tally.saved_usd):,.2f}, an estimate")]
        if tally.tokens_cut > 0:
            lines += [("Context pruned", f"{compact(tally.tokens_cut)} tokens")]
        if tally.stopped:
            verb = "withheld" if name == "screen" else "stopped"
            lines += [(name.capitalize(), f"{tally.stopped:,} {verb}")]
    return lines


def feature_sections(statistics: Statistics) -> dict[str, list[Count]]:
    """The outcomes of each feature other than approvals."""
    return {name.capitalize(): _ranked(each.outcomes) for name, each in statistics.features.items()}


def sections(statistics: Statistics, search: str = "") -> dict[str, list[Count]]:
    total = statistics.total
    slices = [item for item in statistics.slices.items() if search.lower() in item[0].lower()]
    found = {
        "Outcomes": [
            Count(label, {_OUTCOME_EFFECTS.get(label.split()[0], "late"): count})
            for label, count in _largest_first(total.outcomes)
        ],
        "Reasons": _ranked(total.reasons),
        "Judge failures": [Count(cause, effects) for cause, effects in total.failures.items()],
        COMMANDS: [Count(name, t.effects, _slice_note(t)) for name, t in slices[:TOP_SLICES]],
        "Projects": _ranked(statistics.projects) if len(statistics.projects) > 1 else [],
    }
    return {
        title: counts
        for title, counts in found.items()
        if counts and (not search or title == COMMANDS)
    }


def _largest_first(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:TOP_SLICES]


def _ranked(counts: Mapping[str, int]) -> list[Count]:
    return [
        Count(label.replace(": serves_task", ": on task"), {"": count})
        for label, count in _largest_first(counts)
    ]


def _slice_note(tally: Tally) -> str:
    counts = {**tally.effects, "deny": tally.denied}
    notes = [f"{counts[e]:,} {word}" for e, word in EFFECT_WORDS.items() if counts.get(e)]
    if tally.gated:
        notes.append(f"{tally.gated:,} dangerous or secret")
    notes += [
        counted(sum(each.values()), f"{cause} fault") for cause, each in tally.failures.items()
    ]
    if tally.judge_calls:
        notes.append(f"judged in {tally.judge_ms / tally.judge_calls:,.0f} ms")
    if floors := _floors(tally):
        notes.append(f"95% kept by {floors}")
    return ", ".join(notes)


def _floors(tally: Tally) -> str:
    floors = {outcome: tally.floor(outcome) for outcome in ("approve", "refuse")}
    return ", ".join(f"{name} {bar:.2f}" for name, bar in floors.items() if bar is not None)
