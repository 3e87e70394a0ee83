"""The one word that a person reads for each name in the protocol."""

from jevtui.protocol.messages import Step

EFFECT_WORDS = {"allow": "ran", "ask": "asked", "hold": "held", "deny": "denied"}
_DECIDERS = {
    "gate": "jevtui",
    "local": "jevtui",
    "fail": "jevtui",
    "cache": "judge",
    "host": "OpenCode",
    "person": "you",
}
STEP_WORDS = {
    Step.HOST_DENY: "OpenCode's deny rules",
    Step.CATASTROPHE: "never allowed",
    Step.SECRET_GATE: "touches secrets",
    Step.RULES: "your rules",
    Step.DESTRUCTIVE_GATE: "dangerous",
    Step.LOCAL_ALLOW: "known to be safe",
    Step.JUDGE: "put to the judge",
    Step.HOST: "left to OpenCode",
}


def decider_word(by: str) -> str:
    return _DECIDERS.get(by, by)


def state_word(effect: str, ending: str | None) -> str:
    """What has become of a request."""
    if ending == "approved" and effect == "deny":
        # It had timed out, so this try did not run. The next one will.
        return "granted"
    return {"timeout": "timed out", "withdrawn": "withdrawn"}.get(
        ending or "", EFFECT_WORDS[effect]
    )


def weight_word(weight: str) -> str:
    """For how much one thing that a command does weighs."""
    return "dangerous" if weight == "gated" else weight
