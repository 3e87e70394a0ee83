"""Finds the values that only their surroundings show to be secret: `password = …`, `-u me:…`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from jevtui.secrets.commands import INERT, PIECE, Span, inert_pieces, may_be_program
from jevtui.secrets.placeholders import is_placeholder
from jevtui.secrets.randomness import has_digit, is_generated, is_random, is_scrambled, words_of


class Kind(Enum):
    PASSWORD = auto()
    TOKEN = auto()
    # The name is only a hint, so the value must look generated.
    HINT = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD = re.compile(
    r"\w*(?:password|passwd|passphrase)|(?:db|pg|ssh|store|key|require)?pass|pwd?|masterauth"
)
_OTHER_SENSE = re.compile(r"(?:OLD)?PWD|(?i:(?:first|second|last|next|render|single)[_-]?pass)")
_TOKEN = re.compile(r"\w*(?:secret|token|(?:api|access|secret|private|auth|app)key)|credentials?")
_SECRET_KEYS = _words(
    """access account admin api app application auth client consumer crypto deploy encrypt
    encryption hmac jwt licence license master preshared priv private role secret service session
    shared signing storage subscription webhook write"""
)
_VENDORS = _words(
    """anthropic aws azure cohere deepseek gemini google groq jev mailgun maps mistral openai
    openrouter sendgrid stripe twilio typesafe"""
)
_NOT_SECRET = _words(
    """cache cancellation continuation cursor foreign gpg idempotency next object page pagination
    partition prev primary pub public publishable routing sort sync websocket"""
)
_VARIANTS = _words("base data dev hex live local new old plain prod production staging value")
_ABOUT_A_SECRET = _words(
    """address algorithm arn checksum digest dir endpoint env field file fingerprint format hash
    header id ids label md name oid path pattern prefix ref regex sha type uri url uuid version"""
)
_STAND_IN = re.compile(
    r"""
      (?:my|the|db|api|access|user)?[_-]?
        (?:pass(?:%\w\w)?(?:word|wd|phrase)?|pwd?|secret|token|key)
    | boolean | string | (?:dis|en)abled | foo | ba[rz] | guest | postgres(?:ql)? | root | user
    | x-oauth-basic | .{,2}
    """,
    re.VERBOSE | re.IGNORECASE,
)

_BARE = re.compile(rf"(?:[${INERT}]|,(?=\w+(?![\w=:\"'])))*")
_QUOTED = re.compile(rf"[$,;&|<>(){{}}\[\]{INERT}]*")
_NO_SECRET = re.compile(
    r"""
      [$<>{}\[\]():;=?,|] | [*&@!%]+[A-Za-z_.]+[%!]?$ | %[({] | --?[a-z-]+(?:=|$) | /[a-z_.-]+/
    | \.{1,2}/ | ~/ | [A-Z]:/ | [\w+.-]+:// | [\^~v]?\d+(?:\.[\dx]+)+(?:[-+.]?[a-z][\w.]*|-\d+)?$
    | (?:sha\d+|md5|arn|env|file|vault|npm|workspace|github|jsr|link|patch|urn)[:-]
    | \d{4}-\d\d-\d\d | 0x\w{1,8}$
    | AWS4-[A-Z0-9-]+$ | [\w%]+(?:/|%2F)20\d{6}(?:/|%2F) | [A-Z][A-Za-z.]+\[-?\d\]
    | (?:python|pypy|perl|ruby|php|lua|sqlite|bzip|base|sha)[\d.]+(?:sum)?$
    | [\w.+-]+@[\w.-]+\.[a-z]{2,}(?::|$) | \^(?:\(\?|\[\w-)
    """,
    re.VERBOSE,
)
_FILE_OR_OBJECT = re.compile(r"[\w/.-]+\.[a-z]{1,5}(?::\d+)*|[a-z]+(?:-[a-z]+)+-v?\d{1,2}")
_ADDRESS = re.compile(r"(?::[0-9a-f]{0,4}){3}$")
_REFERENCE = re.compile(r"[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::)[A-Za-z_$#][\w$]*)+[!?:]?")
_KEY_LIKE = re.compile(r"(?!.*abcdefghijklmnopqrstuvwxyz)[\w.~+/=%:-]{16,}")
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*")
_MENTIONS_SECRET = re.compile(r"pass|pwd|secret|token|key|cred", re.IGNORECASE)
_SETTING_NAME = re.compile(r"[A-Z0-9_]+_(?:PASSWORD|PASSWD|PASSPHRASE)")
_SHORTEST_SAMPLE, _SAMPLE = 32, 200


@lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    words = [word for word in words_of(re.sub("(?i)b64$", "", name)) if not word.isdigit()]
    while words and words[-1] in _VARIANTS:
        words.pop()
    if not words or words[-1] in _ABOUT_A_SECRET:
        return None
    if _PASSWORD.fullmatch(words[-1]) or name == "psk":
        return Kind.HINT if _OTHER_SENSE.fullmatch(name) else Kind.PASSWORD
    if not _NOT_SECRET.isdisjoint(words[-3:]):
        return None
    if _TOKEN.fullmatch(words[-1]):
        return Kind.TOKEN
    if words[-1] == "key" and len(words) > 1 and words[-2] in _SECRET_KEYS:
        return Kind.TOKEN
    if words[-1] in ("auth", "authorization") or (words[-1] == "key" and words[0] in _VENDORS):
        return Kind.HINT
    is_variable = name.isupper() and len(words) > 1 and "." not in name
    if is_variable and any(
        word in ("key", "pat", "salt") or _TOKEN.fullmatch(word) or _PASSWORD.fullmatch(word)
        for word in words
    ):
        return Kind.HINT
    return None


def assigned(text: str, name: Span, start: int, next_start: int) -> Iterator[Span]:
    """The secret, if what starts at `start` is one, given the name that it is assigned to."""
    variable, between = text[max(name[0], name[1] - _SAMPLE) : name[1]], text[name[1] : start]
    if not (kind := kind_of(variable)):
        return
    # Little of the next candidate is read, or a chain of them would be read many times over.
    sample = min(_SAMPLE, max(_SHORTEST_SAMPLE, next_start - start))
    value, is_quoted = _value_at(text, start, sample)
    stop, sign = start + len(value), between.strip("\\\"'`] \t")
    if not is_quoted and (text.startswith(("(", "[", "{"), stop) or sign == "=>"):
        return
    if sign == ">" and not text.startswith("</", stop):
        return
    is_option = variable.startswith("--") and sign in ("", "=")
    if is_option and not sign and not is_quoted and re.fullmatch(r"[A-Z_-]+|[a-z-]{,11}", value):
        # Help text and prose: `--password STRING`, `--password option`.
        return
    if (sign in (",", "==", "===", "") and not is_option) or may_be_program(text, name, between):
        kind = Kind.HINT
    is_literal = is_option or sign == ">" or (variable.isupper() and between in ("=", ":-"))
    following = text[stop : stop + 1]
    # `DB_PASSWORD: word` and `DB_PASSWORD = "word"` are settings, whatever the word.
    is_text = (is_quoted and sign in ("=", ":")) or (sign == ":" and following in "\r\n")
    if kind is Kind.PASSWORD and _SETTING_NAME.fullmatch(variable) and is_text:
        is_literal = is_literal or (value.isalpha() and not _MENTIONS_SECRET.search(value))
    if is_real(value, kind, is_literal, is_quoted, following) and not _echoes(value, variable):
        rest = PIECE.match(text, stop) if len(value) >= sample - 2 else None
        yield from inert_pieces(start, value + (rest[0] if rest else ""))


def _echoes(value: str, name: str) -> bool:
    """A constant that holds its own name, as `X_S3_TOKEN = "x-s3-token"` does."""
    return set(words_of(value)) <= set(words_of(name))


def _value_at(text: str, start: int, sample: int) -> tuple[str, bool]:
    quote = text[start - 1]
    if quote in "\"'`" and (quoted := _QUOTED.match(text, start, start + sample)):
        is_closed = text.startswith((quote, f"\\{quote}", "\\\\"), quoted.end())
        if is_closed or len(quoted[0]) == sample:
            return quoted[0], True
    bare = _BARE.match(text, start, start + sample)
    return bare[0].rstrip(".:") if bare else "", False


def is_real(value: str, kind: Kind, is_literal: bool, is_quoted: bool, following: str) -> bool:
    """`is_literal`: it stands where no variable can. `following` is the character after it."""
    if len(value) < 6 or _NO_SECRET.match(value) or is_placeholder(value):
        return False
    if "${" in value or "$(" in value or "{{" in value:
        return False
    has_both = has_digit(value) and not value.isdigit()
    is_reference = _REFERENCE.fullmatch(value) and not (is_quoted and value[-2:].isdigit())
    if (is_reference or _FILE_OR_OBJECT.fullmatch(value)) and not (
        has_both and is_generated(value)
    ):
        return False
    is_text = is_literal or is_quoted
    if (value.isupper() and "_" in value) or _ADDRESS.search(value):
        return False
    if kind is Kind.HINT:
        is_dense = is_generated(value) or (value.count("_") < 3 and is_random(value))
        return has_both and is_dense and bool(_KEY_LIKE.fullmatch(value))
    if len(value) >= 16 and is_random(value) and (has_both or is_generated(value)):
        return has_both or is_text or following in "\r\n"
    if _IDENTIFIER.fullmatch(value) and not is_text and following not in "\r\n \"'`&\\<":
        # In code, a bare word is a variable or a type, but no variable has this many digits.
        return kind is Kind.PASSWORD and sum(map(str.isdigit, value)) > 2 and following == ";"
    if is_scrambled(value) and (is_text or following in "\r\n"):
        return True
    if kind is Kind.TOKEN:
        if not has_both:
            return is_literal and len(value) >= 12 and value.isalpha() and value.islower()
        return len(value) >= (8 if is_literal else 12) and (is_text or is_random(value))
    return _is_password(value, is_literal, is_quoted, following)


def _is_password(value: str, is_literal: bool, is_quoted: bool, following: str) -> bool:
    if value.isdigit():
        return is_literal or is_quoted
    mentions_secret = _MENTIONS_SECRET.search(value)
    # In code a symbol can end a word, as in `yield*`.
    if has_digit(value) or re.search(r"[@!#%^&*$]", value if is_quoted else value.rstrip("*!")):
        is_variable = re.fullmatch(r"[a-z_]+(?:[A-Z][a-z]+)*\d", value) and mentions_secret
        return is_literal or is_quoted or not is_variable
    # Only letters: a label, a type or a variable, unless it is too long or too plainly a value.
    if _STAND_IN.fullmatch(value) or not value.isascii():
        return False
    if is_literal:
        return True
    is_plain = re.fullmatch(r"[a-z-]{12,}", value) and (is_quoted or following in "\r\n")
    return bool(is_plain and not mentions_secret)


def password_at(text: str, span: Span) -> Iterator[Span]:
    """The secret, if it is one, at a place where nothing but a password stands."""
    value = text[span[0] : span[1]]
    is_reference = value[0] in "$<{[(" or re.fullmatch(r"%\w+%?|%\(.*|[A-Z]+(?:_[A-Z]+)+", value)
    # Oracle's sample account, which database manuals everywhere borrow.
    is_sample = text.startswith(("scott:tiger", "scott/tiger"), max(0, span[0] - 6))
    if not (is_reference or is_sample or _STAND_IN.fullmatch(value) or is_placeholder(value)):
        yield from inert_pieces(span[0], value)


def option_password(text: str, span: Span) -> Iterator[Span]:
    """The same, as a program's argument, where quotes may make it longer than `span`."""
    start, stop = span
    if not text.startswith(("/", "./", "~/"), start):
        yield from password_at(
            text, (start, max(stop, start + len(_value_at(text, start, _SAMPLE)[0])))
        )
