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
    return (verdict.raised_by or verdict.by) == "fallback"


def is_withheld(verdict: Verdict) -> bool:
    return verdict.feature == "screen" and verdict.effect == "deny"


def is_trouble(verdict: Verdict) -> bool:
    """Whether its reason is worth a line of its own."""
    return verdict.effect == "deny" or verdict.outcome in _TROUBLES


def decider(verdict: Verdict) -> str:
    return "you" if verdict.by == "person" else verdict.by


def why(verdict: Verdict) -> str:
    return verdict.note or f"{_ENDINGS.get(verdict.ending or '', '')} {verdict.reason}".strip()


def outcome(verdict: Verdict) -> str:
    return "withheld" if is_withheld(verdict) else verdict.outcome


def gist(verdict: Verdict) -> str:
    """What a feature's row is about: the change that it made, or else its subject."""
    facts = verdict.facts
    if verdict.feature == "routing" and verdict.outcome == "switched" and facts.get("to"):
        return f"to {facts['to']}"
    if verdict.feature == "compaction" and verdict.outcome == "pruned":
        return tokens_change(verdict) or verdict.subject
    return verdict.subject


def tokens_change(verdict: Verdict) -> str:
    match verdict.facts:
        case {"tokensBefore": int(before) | float(before), "tokensAfter": int(n) | float(n)}:
            return f"{compact(before)} → {compact(n)} tokens"
    return ""
