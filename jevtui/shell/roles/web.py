"""Requests over HTTP: which only look at a server on this machine, and which wipe something."""

import posixpath
import re
from urllib.parse import unquote, unquote_plus

from jevtui.shell.call import Call
from jevtui.shell.languages.inline import inspect_sql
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
    {"9200", "9201", "7700", "8108", "8983", "6333", "19530", "5984", "8123", "8086", "7474"}
    | {"8001", "8444", "9180", "2019", "15672", "8161", "8500", "8200", "2379", "9090", "9093"}
)
_SERVICE_PATH = re.compile(r"/_[a-z]|/job/|/solr/|/admin/tsdb/")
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
    | {"namespaces", "volumes", "manifests", "index", "cores", "snapshots", "datasources"}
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
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "PURGE", "OPTIONS"})
_OVERRIDE = re.compile(r"(?i)(?:x-(?:http-)?method(?:-override)?: *|\b_method=)(\w+)")
_SENDS_A_BODY = re.compile(r"-[dFT]|--(?:data|json|form|post|upload|body|raw).*")
# Solr's and Elasticsearch's commands, and GraphQL's mutations.
_DELETING_BODY = re.compile(
    r"""<delete> | "(?:delete|remove_index)"\s*:\s*[{\[]
    | \bmutation\b[^{]{0,300}\{\s*(?:\w+:\s*)?\w{0,60}?(?i:delete|remove|destroy|purge)""",
    re.VERBOSE,
)
_STATEMENT = re.compile(r"""(?is)(?:^|\b(?:q|query|sql|statement)\W{1,4})(\w+\s.*)""")
_WGET_ONLY_FETCHES = frozenset(
    {"-q", "-S", "-O", "-T", "-t", "-nv", "--quiet", "--server-response", "--output-document"}
    | {"--timeout", "--tries", "--spider", "--no-verbose", "--retry-connrefused", "--waitretry"}
    | {"--no-check-certificate", "--content-on-error"}
)


def requests(use: Use, words: list[str]) -> None:
    """The addresses that curl, wget or HTTPie is given."""
    call, options = use.call, use.arguments.options
    methods = [value.upper() for name, _, value in options if name in _METHOD_OPTIONS]
    bodies = [value for name, _, value in options if _SENDS_A_BODY.fullmatch(name)]
    urls = words
    if use.name == "http":
        # An option that is not listed leaves its value in front of the method.
        start = next((i for i, word in enumerate(words[:-1]) if word.upper() in _METHODS), None)
        if start is not None:
            methods, words = [words[start].upper()], words[start + 1 :]
        urls = words[:1]
        bodies += [word for word in words[1:] if re.match(r"[^=:]+:?=(?!=)", word)]
        for word in words:
            call.mentions(word)
    methods += map(str.upper, _OVERRIDE.findall(" ".join(call.part.arguments)))
    for url in urls:
        _address(call, url)
        for method in methods or ["POST" if bodies else "GET"]:
            if _wipes(method, url, " ".join(bodies)):
                spelled = [word for word in call.part.arguments if word.upper().endswith(method)]
                call.does(Kind.DANGER, "deletes something on a server", *call.part.name, *spelled)
        if not _is_own_server(url):
            # Some databases take their statements over HTTP.
            for text in [unquote_plus(url.partition("?")[2]), *bodies]:
                if statement := _STATEMENT.search(text):
                    inspect_sql(call, statement[1])
    if all(map(_is_local_page, urls)) and _only_fetches(use):
        use.instead_of(Kind.NETWORK, Kind.INSPECT, "fetches a page from a server on this machine")


def _address(call: Call, word: str) -> None:
    if word.lower().startswith("file:"):
        touch(Kind.READ, call, re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", word))
    elif is_exact(word) and (name := posixpath.basename(word.partition("?")[0])):
        # `wget` and `curl -O` save it under this name.
        call.downloads_to(name)


def _is_own_server(url: str) -> bool:
    local = _LOOPBACK.fullmatch(url)
    path = (local[2] or "").partition("?")[0] if local else ""
    return bool(local and local[1] not in _SERVICE_PORTS and not _SERVICE_PATH.search(path))


def _wipes(method: str, url: str, body: str) -> bool:
    path, _, query = re.sub(r"^(?:\w+://)?[^/?]*", "", url).partition("?")
    *above, last = [segment for segment in path.split("/") if segment] or [""]
    # To delete a record or empty a cart, in the project's own server, is everyday testing.
    is_own = _is_own_server(url)
    if method == "DELETE":
        is_record = above and re.search(r"[\d\0-\3]", last) and "*" not in path
        is_document = _LOOPBACK.fullmatch(url) and above[-1:] in (["_doc"], ["documents"])
        return not (is_record and (is_document or (is_own and above[-1] not in _STORES)))
    if re.search(r"(?i)\baction=(?:delete|unload)", query):
        return True
    if method in ("GET", "HEAD") or is_own:
        return False
    is_grave = last in ("_close", "_restore") or path.endswith("/_cluster/settings")
    says_so = _ACTS.intersection(words_in(f"{method} {last}")) or _DELETING_BODY.search(body)
    return is_grave or bool(says_so)


def _is_local_page(url: str) -> bool:
    match = _LOOPBACK.fullmatch(url)
    if not match or url.startswith(":") or is_opaque(url) or int(match[1] or 80) in _GUARDED_PORTS:
        return False
    page = unquote(match[2] or "").replace(TOKEN, "0")
    # curl expands `{a,b}` and `[a-z]` itself, and `//host` may be where a redirect leads.
    return not (_ACTS_OR_TELLS & set(words_in(page)) or re.search(r"[{\[\\]|/[./]", page))


def _only_fetches(use: Use) -> bool:
    if use.name == "curl":
        harmless = _ONLY_FETCHES
    elif use.name == "wget" and use.has("-O", "--output-document", "--spider"):
        # Otherwise it saves the page under a name that it takes from the address.
        harmless = _WGET_ONLY_FETCHES
    else:
        return False
    return all(_is_harmless(name, value, harmless) for name, _, value in use.arguments.options)


def _is_harmless(name: str, value: str, harmless: frozenset[str]) -> bool:
    if name in _METHOD_OPTIONS:
        return value in ("GET", "HEAD")
    is_curl = harmless is _ONLY_FETCHES
    if name == "--header" or (is_curl and name == "-H"):
        return is_exact(value) and bool(_PLAIN_HEADER.fullmatch(value))
    if is_curl and name in ("-w", "--write-out"):
        return is_exact(value) and not value.startswith("@") and "%output" not in value
    return name in harmless and is_exact(value) and value.isprintable()


def loopback(call: Call, word: str) -> None:
    """The address that a server listens on."""
    if not re.fullmatch(r"(?:localhost|127\.0\.0\.1)(?::\d+)?|[1-9]\d{1,4}", word):
        call.does(Kind.NETWORK, "opens a server to the network")
