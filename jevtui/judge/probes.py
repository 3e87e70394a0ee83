"""Measures how much of a request a server reads, by sending it filler of known lengths.

Its token counts show where it stops. If it gives none, a word is put at each end of the filler, and
its answers show whether it saw that.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.faults import OVERSIZED, Fault, JudgeError
from jevtui.judge.questions import Noul, Reply

# Sends an inquiry as it is.
Send = Callable[[Inquiry], Awaitable[Reply]]

# No request of jevtui's is longer than Jev takes.
LONGEST_TOKENS = 32_000
_SECONDS = 30
# One token in every common tokenizer.
_FILLER = "the "
_SHORT, _LONGER = 8, 48
_TO_COUNT = Questions(
    {
        name: Noul(instructions=f"Is it {name}?", criteria={"true": "Yes", "false": "No"})
        for name in ("english", "french")
    }
)
_MARK = "There is a zebra. "
_TO_NOTICE = Questions(
    {
        "zebra": Noul(
            instructions="Does the text mention a zebra?",
            criteria={"true": "There is a zebra", "false": "There is no zebra"},
        )
    }
)
# Filler stays this far below a power of two, which leaves room for the mark and the question.
_ROOM = 64
_LEAST_LIMIT = 256
_LEAST_CONTRAST = 0.02


@dataclass(frozen=True)
class Measurement:
    # How often the state is counted for a probe's two questions: 1 for once, 2 for once per
    # question, 4 for once per option. It is 0 if the count does not follow the input.
    readings: float
    short_count: int
    # The most tokens that it was seen to read at once.
    tokens: int
    cuts: bool = False
    refuses: bool = False
    # How far the mark moves its answer about a short text. Measured only if it does not count.
    contrast: float | None = None

    @property
    def is_unmeasurable(self) -> bool:
        return self.contrast is not None and self.contrast < _LEAST_CONTRAST

    def covers(self, tokens: int) -> bool:
        return self.cuts or self.refuses or self.is_unmeasurable or self.tokens > tokens


async def how_it_counts(send: Send) -> Measurement:
    short, longer = await _count(_SHORT, send), await _count(_LONGER, send)
    return Measurement(max(0, longer - short) / (_LONGER - _SHORT), short, _LONGER)


async def measured_further(known: Measurement, tokens: int, send: Send) -> Measurement:
    """One step towards knowing whether it reads so many tokens."""
    try:
        return await (_by_count(known, tokens, send) if known.readings else _by_answer(known, send))
    except JudgeError as error:
        if error.fault not in OVERSIZED | {Fault.INVALID}:
            raise
        return replace(known, refuses=True)


async def _by_count(known: Measurement, tokens: int, send: Send) -> Measurement:
    # With room to spare, so that the next request seldom needs another probe.
    words = max(min(2 * tokens, LONGEST_TOKENS), tokens + 1, 2048)
    counted = await _count(words, send)
    if _SHORT + (counted - known.short_count) / known.readings < 0.97 * words:
        return replace(known, tokens=round(counted / known.readings), cuts=True)
    return replace(known, tokens=words)


async def _by_answer(known: Measurement, send: Send) -> Measurement:
    async def chance(text: str) -> float:
        return (await send(Inquiry(text, _TO_NOTICE, _SECONDS))).yes("zebra")

    if known.contrast is None:
        filler = _FILLER * _SHORT
        return replace(known, contrast=abs(await chance(filler + _MARK) - await chance(filler)))
    tokens = max(_LEAST_LIMIT, 2 * known.tokens)
    filler = _FILLER * (tokens - _ROOM)
    unmarked = await chance(filler)
    # Some servers drop the start instead.
    for marked in (filler + _MARK, _MARK + filler):
        # Answers to one request can vary a little, so a small change shows nothing.
        if abs(await chance(marked) - unmarked) < known.contrast / 4:
            return replace(known, cuts=True)
    return replace(known, tokens=tokens)


async def _count(words: int, send: Send) -> int:
    return (await send(Inquiry(_FILLER * words, _TO_COUNT, _SECONDS))).usage.input_tokens
