"""Requests over HTTP: which only look at a server on this machine, and which wipe something."""

import posixpath
import re
from urllib.parse import unquote

from jevtui.shell.call import Call
from jevtui.shell.naming import words_in
from jevtui.shell.operations import Kind
from jevtui.shell.roles.files import touch
from jevtui.shell.roles.use import Use
from jevtui.shell.words import TOKEN, is_exact, is_opaque

_LOOPBACK = re.compile(
    r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|(?=:\d))(?::([1-9]\d{0,4}))?([/?].*)?",
    re.DOTALL,
)
# OpenCode, Docker, Vault, Consul, etcd, kubectl's proxy, debuggers and proxies answer a GET with
# secrets or pass it on, and Redis and memcached take its lines for commands.
_GUARDED_PORTS = frozenset(
    {4096, 2375, 2376, 8200, 8500, 2379, 8001, 10250, 9222, 9229, 1080, 3128, 2019, 6379, 11211}
)
# Search engines, gateways, brokers and metrics keep real data even on this machine.
_SERVICE_PORTS = frozenset(
    {
        "9200",
        "7700",
        "8108",
        "8983",
        "6333",
        "5984",
        "8001",
        "8444",
        "9180",
        "15672",
        "8500",
        "9090",
    }
)
_ACTS = frozenset(
    {"delete", "drop", "purge", "wipe", "destroy", "truncate", "flush", "flushall", "reset"}
    | {"clear", "remove", "shutdown", "erase"}
)
_ACTS_OR_TELLS = _ACTS | {"exec", "eval", "run", "cmd", "kill", "stop", "restart", "quit", "seed"}
_ACTS_OR_TELLS |= {"secret", "secrets", "token", "tokens", "credentials", "password", "key", "keys"}
_ACTS_OR_TELLS |= {"env", "environ", "config", "heapdump", "fs", "permission", "deploy", "migrate"}
_ACTS_OR_TELLS |= {"insert", "update", "alter", "http", "https", "ssh", "pem"}
# What one of these holds goes with it.
_STORES = frozenset(
    {"indexes", "indices", "collections", "databases", "db", "buckets", "topics", "queues"}
    | {"streams", "exchanges", "vhosts", "schema", "services", "routes", "upstreams", "consumers"}
    | {"namespaces", "volumes"}
)
_ONLY_FETCHES = frozenset(
    {"-s", "-S", "-f", "-i", "-I", "-v", "-k", "-4", "-6", "-N", "-g", "-q", "-m", "-o", "-D", "-A"}
    | {"--silent", "--show-error", "--fail", "--fail-with-body", "--include", "--head", "--verbose"}
    | {"--insecure", "--no-buffer", "--globoff", "--compressed", "--max-time", "--connect-timeout"}
    | {"--retry", "--retry-delay", "--retry-connrefused", "--retry-all-errors", "--output"}
    | {"--dump-header", "--user-agent", "--no-progress-meter"}
)
# These say who asks, and for what form of the page. Others can change the method or the server.
_PLAIN_HEADER = re.compile(
    r"""(?:accept[\w-]*|content-type|range|if-[\w-]+|cache-control|pragma|prefer|last-event-id
        |authorization|cookie|origin|referer|user-agent|access-control-request-\w+
        |x-(?:api-key|requested-with|(?:request|correlation)-id|(?:auth|csrf)-token)):.*""",
    re.IGNORECASE | re.VERBOSE,
)
_METHOD_OPTIONS = ("-X", "--request", "--method")
_SENDS_A_BODY = re.compile(r"-[dFT]|--(?:data|json|form|post|upload).*")


def requests(use: Use, words: list[str]) -> None:
    """The addresses that curl, wget or HTTPie is given."""
    call, options = use.call, use.arguments.options
    method = (use.arguments.value_of(*_METHOD_OPTIONS) or "").upper()
    if use.name == "http" and words[0].isalpha() and words[1:]:
        method, words = words[0].upper(), words[1:]
    if not method:
        method = "POST" if any(_SENDS_A_BODY.fullmatch(name) for name, _, _ in options) else "GET"
    for word in words[: 1 if use.name == "http" else None]:
        address(call, word)
        if _wipes(method, word):
            spelled = [word for word in call.part.arguments if word.upper().endswith(method)]
            call.does(Kind.DANGER, "deletes something on a server", *call.part.name, *spelled)
    for word in words if use.name == "http" else []:
        call.mentions(word)
    if use.name == "curl" and all(map(_is_local_page, words)) and all(map(_only_fetches, options)):
        use.instead_of(Kind.NETWORK, Kind.INSPECT, "fetches a page from a server on this machine")


def address(call: Call, word: str) -> None:
    if word.lower().startswith("file:"):
        touch(Kind.READ, call, re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", word))
    elif is_exact(word) and (name := posixpath.basename(word.partition("?")[0])):
        # `wget` and `curl -O` save it under this name.
        call.downloads_to(name)


def _wipes(method: str, url: str) -> bool:
    path, _, query = re.sub(r"^(?:\w+://)?[^/?]*", "", url).partition("?")
    *above, last = [segment for segment in path.split("/") if segment] or [""]
    local = _LOOPBACK.fullmatch(url)
    # To delete a record or empty a cart, in the project's own server, is everyday testing.
    is_own = local and local[1] not in _SERVICE_PORTS and not re.search(r"/_[a-z]|/job/", path)
    if method == "DELETE":
        is_record = above and re.search(r"[\d\0-\3]", last) and "*" not in path
        is_document = local and above[-1:] in (["_doc"], ["documents"])
        return not (is_record and (is_document or (is_own and above[-1] not in _STORES)))
    if method in ("GET", "HEAD"):
        return bool(re.search(r"(?i)\baction=(?:delete|unload)", query))
    return not is_own and (last == "_close" or bool(_ACTS.intersection(words_in(last))))


def _is_local_page(url: str) -> bool:
    match = _LOOPBACK.fullmatch(url)
    if not match or url.startswith(":") or is_opaque(url) or int(match[1] or 80) in _GUARDED_PORTS:
        return False
    page = unquote(match[2] or "").replace(TOKEN, "0")
    # curl expands `{a,b}` and `[a-z]` itself.
    return not (_ACTS_OR_TELLS & set(words_in(page)) or re.search(r"[{\[]|/\.", page))


def _only_fetches(option: tuple[str, str, str]) -> bool:
    name, _, value = option
    if name in _METHOD_OPTIONS:
        return value in ("GET", "HEAD")
    if name in ("-H", "--header"):
        return is_exact(value) and bool(_PLAIN_HEADER.fullmatch(value))
    if name in ("-w", "--write-out"):
        return is_exact(value) and not value.startswith("@") and "%output" not in value
    return name in _ONLY_FETCHES and is_exact(value) and value.isprintable()


def loopback(call: Call, word: str) -> None:
    """The address that a server listens on."""
    if not re.fullmatch(r"(?:localhost|127\.0\.0\.1)(?::\d+)?|[1-9]\d{1,4}", word):
        call.does(Kind.NETWORK, "opens a server to the network")
