"""Fits a history's tool output to a budget. Pure, and linear in the size of the history."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jevtui.features.compaction.excerpt import Excerpt
from jevtui.features.compaction.history import Call, Entry
from jevtui.features.compaction.ranking import Ranking
from jevtui.features.compaction.staleness import Stale, find_stale
from jevtui.features.compaction.words import names_in

# With less room than this, no line is worth the search.
_LEAST_ROOM = 20
_TYPICAL_STUB = 40


class Opinion(NamedTuple):
    """The judge's, on one result."""

    # Multiplies the chance that each of its lines is needed.
    factor: float = 1
    # So many characters at its start are offered as one piece.
    favoured: int = 0
    why: str = ""


_NO_OPINION = Opinion()


class Planned(NamedTuple):
    call: Call
    text: str
    why: str
    # If what the call wrote is pruned.
    new_input: dict[str, Any] | None = None

    @property
    def is_cut(self) -> bool:
        return self.text != self.call.text or self.new_input is not None

    @property
    def pruned_call(self) -> Call:
        given = self.new_input or self.call.input
        return self.call._replace(text=self.text, input=given, known_handle=self.call.handle)


def plan(
    history: Sequence[Entry], budget: int, opinions: Mapping[int, Opinion] | None = None
) -> list[Planned]:
    """What becomes of each call's result. `opinions` are by the call's place among the calls.

    `budget` is in characters, for the results that are not pinned. It is exceeded only if their
    stubs and the instructions in them alone exceed it.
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
    """Spend `room` on the lines and names that are likeliest to be needed, for their length."""
    ranking = Ranking(history, room)
    for place in ranking.likeliest_first(excerpts):
        opinion = opinions.get(place, _NO_OPINION)
        ranking.add(place, excerpts[place], opinion.factor, opinion.favoured)
    # By name: the excerpt that lists it, or None once a kept line holds it.
    shown: dict[bytes, Excerpt | None] = {}
    for place, offer in ranking.best_first():
        if room < _LEAST_ROOM:
            break
        excerpt = excerpts[place]
        if isinstance(offer, bytes):
            if offer not in shown and (cost := excerpt.list_name(offer.decode(), room)):
                room -= cost
                shown[offer] = excerpt
        elif (added := excerpt.keep_lines(offer.start, offer.stop, room)) is not None:
            room -= added
            # A whole result comes when no name is left to offer, or at the judge's wish.
            text = excerpt.text_of(offer.start, offer.stop) if len(offer) == 1 else ""
            for name in names_in(text):
                if lister := shown.get(name):
                    room += lister.unlist_name(name.decode())
                shown[name] = None
    for excerpt in excerpts.values():
        for number in excerpt.long_lines:
            if room >= _LEAST_ROOM:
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
