"""Every method of a real engine, with arguments from its own schema and with garbage."""

import json
import os
import socket
from itertools import count
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jevtui.client.commands import ensure_engine
from jevtui.engine.server import Engine
from jevtui.ledger.store import Ledger
from jevtui.protocol.rpc import ErrorCode
from tests.support.examples import scaled
from tests.support.judge_double import JudgeDouble
from tests.support.user import User

CONFIG = """
doneCheck.auto = true
find = true
compaction = true
effort.auto = true
approvals.holdTimeout = {attended = 0, unattended = 0}
screen.tools = "all"
[watchers]
needsHuman = true
errorSeverity = true
sensitiveEdit = true
questions = {judge = true, dashboard = false}
"""
WORDS = ["", "ls", "shell", "edit", "read", "webfetch", ".env", "..", "~", "\0", "a/b", "abcdef"]
WORDS += ["sudo id", "frob $(", "x" * 5000, "-", "*"]
# No URL and no absolute path: a command would go and read it.
TEXT = st.text(st.characters(codec="utf-8", exclude_characters=":/"), max_size=8)
NUMBERS = st.integers(-2, 3) | st.sampled_from([2**63, -(2**63) - 1, 10**30])
ANYTHING = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.floats(allow_nan=False) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


def fitting(schema, root, named):
    """Values that a JSON schema of ours allows. `named` gives those of some properties."""
    if "$ref" in schema:
        return st.deferred(lambda: fitting(root["$defs"][schema["$ref"][8:]], root, named))
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return st.sampled_from(choices)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return st.one_of([fitting(each, root, named) for each in choices])
    match schema.get("type"):
        case "object" if "properties" in schema:
            optional = {
                name: named[name] if name in named else fitting(each, root, named)
                for name, each in schema["properties"].items()
            }
            required = {name: optional.pop(name) for name in schema.get("required", ())}
            return st.fixed_dictionaries(required, optional=optional)
        case "object" if isinstance(values := schema.get("additionalProperties"), dict):
            return st.dictionaries(st.sampled_from(WORDS), fitting(values, root, named), max_size=2)
        case "array":
            items = fitting(schema.get("items", {}), root, named)
            return st.lists(
                items, min_size=(least := schema.get("minItems", 0)), max_size=least + 2
            )
        case "string":
            return st.sampled_from(WORDS) | TEXT
        case "integer":
            return NUMBERS
        case "number":
            return NUMBERS | st.floats(allow_nan=False, allow_infinity=False)
        case "boolean":
            return st.booleans()
        case "null":
            return st.none()
    return ANYTHING


class Client:
    def __init__(self, user, connection):
        self.user, self._connection = user, connection
        self._lines = connection.makefile("rb")
        self._ids = count(1)

    def send(self, line):
        self._connection.sendall(line + b"\n")

    def reply(self):
        """The engine's next reply. Its own calls are refused meanwhile."""
        while "method" in (message := json.loads(self._lines.readline())):
            if "id" in message:
                self.send(json.dumps({"id": message["id"], "error": "Not here."}).encode())
        return message

    def call(self, method, params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self.send(json.dumps(request).replace("Infinity", "1e308").encode())
        reply = self.reply()
        assert reply["id"] == request["id"]
        assert reply.get("error", {}).get("code") != ErrorCode.INTERNAL, reply
        return reply


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with User(tmp_path_factory.mktemp("fuzz")) as user, JudgeDouble() as judge:
        user.configure(CONFIG)
        with mock.patch.dict(os.environ, user.environment | judge.environment, clear=True):
            ensure_engine(user.locations)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(20)
            connection.connect(str(user.locations.socket))
            client = Client(user, connection)
            assert client.call("engine.status", {})["result"]["problems"] == {}
            yield client


@pytest.fixture(scope="module")
def schemas(client):
    locations = client.user.locations
    methods = Engine(locations, [0], Ledger(locations.ledger), []).all_methods()
    return {name: method.params.model_json_schema() for name, method in methods.items()}


def test_every_method_answers_once_and_never_with_a_fault_of_its_own(client, schemas):
    folders = st.sampled_from([str(client.user.project), str(client.user.home / "nowhere")])
    named = {"workspace": folders, "project": folders, "variables": st.just({})}
    assert schemas.keys() >= {"approval.request", "result.guard", "routing.route"}

    for method, schema in schemas.items():
        valid = fitting(schema, schema, named)
        keys = st.sampled_from(sorted(schema["properties"].keys() - named.keys()) or ["other"])
        spoilt = st.builds(lambda params, key, value: params | {key: value}, valid, keys, ANYTHING)

        @settings(max_examples=scaled(25))
        @given(st.just(method), valid | spoilt)
        def check(method, params):
            client.call(method, params)

        check()

    assert "Traceback" not in client.user.locations.log.read_text()
    assert client.call("engine.status", {})["result"]["problems"] == {}


def test_every_tool_and_command_answers_whatever_it_is_given(client):
    origin = {"workspace": str(client.user.project), "session": "s"}
    offers = client.call("offers.list", origin)["result"]
    calls = [
        (method, offer["name"], fitting(schema, schema, {}) | ANYTHING)
        for method, kind in (("tool.call", "tools"), ("command.run", "commands"))
        for offer in offers[kind]
        for schema in [offer["input"] or {"type": "string"}]
    ]
    assert len(calls) > 5

    for method, name, arguments in calls:

        @settings(max_examples=scaled(15))
        @given(st.just(method), st.just(name), arguments)
        def check(method, name, arguments):
            client.call(method, origin | {"name": name, "arguments": arguments})

        check()


VALID = b'{"jsonrpc":"2.0","id":"x","method":"approval.pending","params":{}}'
MANGLED = st.builds(
    lambda at, cut, junk: VALID[:at] + junk + VALID[at + cut :],
    st.integers(0, len(VALID)),
    st.integers(0, 5),
    st.binary(max_size=4),
)
ENVELOPES = st.dictionaries(
    st.sampled_from(["id", "method", "params", "result", "error"]), ANYTHING
)


@given(st.binary() | MANGLED | (ENVELOPES | ANYTHING).map(lambda each: json.dumps(each).encode()))
def test_no_line_costs_the_connection(client, line):
    client.send(line)
    client.send(b'{"id":"last","method":"engine.status"}')

    while (reply := client.reply())["id"] != "last":
        assert reply.get("error", {}).get("code") != ErrorCode.INTERNAL
    assert "result" in reply
