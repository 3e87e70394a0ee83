"""A verdict in a few words, for the dashboard and for `jevtui log`."""

from jevtui.protocol.messages import Verdict
from jevtui.text import compact

EFFECT_WORDS = {"allow": "ran", "ask": "asked", "hold": "held", "deny": "denied"}
_ENDINGS = {"timeout": "Nobody answered.", "withdrawn": "Withdrawn."}
_TROUBLES = frozenset({"flagged", "unsafe", "unscreened", "failed"})


def is_approval(verdict: Verdict) -> bool:
    return verdict.feature == "approvals"


def is_fallback(verdict: Verdict) -> bool:
    """Whether its scores came from a chat model, and so not from Jev."""
    # Routing has a fallback of its own, which is the model for a turn that it cannot route.
    return (verdict.raised_by or verdict.by) == "fallback" and verdict.feature != "routing"


def is_withheld(verdict: Verdict) -> bool:
    return verdict.feature == "screen" and verdict.effect == "deny"


def is_trouble(verdict: Verdict) -> bool:
    return verdict.effect == "deny" or verdict.outcome in _TROUBLES


def is_worth_explaining(verdict: Verdict) -> bool:
    return is_trouble(verdict) or verdict.feature == "routing" or verdict.outcome == "answered"


def decider(verdict: Verdict) -> str:
    return "you" if verdict.by == "person" else verdict.by


def why(verdict: Verdict) -> str:
    if verdict.outcome == "switched" and (before := verdict.facts.get("from")):
        return f"From {before}. {verdict.reason}"
    return verdict.note or f"{_ENDINGS.get(verdict.ending or '', '')} {verdict.reason}".strip()


def outcome(verdict: Verdict) -> str:
    return "withheld" if is_withheld(verdict) else verdict.outcome


def gist(verdict: Verdict) -> str:
    """What a feature's row is about: the change that it made, or else its subject."""
    facts = verdict.facts
    if verdict.feature == "routing" and facts.get("to"):
        confidence = facts.get("confidence")
        sureness = f" ({confidence:.2f})" if isinstance(confidence, float) else ""
        return f"{'to' if verdict.outcome == 'switched' else 'on'} {facts['to']}{sureness}"
    if verdict.feature == "compaction" and verdict.outcome == "pruned":
        return tokens_change(verdict) or verdict.subject
    return verdict.subject


def tokens_change(verdict: Verdict) -> str:
    match verdict.facts:
        case {"tokensBefore": int(before) | float(before), "tokensAfter": int(n) | float(n)}:
            return f"{compact(before)} → {compact(n)} tokens"
    return ""
