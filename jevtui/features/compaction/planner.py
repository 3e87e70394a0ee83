"""Fits a history's tool output to a budget. Pure, and linear but for one sort."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import Call, Entry
from jevtui.features.compaction.staleness import Stale, find_stale
from jevtui.features.compaction.worth import Appraiser, Bid

# With less room than this, no line is worth the search.
_CRUMBS = 40
_TYPICAL_STUB = 40


class Opinion(NamedTuple):
    """The judge's, on one result."""

    # Multiplies the worth of each of its lines.
    factor: float = 1
    # So many characters at its start are offered as one piece.
    favoured: int = 0
    why: str = ""


_NO_OPINION = Opinion()


class Planned(NamedTuple):
    call: Call
    text: str
    why: str

    @property
    def is_cut(self) -> bool:
        return self.text != self.call.text


def plan(
    history: Sequence[Entry], budget: int, opinions: Mapping[int, Opinion] | None = None
) -> list[Planned]:
    """What becomes of each call's result. `opinions` are by the call's place among the calls.

    `budget` is in characters, for the results that are not pinned. It is exceeded only if their
    stubs alone exceed it.
    """
    opinions = opinions or {}
    calls = [entry for entry in history if isinstance(entry, Call)]
    free = [place for place, call in enumerate(calls) if not call.pinned]
    if sum(len(calls[place].text) for place in free) <= budget:
        return [Planned(call, call.text, "pinned" if call.pinned else "fits") for call in calls]
    stale = find_stale(calls)
    excerpts = {
        place: Excerpt(calls[place], stale[place].value if place in stale else "")
        for place in reversed(free)
    }
    room = budget - sum(excerpt.cost for excerpt in excerpts.values())
    current = {place: each for place, each in excerpts.items() if place not in stale}
    if sum(len(each.call.text) - each.cost for each in current.values()) <= room:
        for excerpt in current.values():
            excerpt.keep_whole(room)
    else:
        _fill(history, current, opinions, room)
    return [
        _outcome(excerpts[place], stale.get(place), opinions.get(place, _NO_OPINION))
        if place in excerpts
        else Planned(call, call.text, "pinned")
        for place, call in enumerate(calls)
    ]


def _fill(
    history: Sequence[Entry],
    excerpts: Mapping[int, Excerpt],
    opinions: Mapping[int, Opinion],
    room: int,
) -> None:
    """Spend `room` on the text that is worth most for its length. Excerpts are newest first."""
    appraiser = Appraiser(history)
    bids: list[Bid] = []
    for place, excerpt in excerpts.items():
        opinion = opinions.get(place, _NO_OPINION)
        own = appraiser.bids(place, excerpt, opinion.factor)
        if own and (favoured := bisect_left(excerpt.offsets, opinion.favoured)):
            # Ranked with the best that the result would offer if the judge were indifferent.
            best = max(own)[0] / min(1, opinion.factor)
            bids.append((best, place, 0, min(favoured, len(excerpt.lines))))
        bids += own
    bids.sort(key=itemgetter(0), reverse=True)
    for _, place, start, end in bids:
        if room < _CRUMBS:
            break
        room -= excerpts[place].keep_lines(start, end, room)
    for excerpt in excerpts.values():
        for number in excerpt.long_lines:
            if room >= _CRUMBS:
                room -= excerpt.keep_more_of(number, room)


def _outcome(excerpt: Excerpt, stale: Stale | None, opinion: Opinion) -> Planned:
    text = excerpt.render()
    if text == excerpt.call.text:
        why = "kept whole"
    elif stale:
        why = f"stale: {stale.value}"
    elif "\n" in text:
        why = f"cut to its {len(text):,} most useful characters"
    else:
        why = "ranked too low"
    return Planned(excerpt.call, text, "; ".join(filter(None, (why, opinion.why))))


def cut_to_share(history: Sequence[Entry], share: float, recent: int) -> list[str]:
    """Each result, with all of them together held to a share of their size, stubs included.

    The budget outranks the pins: results among the `recent` newest entries stay whole if they fit.
    """
    history = list(history)
    calls = {place: entry for place, entry in enumerate(history) if isinstance(entry, Call)}
    budget = int(share * sum(len(call.text) for call in calls.values()))
    least = {place: min(len(call.text), _TYPICAL_STUB) for place, call in calls.items()}
    spare, pinned = budget - sum(least.values()), 0
    for place in reversed(range(max(0, len(history) - recent), len(history))):
        # Up to a quarter of the room, or one long result would push out all the others.
        if (call := calls.get(place)) and pinned + len(call.text) <= spare // 4:
            pinned += len(call.text)
            history[place] = call._replace(pinned=True)
    texts = [each.text for each in plan(history, budget - pinned)]
    # Where not even the stubs fit, the oldest shrink to a bare mark, and then to nothing.
    excess = sum(map(len, texts)) - budget
    for mark in ("…", ""):
        for place, text in enumerate(texts):
            if excess > 0 and len(mark) < len(text):
                excess -= len(text) - len(mark)
                texts[place] = mark
    return texts
