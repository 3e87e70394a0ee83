"""The one question that the judge is asked about a turn."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from jevtui.features.routing.costs import price_at
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.questions import Choice, ChoiceAnswer, Reply
from jevtui.protocol.routing import CatalogModel, Pick, Turn
from jevtui.secrets.values import scrub_data
from jevtui.text import elide

SECONDS = 8
MAX_PROMPT_CHARACTERS = 4000
MAX_REPLY_CHARACTERS = 1500
# Lowest first.
EFFORTS = {
    "none": "no reasoning: a greeting or a fact",
    "minimal": "minimal reasoning: a lookup or a one-line change",
    "low": "little reasoning: a small, clearly described change",
    "medium": "moderate reasoning: an ordinary feature or fix",
    "high": "much reasoning: a bug of unknown cause, or a change across many files",
    "xhigh": "very much reasoning: architecture, concurrency or security",
    "max": "the most reasoning: a problem that earlier attempts failed to solve",
}
INSTRUCTIONS = (
    "A coding agent is about to work on `prompt`, which may answer its `previous_reply`. "
    "Which is the cheapest option that will do that work well? A dearer model is more capable. "
    "Between two that would do, take the cheaper model and the lower effort."
)


def inquiry(turn: Turn, options: Sequence[Pick], catalog: Mapping[str, CatalogModel]) -> Inquiry:
    state: dict[str, JsonValue] = {
        "prompt": elide(scrub_data(turn.prompt), MAX_PROMPT_CHARACTERS, tail=1000),
        # "Go ahead" is as hard as the plan that it agrees to.
        "previous_reply": elide(scrub_data(turn.previous_reply), MAX_REPLY_CHARACTERS, tail=1000),
    }
    criteria: dict[str, JsonValue] = {
        str(option): _description(option, catalog[option.model]) for option in options
    }
    question = Choice(instructions=INSTRUCTIONS, criteria=criteria)
    return Inquiry(state, Questions({"route": question}), seconds=SECONDS, retries=1)


def spread(reply: Reply, options: Sequence[Pick]) -> dict[Pick, float]:
    answer = reply.answers["route"]
    assert isinstance(answer, ChoiceAnswer)
    return {option: answer.probabilities[str(option)] for option in options}


def _description(option: Pick, model: CatalogModel) -> str:
    text = f"The model {option.model}"
    if price := price_at(model, 0):
        text += f" (${price.input:g} in and ${price.output:g} out for a million tokens)"
    return f"{text}, with {EFFORTS[option.effort]}" if option.effort else text
