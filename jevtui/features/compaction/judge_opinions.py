"""What the judge is asked. It is shown an excerpt of each result: blind, it keeps none."""

import asyncio
import sys
from collections.abc import Sequence
from heapq import nlargest

from pydantic import JsonValue

from jevtui.features.asking import Ask, ask_all
from jevtui.features.compaction.history import CHARACTERS_PER_TOKEN, Call, Entry, Said
from jevtui.features.compaction.planner import Opinion
from jevtui.features.compaction.staleness import find_stale
from jevtui.features.scrub.revealed import for_judge
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import OVERSIZED, Fault, JudgeError
from jevtui.judge.questions import Noul, Reply
from jevtui.settings.compaction import Compaction
from jevtui.text import elide

# Only the longest results are judged: that is where the tokens are.
MAX_JUDGED, SHORTEST_JUDGED = 256, 200
# In characters: what is shown of one call, its two questions, and the conversation around them.
_LEAST_SHOWN, _MOST_SHOWN, _QUESTIONS, _CONVERSATION = 400, 900, 520, 6000
_LEAST_ROOM = 2 * _LEAST_SHOWN
# How far a verdict can move a result's rank, and from where it asks for the whole result.
_MAX_FACTOR, _SURE_FACTOR = 20, 3
_DECISIONS = Noul(
    instructions="Does `conversation` hold decisions or constraints that could not be worked out "
    "again from the project's files?",
    criteria={"false": "It is routine work whose outcome the files show"},
)


async def opinions(history: Sequence[Entry], options: Compaction, ask: Ask) -> dict[int, Opinion]:
    """By each call's place among the calls. Raises `JudgeError` unless every batch is answered."""
    try:
        return await _opinions(history, options, ask)
    except JudgeError as error:
        if error.fault not in OVERSIZED or (error.room or 0) < _LEAST_ROOM:
            raise
        # This judge takes less than the settings say, so it is asked about fewer calls at a time.
        limit = min(options.max_state_tokens, (error.room or 0) // CHARACTERS_PER_TOKEN)
        return await _opinions(history, options.model_copy(update={"max_state_tokens": limit}), ask)


async def _opinions(history: Sequence[Entry], options: Compaction, ask: Ask) -> dict[int, Opinion]:
    batches = await asyncio.to_thread(_batches, history, options)
    answers = await _answers([inquiry for _, inquiry in batches], options, ask)
    return {
        place: _opinion(reply.yes(f"result_{number}"), reply.yes(f"call_{number}"), options)
        for (places, _), reply in zip(batches, answers, strict=True)
        for number, place in enumerate(places)
    }


async def holds_decisions(history: Sequence[Entry], options: Compaction, ask: Ask) -> bool:
    room = min(_room(options), 4 * _CONVERSATION)
    state = await asyncio.to_thread(_setting, history, options, room)
    inquiry = Inquiry(state, Questions({"decisions": _DECISIONS}), options.jev_timeout / 1000)
    [reply] = await _answers([inquiry], options, ask)
    return reply.yes("decisions") >= options.compact_threshold


async def _answers(inquiries: Sequence[Inquiry], options: Compaction, ask: Ask) -> list[Reply]:
    try:
        return await asyncio.wait_for(ask_all(ask, inquiries), options.jev_timeout / 1000)
    except TimeoutError as error:
        raise JudgeError(Fault.TIMEOUT) from error


def _opinion(result: float, call: float, options: Compaction) -> Opinion:
    bar = options.keep_threshold
    odds = (result + 0.01) / (1.01 - result) * (1.01 - bar) / (bar + 0.01)
    factor = min(max(odds, 1 / _MAX_FACTOR), _MAX_FACTOR)
    favoured = 0
    if factor >= _SURE_FACTOR:
        favoured = sys.maxsize
    elif result < bar <= call:
        favoured = options.truncate_head_chars
    return Opinion(factor, favoured, f"judged {result:.2f} for the result, {call:.2f} for the call")


def _room(options: Compaction) -> int:
    """Characters of state, leaving a tenth for JSON's own."""
    tokens = min(options.max_state_tokens, options.max_request_tokens - _QUESTIONS)
    return tokens * CHARACTERS_PER_TOKEN * 9 // 10


def _batches(history: Sequence[Entry], options: Compaction) -> list[tuple[list[int], Inquiry]]:
    calls = [entry for entry in history if isinstance(entry, Call)]
    stale = find_stale(calls)
    open_to_doubt = (
        place
        for place, call in enumerate(calls)
        if not call.pinned and place not in stale and len(call.text) >= SHORTEST_JUDGED
    )
    places = sorted(nlargest(MAX_JUDGED, open_to_doubt, key=lambda place: len(calls[place].text)))
    around = min(_CONVERSATION, _room(options) // 3)
    state_room = _room(options) - around
    request_room = options.max_request_tokens * CHARACTERS_PER_TOKEN * 9 // 10 - around
    size = min(state_room // _LEAST_SHOWN, request_room // (_LEAST_SHOWN + _QUESTIONS))
    size = max(1, min(size, options.max_batch_calls))
    shown = min(_MOST_SHOWN, state_room // size, request_room // size - _QUESTIONS)
    setting = _setting(history, options, around)
    batches = []
    for start in range(0, len(places), size):
        batch = places[start : start + size]
        described: JsonValue = {
            f"c{number}": _describe(calls[place], len(calls) - 1 - place, shown)
            for number, place in enumerate(batch)
        }
        state, seconds = setting | {"calls": described}, options.jev_timeout / 1000
        batches.append((batch, Inquiry(state, _questions(len(batch)), seconds, is_bulk=True)))
    return batches


def _questions(count: int) -> Questions:
    by_id = {}
    for number in range(count):
        by_id[f"result_{number}"] = Noul(
            instructions=f"To finish `goal`, will the agent need the exact text of the output "
            f"that `calls.c{number}.excerpt` is taken from?",
            criteria={"false": "It is off the subject, or the agent is done with it"},
        )
        by_id[f"call_{number}"] = Noul(
            instructions=f"Does it still matter to `goal` how `calls.c{number}` turned out?",
            criteria={"false": "It was a detour"},
        )
    return Questions(by_id)


def _describe(call: Call, age: int, room: int) -> JsonValue:
    room -= 100
    return {
        "tool": call.tool[:30],
        "input": _shown(call.subject or call.arguments, room // 4),
        "excerpt": _shown(call.text, room * 3 // 4),
        "failed": call.failed,
        "calls_since": age,
    }


def _setting(history: Sequence[Entry], options: Compaction, room: int) -> dict[str, JsonValue]:
    """The task, and as much of the conversation's end as fits."""
    said = [entry for entry in history if isinstance(entry, Said)]
    prompts = [options.goal] if options.goal else [s.text for s in said if s.role == "user"][-3:]
    goal = "\n".join(_shown(prompt, room // 2 // len(prompts)) for prompt in prompts)
    room -= len(goal)
    conversation: list[JsonValue] = []
    for entry in reversed(said):
        line = f"{entry.role}: {_shown(entry.text, 300)}"
        if (room := room - len(line)) < 0:
            break
        conversation.append(line)
    return {"goal": goal, "conversation": conversation[::-1]}


def _shown(text: str, limit: int) -> str:
    return elide(for_judge(text), limit, tail=limit // 3)
