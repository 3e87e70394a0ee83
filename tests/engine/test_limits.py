"""The page of limits against the code, and the main limits against an engine with little memory."""

import ast
import asyncio
import importlib
import re
import resource
import socket
import sys

import psutil
import pytest

from jevtui.client.commands import running_pid
from jevtui.engine.approvals import MAX_RESOURCES
from jevtui.engine.connection import MAX_MESSAGE_VALUES, MAX_OPEN_BYTES, MAX_OPEN_CALLS
from jevtui.engine.wire import MAX_UNREAD_NEWS_BYTES
from jevtui.errors import JevtuiError
from jevtui.features.inbox import MAX_WAITING
from jevtui.ledger import store
from jevtui.protocol import MAX_MESSAGE_BYTES, rpc
from jevtui.protocol.messages import Verdict
from jevtui.shell import limits
from tests.support.agent import Agent, until
from tests.support.user import REPOSITORY

PACKAGE = REPOSITORY / "jevtui"
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20}
ROOM_BYTES = 200 * 2**20


def documented():
    figures = {}
    page = (REPOSITORY / "docs/reference/limits.md").read_text()
    for limit, constants in re.findall(r"(?m)^\|[^|]+\|([^|]+)\|[^|]+\| (`.+`) \|$", page):
        file, *names = re.findall(r"`(.+?)`", constants)
        numbers = re.findall(r"(\d[\d,.]*) ?([KM]iB)?", limit)
        for name, (number, unit) in zip(names, numbers, strict=True):
            figures[file, name] = float(number.replace(",", "")) * UNITS[unit]
    return figures


def value_of(file, name):
    if file.endswith(".js"):
        return int(re.search(rf"const {name} = ([\d_]+)\n", (PACKAGE / file).read_text())[1])
    module = f"jevtui/{file}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return getattr(importlib.import_module(module), name)


def constants_in(path):
    if path.suffix == ".js":
        return re.findall(r"const (MAX_\w+) =", path.read_text())
    if "MAX_" not in (source := path.read_text()):
        return []
    names = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]
    return [n.id for n in names if isinstance(n.ctx, ast.Store) and n.id.startswith("MAX_")]


def test_the_page_gives_every_limit_as_the_code_has_it():
    figures = documented()
    constants = {
        (str(path.relative_to(PACKAGE)), name)
        for path in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.js")]
        for name in constants_in(path)
    }

    assert figures == {constant: value_of(*constant) for constant in figures}
    assert constants - figures.keys() == set()


@pytest.fixture
async def agent(user):
    """Its engine can take only so much more memory, where the system can cap that."""
    async with Agent(user) as agent:
        await agent.call("offers.list", workspace=str(user.project))
        if sys.platform == "linux":
            engine = psutil.Process(running_pid(user.locations))
            cap = engine.memory_info().data + ROOM_BYTES
            engine.rlimit(resource.RLIMIT_DATA, (cap, cap))
        yield agent
        assert (await agent.request("ls"))["effect"] == "allow"


@pytest.mark.slow
async def test_a_message_past_a_limit_is_refused_with_that_limit(agent):
    deep = []
    for _ in range(210):
        deep = [deep]
    cases = [
        (f"{MAX_MESSAGE_BYTES:,} bytes", {"detail": "x" * 8 * MAX_MESSAGE_BYTES}),
        (f"{MAX_MESSAGE_VALUES:,} values", {"hostRules": [{}] * (MAX_MESSAGE_BYTES // 4)}),
        (f"{MAX_MESSAGE_VALUES:,} values", {"resources": [""] * (MAX_MESSAGE_BYTES // 4)}),
        ("wrong or missing", {"hostRules": [{}] * (MAX_MESSAGE_VALUES // 3)}),
        ("recursion limit", {"detail": deep}),
        (f"{MAX_RESOURCES:,} files", {"resources": ["a"] * (MAX_RESOURCES + 1)}),
    ]

    for complaint, fields in cases:
        with pytest.raises(JevtuiError, match=complaint):
            await agent.request("a", "edit", **fields)


async def test_punctuation_inside_a_text_is_not_counted_as_values(agent, user):
    text = '{"a": [1, 2], "b\\\\": "\\""},' * MAX_MESSAGE_VALUES
    text = text[: MAX_MESSAGE_BYTES // 4]

    given = {"workspace": str(user.project), "source": "data.json", "texts": [text]}

    assert await agent.call("text.scrub", **given) is None


async def test_a_command_past_a_limit_is_held_with_that_limit(agent):
    cases = [
        (limits.MAX_COMMAND_BYTES, "echo " + "x" * 10 * limits.MAX_COMMAND_BYTES),
        (limits.MAX_PARTS, "ls;" * 10 * limits.MAX_PARTS),
        (
            limits.MAX_NESTING,
            "echo $(" * 2 * limits.MAX_NESTING + "ls" + ")" * 2 * limits.MAX_NESTING,
        ),
        (limits.MAX_WORDS, "echo" + " x" * 5 * limits.MAX_WORDS),
        (limits.MAX_WORK_BYTES, "a=xxxxxxxx;" + "a=$a$a;" * 60 + "echo $a"),
    ]

    for limit, command in cases:
        _, card = await agent.waits(command)

        assert card["verdict"]["effect"] == "hold"
        assert f" {limit:,} " in card["verdict"]["reason"]


@pytest.mark.slow
async def test_past_the_waits_of_one_client_its_oldest_is_denied_and_no_others(agent, user):
    async with Agent(user) as other:
        bystander, _ = await other.waits("sudo id")

        first, *rest = [agent.request(f"sudo id {n}") for n in range(MAX_WAITING + 1)]

        assert f"Over {MAX_WAITING} requests" in (await first)["message"]
        assert not any(each.done() for each in [bystander, *rest])


@pytest.mark.slow
async def test_a_burst_of_quick_calls_is_answered_whole_and_holds_up_nobody(agent, user):
    async with Agent(user) as other:
        burst = [agent.request(f"ls {n}") for n in range(3 * MAX_OPEN_CALLS)]
        await burst[0]

        await other.request("ls")

        assert not burst[-1].done()
        assert {each["effect"] for each in await asyncio.gather(*burst)} == {"allow"}


@pytest.mark.parametrize(
    ("size", "fit"), [(0, MAX_OPEN_CALLS), (MAX_OPEN_BYTES // 8, 7)], ids=["calls", "bytes"]
)
async def test_past_a_clients_unanswered_calls_the_next_is_refused(user, size, fit):
    query = {"text": "Which?", "options": [{"label": "This"}]}
    asked = {"workspace": str(user.project), "queries": [query], "padding": " " * size}
    async with Agent(user) as other:
        async with Agent(user) as agent:
            waiting = [agent.call("question.ask", id=str(n), **asked) for n in range(fit + 1)]
            *waiting, refused = map(asyncio.ensure_future, waiting)

            with pytest.raises(JevtuiError, match="Too much is unanswered"):
                await refused

            assert len(await other.call("question.pending")) == fit
        await asyncio.gather(*waiting, return_exceptions=True)


@pytest.mark.slow
async def test_a_dashboard_that_never_reads_is_dropped(agent, user):
    with socket.socket(socket.AF_UNIX) as stalled:
        stalled.connect(str(user.locations.socket))
        stalled.sendall(rpc.request(1, "dashboard.attach", {}))

        for _ in range(MAX_UNREAD_NEWS_BYTES // 250_000 + 5):
            await agent.request("frob " + "x" * 250_000)

        await until(lambda: "stopped reading" in user.locations.log.read_text())


async def test_a_ledger_that_cannot_be_written_keeps_every_answer_of_the_person(user, monkeypatch):
    monkeypatch.setattr(store, "MAX_QUEUED_WRITES", 2)
    obstacle = user.write(user.locations.ledger.parent)
    ledger = store.Ledger(user.locations.ledger)
    blank = dict.fromkeys(
        ["project", "session", "call", "action", "subject", "slice", "reason"], ""
    )

    for number, by in enumerate(["local", "local", "local", "person"]):
        ledger.record(Verdict(id=str(number), time=0, effect="allow", by=by, ms=0, **blank))
        await ledger.flush()
    obstacle.unlink()
    await ledger.close()

    assert list(user.ledger_rows()) == ["0", "1", "3"]
