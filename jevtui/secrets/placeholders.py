"""Values that stand in for a secret: placeholders such as `your-api-key`, and dummies in tests."""

import binascii
import re

from jevtui.secrets.randomness import is_generated, is_scrambled, words_of

_SAMPLE = 80
_FILLER = re.compile(r"xxxxxx|XXXXXX|EXAMPLE|\*\*\*|\.\.\.|^(?:[^\W_])?[0xX_-]+$")
_PLACEHOLDER_WORDS = frozenset(
    """change changeit changeme default deprecated dummy example fake here hidden insert invalid
    masked mock none null optional placeholder redacted replace replaceme required sample test todo
    undefined your yourpassword""".split()  # noqa: SIM905
)
# How the sample credentials in the OAuth and HTTP standards begin. Libraries quote them widely.
_PUBLISHED_SAMPLES = (
    *("2YotnFZFEjr1", "tGzv3JOkF0XG", "czZCaGRSa3F0", "mF_9.B5f-4", "45ghiukldjah", "A3ddj3w"),
    *("vF9dft4qmT", "h480djs93hd8", "dpf43f3p2l4k", "9djdj82h48dj", "kkk9d7dh3k39"),
    *("QWxhZGRpbjpvcGVuIHNlc2FtZQ", "dGhlIHNhbXBsZSBub25jZQ", "258EAFA5-E914-47DA"),
)
_STOCK_WORD = (
    r"pass(?:word|wd|phrase)?|secret|token|key|pwd?|user(?:name)?|foo|ba[rz]|abc|some|my|new|old"
    r"|other|wrong|bad|valid|good|access|refresh|client|api|aws|test(?:ing)?|example|word"
)
_STOCK_NUMBER = r"0?1(?:2(?:3(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?)?)?|456|789|\d"
_STOCK_WORD_OR_NUMBER = re.compile(rf"{_STOCK_WORD}|{_STOCK_NUMBER}|[a-z]{{1,2}}")
_OBVIOUS_DUMMY = re.compile(
    rf"(?:(?:{_STOCK_WORD})(?:[_-]|%[0-9A-F]{{2}})?){{1,5}}(?:{_STOCK_NUMBER})?"
)
_SPELLING_TRICKS = str.maketrans("@4310$5", "aaeioss")
_SAYS_WHAT_IT_IS = re.compile(r"pass|s+word|se[ck]r[ei]t|token|test|dummy|fake|hunter|foo|pwd")
_COUNTING = re.compile(r"(?i)abcdef|bcdefg|123456|qwerty|(\w)\1{5}")
_PASSWORD_HASH = re.compile(
    r"\$(?:[156y]|2[aby]|argon2\w*)\$|(?:pbkdf2|argon2|bcrypt|scrypt|md5|sha1)\w*\$"
)
_STOCK_LOGIN = re.compile(r"://(?:(?:some|test)?user(?:name)?|foo|scott|u\d?):\Z")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")


def is_placeholder(text: str) -> bool:
    """Whether it is no secret wherever it stands."""
    if _FILLER.search(text) or text.startswith(_PUBLISHED_SAMPLES):
        return True
    words = words_of(text[:_SAMPLE])
    others = [word for word in words if word not in _PLACEHOLDER_WORDS]
    if len(others) == len(words) or is_generated(text):
        return False
    # `Test-Kitchen-8841` has a word and a number of its own, as a password does.
    own = [word for word in others if not _STOCK_WORD_OR_NUMBER.fullmatch(word)]
    has_more = not all(map(str.isdigit, own)) or re.search("[!@#%^*]", text)
    is_chosen = any(map(str.isdigit, own)) and has_more and not text.islower()
    return not (is_chosen or is_scrambled(text))


def is_obvious_dummy(value: str) -> bool:
    """Whether it is made only of the words that every fixture uses, as `secret123` is."""
    return len(value) < _SAMPLE and bool(_OBVIOUS_DUMMY.fullmatch(value))


def is_dummy_in_example(value: str, before: str) -> bool:
    """The wider test for a value in a test or a document, where `s3krit` is a dummy too."""
    plain = _ESCAPE.sub(" ", value[:_SAMPLE])
    if is_obvious_dummy(value) or _COUNTING.search(plain) or _PASSWORD_HASH.match(value):
        return True
    if is_generated(plain):
        return False
    is_short = len(plain) < 6 or (len(plain) < 9 and plain.isalpha() and plain.islower())
    is_telling = _SAYS_WHAT_IT_IS.search(plain.lower().translate(_SPELLING_TRICKS))
    return is_short or (bool(is_telling or _STOCK_LOGIN.search(before)) and not is_scrambled(plain))


def password_in_login(encoded: str) -> str | None:
    """The password in the value of a `Basic` header, if it is one."""
    try:
        login = binascii.a2b_base64(f"{encoded}==").decode()
    except ValueError:
        return None
    return login.partition(":")[2] if ":" in login and login.isprintable() else None
