"""Finds secret values in text and replaces them with `[REDACTED:label]`.

A format matches only a token's own characters, so a marker never hides a command from the
person who is asked to approve it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue


class _Format(NamedTuple):
    label: str
    pattern: re.Pattern[str]
    # False where the surroundings only suggest a secret: enough to scrub, not to stop a request.
    certain: bool = True


def _token(label: str, prefix: str, rest: str) -> _Format:
    # The literal comes first and the boundary check second, so the scan is a fast string search.
    return _Format(label, re.compile(rf"({prefix}(?<![A-Za-z0-9_-]{prefix}){rest})", re.ASCII))


_BREAK = r"(?:\s|\\[nr]){1,80}+"
_HAS_DIGIT = r"(?=[\w.~+/-]{0,200}\d)"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}(?:Proc-Type|DEK-Info|Version): [\w,.-]+)*+"
    rf"(?:(?:{_BREAK})?[A-Za-z0-9+/=]{{16,}}+)++"
    rf"(?:(?:{_BREAK}[A-Za-z0-9+/=]{{1,15}}+){{0,2}}(?:{_BREAK})?-----END [A-Z0-9 ]{{0,45}}-----)?)"
)
_SECRET_WORDS = "PASSWORD|PASSWD|SECRET|TOKEN|API_?KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY"

_FORMATS = (
    _Format("private-key", re.compile(_PRIVATE_KEY, re.ASCII)),
    _token("api-key", "sk-", r"(?=[\w-]{0,200}[A-Z\d])(?=[\w-]{0,200}[^\W_]{12})[\w-]{20,}"),
    _token("opencode-key", "oc_sk_", r"[\w-]{16,}"),
    _token("vercel-key", "vck_", r"\w{20,}"),
    _token("stripe-key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    _token("github-token", "gh[pousr]_", r"[A-Za-z0-9]{20,}"),
    _token("github-token", "github_pat_", r"\w{22,}"),
    _token("gitlab-token", "glpat-", r"[\w-]{20,}"),
    _token("aws-key", "A[KS]IA", r"[A-Z0-9]{16}\b"),
    _token("google-key", "AIza", r"[\w-]{35,}"),
    _token("slack-token", "xox", r"[abeoprs]-[A-Za-z0-9-]{10,}"),
    _token("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{20,}"),
    _token("npm-token", "npm_", r"[A-Za-z0-9]{30,}"),
    _token("pypi-token", "pypi-Ag", r"[\w-]{40,}"),
    _token("huggingface-token", "hf_", r"[A-Za-z0-9]{30,}"),
    _token("jwt", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    _Format("bearer-token", re.compile(rf"[Bb]earer +{_HAS_DIGIT}([\w.~+/-]{{16,}}=*)", re.ASCII)),
    _Format(
        "password",
        re.compile(r"://[\w.%+~-]{0,100}:([\w.%+~!*^=,:-]{3,200})@", re.ASCII),
        certain=False,
    ),
    _Format(
        "secret",
        re.compile(
            rf"(?:{_SECRET_WORDS}|{_SECRET_WORDS.lower()}|apiKey|api-key)"
            rf"""["']? ?[=:] ?["']?{_HAS_DIGIT}(?![./~])([\w.~+/@!%^-]{{8,}}+=*+)(?![(\[])""",
            re.ASCII,
        ),
        certain=False,
    ),
)
_SHORTEST_SECRET = 8


def scrub(text: str) -> str:
    if len(text) < _SHORTEST_SECRET:
        return text
    for label, pattern, _ in _FORMATS:
        if pattern.search(text):
            text = f"[REDACTED:{label}]".join(_around(pattern, text))
    return text


def _around(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    position = 0
    for match in pattern.finditer(text):
        yield text[position : match.start(1)]
        position = match.end(1)
    yield text[position:]


def scrub_json(value: JsonValue) -> JsonValue:
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, list):
        return [scrub_json(item) for item in value]
    if isinstance(value, dict):
        return {scrub(key): scrub_json(item) for key, item in value.items()}
    return value


def find_secret(text: str) -> str | None:
    """The label of a value in the text that is certainly a secret, if there is one."""
    for label, pattern, certain in _FORMATS:
        if certain and pattern.search(text):
            return label
    return None


def redact_values(text: str) -> str:
    """The content of a secret file with its names and structure, and none of its values."""
    # Imported late: few processes need its patterns, and all pay for this module's import.
    from jevtui.secrets.contents import redact_contents

    return scrub(redact_contents(text))
