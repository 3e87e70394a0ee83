"""The changes that put OpenCode's own models to work, as `install`, doctor and Setup offer them."""

import json

from jevtui.client.checks.check import Offer
from jevtui.protocol.config import SetValues

ROUTING_TERMS = (
    "Auto appears in OpenCode's model picker. On Auto, the judge reads each prompt and the reply "
    "before it, scrubbed, and the conversation goes to the model that it chooses."
)


def chat_judge(model: str) -> Offer:
    provider = model.partition("/")[0]
    terms = (
        "It is sent what jevtui cannot settle (the command or edit, the scripts that it runs and "
        "your latest prompt), pages that the agent fetches, and the text that the agent's search "
        f"and tools ask about. All of it is scrubbed of secrets and goes to {provider} through "
        "OpenCode. Each judgment costs a request at that model's price."
    )
    edit = SetValues(values={"fallbackModel": model})
    return Offer(f"Judge with {model}", f"Your chat model {model} could serve", terms, edit)


def routing_among(models: list[str]) -> SetValues:
    """With no models, Auto is switched off."""
    values = {"auto.candidates": models, "auto.enable": bool(models)}
    return SetValues(values={key: json.dumps(v, ensure_ascii=False) for key, v in values.items()})
