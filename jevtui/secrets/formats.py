"""Every form that a secret takes: a pattern for RE2, and what confirms a match of it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple, Protocol

from jevtui.secrets.assignments import assigned, option_password, password_at
from jevtui.secrets.commands import Span
from jevtui.secrets.multiline import (
    NEXT_ADDED_LINE,
    NEXT_LINE,
    flagged_value,
    value_above,
    value_below,
)
from jevtui.secrets.placeholders import is_placeholder, password_in_login
from jevtui.secrets.private_keys import ARMOUR, private_key_spans
from jevtui.secrets.randomness import has_digit, is_generated, is_random, is_scrambled
from jevtui.secrets.whole_values import rest_of_line, whole_value

# The secret, given the text, its name's place, its own start and that of the next candidate.
ReadValue = Callable[[str, Span, int, int], Iterable[Span]]


class Match(Protocol):
    lastindex: int

    def span(self, group: int) -> Span: ...


class Format(NamedTuple):
    label: str
    pattern: str
    # The secrets, given the text and the pattern's matches in it.
    read: Callable[[str, Iterable[Match]], Iterable[Span]]
    # False where the surroundings only suggest a secret: enough to scrub, not to stop a request.
    certain: bool = True
    # What must stand before the pattern. The first scan does without it, and stays small.
    before: str = ""
    # What the first scan looks for instead, where the pattern would multiply that scan's states.
    clue: str = ""
    # What it finds can hold spaces and operators, which a command must keep in sight.
    spans_syntax: bool = False
    # What it finds can stand where a shell takes a word for a program.
    may_be_program: bool = False


# A word starts after punctuation, and also after `\n`, `\u003d`, `%3D`, a colour code or `-p`.
_WORD_START = (
    r"(?:^|[^A-Za-z0-9]|\\[nrtbf0]|\\u[[:xdigit:]]{4}|\\x[[:xdigit:]]{2}"
    r"|%(?:25)?[[:xdigit:]]{2}|\[[0-9;]*[mK]|(?:^|[\s\"'])-[A-Za-z]{1,3}?)"
)
_ALNUM, _URL64 = "[A-Za-z0-9]", r"[\w-]"


def _each(
    read: Callable[[str, Span], Iterable[Span]],
) -> Callable[[str, Iterable[Match]], Iterator[Span]]:
    return lambda text, matches: (span for match in matches for span in read(text, match.span(1)))


def _if(is_secret: Callable[[str], bool]) -> Callable[[str, Iterable[Match]], Iterator[Span]]:
    return _each(lambda text, span: [span] if is_secret(text[span[0] : span[1]]) else [])


def _token(label: str, prefix: str, body: str, clue: str = "") -> Format:
    def read(text: str, matches: Iterable[Match]) -> Iterator[Span]:
        for match in matches:
            start, stop = match.span(2)
            if _is_token(text[start:stop]):
                yield match.span(1)

    return Format(label, f"((?:{prefix})({body}))", read, before=_WORD_START, clue=clue)


def _is_token(body: str) -> bool:
    """Whether what follows a known prefix is neither a placeholder nor the rest of a name."""
    # `sk-ssh-ed25519-cert-v01` is one of OpenSSH's algorithms.
    if is_placeholder(body) or body.startswith(("ssh-ed25519", "ecdsa-sha2")):
        return False
    if is_generated(body) or is_scrambled(body) or (has_digit(body) and is_random(body)):
        return True
    return has_digit(body) and max(map(len, body.replace("_", "-").split("-"))) >= 16


def _is_credential(value: str) -> bool:
    is_dense = is_generated(value) or (has_digit(value) and (value.isalnum() or is_random(value)))
    return is_dense and not is_placeholder(value)


def _is_login(value: str) -> bool:
    return password_in_login(value) is not None and not is_placeholder(value)


def _assignments(read: ReadValue, text: str, matches: Iterable[Match]) -> Iterator[Span]:
    candidates = ((match.span(1), match.span(match.lastindex)[0]) for match in matches)
    done = 0
    for (name, start), (_, next_start) in pairwise(chain(candidates, [((0, 0), len(text) + 1)])):
        if start >= done:
            for span in read(text, name, start, next_start):
                done = span[1]
                yield span


def _option(programs: str, option: str, ends: str = "") -> Format:
    """An option that means a password only to some programs. Any of `ends` ends its value."""
    value = rf"""\\?["']?([^\s"'`\\;&|<>()$\0{ends}-][^\s"'`\\;&|<>(){ends}]{{2,}})"""
    read = _each(password_at if ends else option_password)
    return Format("password", rf"\b(?:{programs}){option}{value}", read, certain=False)


def _assignment(name: str, *signs: tuple[str, int]) -> Format:
    """Each sign comes with the least length of a value after it. An empty group marks its start."""
    ways = (rf"""{sign}(?:[bru]?\\*["'`])?()[^\s"'`\\]{{{least}}}""" for sign, least in signs)
    read = partial(_assignments, assigned)
    return Format("secret", f"({name})(?:{'|'.join(ways)})", read, False, before=_CHAIN)


def _whole_value(name: str, *ways: str, clue: str, read: ReadValue = whole_value) -> Format:
    """An empty group in each way marks the value's start."""
    pattern, read_all = f"({name})(?:{'|'.join(ways)})", partial(_assignments, read)
    return Format("secret", pattern, read_all, False, before=_CHAIN, clue=clue, spans_syntax=True)


def _below(*ways: str, clue: str) -> Format:
    """A value on a line after its name's, as formatters wrap a long one."""
    value = r"""(?:[bru]?\\?["'`]|<string>)?()[^\s"'`\\]"""
    found = _whole_value(_SECRET_WORD, *(way + value for way in ways), clue=clue, read=value_below)
    return found._replace(may_be_program=any(not way.endswith(_VALUE_IS) for way in ways))


_SECRET_CLUE = r"(?i:pass|pw|secret|token|key|credential|auth|_pat|_salt|psk)[\w.-]*"
_SECRET_WORD = rf"[\w.-]*{_SECRET_CLUE}"
# Of `a=b=c=…` only the end can be a value, so the search passes over a long one in a single step.
_CHAIN = r"(?:(?:[A-Za-z_]+=){8,})?"
_CLOSE = r"""(?:\\*["'`]\]?)?"""
_TYPE = r"(?:: ?&?(?i:str|string|final|secretstr)| string)?"
_ARGUMENTS = r"(?: (?:[^\n;|&\\]|[;|&][^\s;|&]|\\+[^n\\]|\\\r\n|\\\\\\n)*?)??\s"
_USER = r"""\\?["']?[^\s:"']*:"""
_ORACLE_USER = r"""(?:userid=)?\\?["']?[A-Za-z][\w$#]*/"""
_PASSWORD_CLUE = (
    r"(?i:pass(?:word|wd|phrase)?|pwd|secret(?:key)?|(?:_|master)auth|psk)(?:_\w+|\.key)?"
)
_PASSWORD_WORD = rf"[\w.-]*{_PASSWORD_CLUE}"
_COLOUR = r"(?:\x1b\[[\d;]*m)*"
_QUOTE = rf"""(?:{_COLOUR}(?:\\*["']|&quot;))"""
_SIGN = rf"{_QUOTE}?\]?{_COLOUR}{_TYPE}[ \t]*(?::?=|:-?|=>)[ \t]*"
_WRAPPED = (
    rf"""(?:{_CLOSE}{_TYPE}[ \t]*(?::?=(?: ?[(\\])?|=>|:(?: [>|][-+]?| \()?)"""
    r"""|["'],|["']?[)\]]? (?:\|\||\?\?|or)|</key>|>)"""
)
_VALUE_IS = r"""(?:\\?["']?value\\?["']? ?:[ \t]*|(?:value|default)(?: +=[ \t]*|=))"""
_FLAG = (
    r"""(?i:\b(?:is_?)?(?:secret|sensitive|masked|secured)\\?["']?[ \t]*"""
    r"""(?::[ \t]*true|= (?-i:true)))"""
    r"""|(?i:\btype\\?["']?:[ \t]*\\?["']?(?:secret|securestring)\b)"""
)

FORMATS = (
    Format("private-key", ARMOUR, lambda text, _: private_key_spans(text)),
    _token(
        "private-key", "LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)", r"[\w+/=]+"
    ),
    _token("age-key", "AGE-SECRET-KEY-(?:PQ-)?1", f"{_ALNUM}{{20,}}"),
    # OpenAI, Anthropic, OpenRouter, DeepSeek, OpenCode Zen and many more.
    _token("api-key", "sk-", f"{_URL64}{{20,}}"),
    _token("api-key", "gsk_|xai-|pplx-|r8_|csk-|sk_", rf"{_ALNUM}{{24,}}\b"),
    _token("api-key", "fw_", rf"{_ALNUM}{{22,26}}\b"),
    _token("api-key", "pcsk_|lsv2_|jina_", r"\w{30,}"),
    _token("api-key", "nvapi-|tvly-|tgp_v1_|ABSK|bedrock-api-key-", r"[\w+/=-]{28,}"),
    _token("opencode-key", "oc_sk_", f"{_URL64}{{16,}}"),
    _token("vercel-key", "vc[kpiar]_", r"\w{20,}"),
    _token("stripe-key", "[sr]k_(?:live|test)_|whsec_", f"{_ALNUM}{{16,}}"),
    _token("huggingface-token", "hf_", f"{_ALNUM}{{30,}}"),
    _token("github-token", "gh[pousr]_", f"{_ALNUM}{{20,}}"),
    _token("github-token", "github_pat_", r"\w{22,}"),
    _token("gitlab-token", "gl(?:pat|dt|rt|ptt|cbt|oas)-", r"[\w-]{20,}(?:\.\w\w\.\w{9,})?"),
    _token("aws-key", "A[KS]IA", r"[A-Z0-9]{16}\b"),
    _token("google-key", "AIza", f"{_URL64}{{30,}}"),
    _token("google-key", r"GOCSPX-|ya29\.(?:c\.)?|1//0", f"{_URL64}{{24,}}"),
    _token("slack-token", "xox[abcdeoprs]-|xapp-", "[A-Za-z0-9-]{10,}"),
    _token("npm-token", "npm_", f"{_ALNUM}{{30,}}"),
    _token("pypi-token", "pypi-Ag", f"{_URL64}{{30,}}"),
    _token("sendgrid-key", r"SG\.", r"[\w-]{16,}\.[\w-]{16,}"),
    _token("twilio-key", "SK", r"[0-9a-f]{32}\b"),
    _token("databricks-token", "dapi", r"[0-9a-f]{32}\b"),
    _token("telegram-token", r"(?:bot)?\d{8,10}:AA", f"{_URL64}{{32,}}", r"\d:AA"),
    _token("vault-token", r"hv[sbr]\.", f"{_URL64}{{24,}}"),
    _token("terraform-token", rf"{_ALNUM}{{14}}\.atlasv1\.", f"{_URL64}{{30,}}", "atlasv1"),
    _token("sentry-token", "sntry[su]_", r"[\w+/=]{30,}"),
    _token("atlassian-token", "ATATT3", r"[\w=-]{30,}"),
    _token("digitalocean-token", "do[opr]_v1_", f"{_ALNUM}{{32,}}"),
    _token("shopify-token", "shp(?:at|ca|pa|ss)_", f"{_ALNUM}{{32,}}"),
    _token("supabase-key", "sbp_|sb_secret_", f"{_URL64}{{22,}}"),
    _token("docker-token", "dckr_[po]at_", f"{_URL64}{{24,}}"),
    _token("tailscale-key", "tskey-", f"{_URL64}{{24,}}"),
    _token("doppler-token", r"dp\.(?:pt|st|sa|ct)\.(?:[a-z_]+\.)?", f"{_ALNUM}{{30,}}"),
    _token("token", "lin_api_|ntn_|nfp_|glsa_|rubygems_|hrku_|cf(?:ut|at|k)_", r"\w{30,}"),
    _token(
        "token", "pscale_(?:tkn|pw)_|figd_|PMAK-|NRAK-|pul-|xkeysib-|sq0(?:atp|csp)-", r"[\w-]{22,}"
    ),
    _token("jwt", "eyJ", r"[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    Format(
        "webhook",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)"
        r"/(?:[A-Z0-9]+/)+([\w-]{20,})",
        _if(_is_credential),
        # Posting to it is its only use, so a request that holds one is not a leak.
        certain=False,
    ),
    Format("bearer-token", r"(?i:bearer)(?: +|%20)(\w[\w.~+/-]{15,}=*)", _if(_is_credential)),
    Format("bearer-token", r"(?i:authorization)\W+Bot +([\w.-]{20,})", _if(_is_credential)),
    Format(
        "cookie",
        r"(?i:cookie\W?: (?:[^\n]*?[ ;])??\W?[\w.-]*(?:sess(?:ion)?_?(?:id)?|sid))"
        r"=([\w.%:+/=-]{16,})",
        _if(_is_credential),
        certain=False,
        clue="(?i:cookie)",
    ),
    Format(
        "secret",
        r"(?:(?i:api key(?: provided| is)?:?|unseal key \d:) |::add-mask::)([\w+/=-]{20,})",
        _if(_is_credential),
        certain=False,
    ),
    Format("basic-auth", r"(?i:basic) +([A-Za-z0-9+/]{8,}=*)", _if(_is_login), certain=False),
    Format(
        "password",
        # Digits and then `?` or `#` are a port, after which the `@` is no part of the address.
        r"""://[\w.%+~@-]*:(\d*[^\s\d/?#"'`\\<>\[\]{}()|][^\s/"'`\\<>\[\]{}()|]*|\d+)@""",
        _each(password_at),
        certain=False,
    ),
    Format(
        "password",
        r"\w:([^\s:\"'`\\]{6,})@tcp\(",
        _each(password_at),
        certain=False,
        clue="@tcp",
    ),
    # A key in the place of a user's name.
    Format("secret", r"://([\w-]{20,})(?::|:x-oauth-basic)?@", _if(is_generated), certain=False),
    Format("secret", r"""\s(?:-u|--user) ["']?([\w-]{20,}):""", _if(is_generated), certain=False),
    Format(
        "secret",
        r"[?&](?:key|sig|appid|X-Amz-Signature)=([\w%+/=-]{30,})",
        _if(is_generated),
        certain=False,
    ),
    _option("curl", rf"{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}"),
    _option("https?|xh", rf"{_ARGUMENTS}(?:-a|--auth)[ =]{_USER}"),
    _option(r"mysql\w*|mariadb[\w-]*|7z", f"{_ARGUMENTS}-p"),
    _option(r"(?:docker|podman|registry|az|oc|cf) login|mongo\w*|twine", f"{_ARGUMENTS}-p "),
    _option("sqlplus|sqlldr|sqlcl|expdp|impdp|rman", rf"(?: +-\w+| target)* +{_ORACLE_USER}", "@"),
    _option("jdbc:oracle", rf":\w+:{_ORACLE_USER}", "@"),
    _option("sshpass", " +-p ?"),
    _option("redis-cli", f"{_ARGUMENTS}-a "),
    _assignment(
        _SECRET_WORD,
        (rf"{_CLOSE}{_TYPE}[ \t]*(?:[:?]?=|:-?|=>|===?)[ \t]*", 6),
        (">", 6),
        # `name: DB_PASSWORD` and then `value: …`, as Kubernetes and its like list variables.
        (rf"""{_CLOSE},?(?: |(?:\r?\n|\\n)[\s\d:|+-]*)["']?value["']?[:=] ?""", 6),
        (r"""(?:\\*["'], ?| is:? |[ \t]+)""", 16),
    ),
    _assignment(f"--{_SECRET_WORD}", (" +", 6)),
    Format(
        "password",
        r"""(?i:pass(?:word|phrase) is:? |identified by |login \S+\s+password """
        r"""|(?:with|login|encrypted) password )"""
        r"""["'`]?([\w@!#%^*+-]*\d[\w@!#%^*+-]*)""",
        _each(lambda text, span: password_at(text, span) if span[1] - span[0] > 5 else ()),
        certain=False,
    ),
    _whole_value(
        _PASSWORD_WORD,
        rf"""{_SIGN}[bru]?{_QUOTE}()[^\s"']""",
        rf"""{_SIGN}{_COLOUR}()[^\s"'\x1b]{{8}}""",
        rf"""(?:{_CLOSE}, ?|\(|\)? (?:\|\||\?\?|or) | +){_QUOTE}()[^\s"']""",
        clue=rf"{_PASSWORD_CLUE}(?: *[^\w\s.]| or | string)",
    ),
    _whole_value(
        r"[\w.-]*(?i:password|storepass|keypass|requirepass|masterauth)",
        r"[ \t]+()\S*?\d",
        clue=r"(?i:password|\wpass|masterauth)[ \t]+\S*\d",
    ),
    _whole_value(
        _SECRET_WORD,
        rf"""{_CLOSE}\x1b\[[\d;]*m{_SIGN}{_COLOUR}{_QUOTE}?()\w""",
        rf"""(?:{_SIGN}\x1b\[[\d;]*m["']?|\)? (?:\|\||\?\?|or) ["']|["']>)()[\w+/-]{{8}}""",
        clue=rf"""\x1b|{_SECRET_CLUE}(?:\)? (?:\|\||\?\?|or) ["']|["']>\w)""",
    ),
    _whole_value(
        _PASSWORD_WORD,
        r"""[ \t]*[=:][ \t]*()(?:\w+ \w+(?: \w|\d)|[^\s"'=:]*?[&;()<>|$\[\]{}][^\s,;)])""",
        clue=r"(?i:pass(?:word|wd|phrase)?|pwd) ?[=:] *"
        r"""(?:\w+ \w+(?: \w|\d)|[^\s"']*[&;(<>|$\[{]\S)""",
        read=rest_of_line,
    )._replace(may_be_program=True),
    _below(
        _WRAPPED + NEXT_LINE,
        clue=rf"{_SECRET_CLUE}{_WRAPPED}[ \t]*(?:\r?\n|\\n|#|//)",
    ),
    # The same `value: …` or `default=…` as above, past any listing's prefix.
    _below(
        f"{_CLOSE},?{NEXT_LINE}{_VALUE_IS}",
        clue=r"""[\s"'+-](?:value\\?["']? ?:|value ?= ?["']|default ?= ?["'])""",
    ),
    _below(
        _WRAPPED + NEXT_ADDED_LINE, f"{_CLOSE},?{NEXT_ADDED_LINE}{_VALUE_IS}", clue=r"\n\+[ \t]"
    ),
    # An option whose value follows a backslash, on the next line.
    _below(rf" +\\{NEXT_LINE}", clue=rf"{_SECRET_CLUE} +\\\r?\n"),
    # Terraform's `variable "db_password" {`, with its default some lines down.
    _below(r'" \{(?:[^\n{}]*\n){1,4}[^\n{}]*?default += ', clue=r'default += "'),
    Format(
        "secret",
        r"""value["']?: ?["']?([^\s"',]{6,})["']?,?\s*["']?name["']?: ?["']?([\w.-]+)""",
        lambda text, matches: (
            span for each in matches for span in value_above(text, each.span(2), each.span(1))
        ),
        certain=False,
        clue=r"""[\s"']name["']?: ?["']?[A-Z]""",
        spans_syntax=True,
        may_be_program=True,
    ),
    Format(
        "secret",
        f"({_FLAG})",
        _each(flagged_value),
        certain=False,
        spans_syntax=True,
        may_be_program=True,
    ),
)
