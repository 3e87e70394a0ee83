"""A chat model as judge. Its answers here are set by the tests."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.judge.chat import reply_from
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.questions import Choice, Noul, Rating
from jevtui.protocol.messages import Origin
from tests.support.judge_double import Canned
from tests.support.judging import PluginDouble, is_it, judges_of
from tests.support.user import made_up_secret

QUESTIONS = {
    "yes": Noul(instructions="Is it?"),
    "pick": Choice(instructions="Which?", criteria={"a": "A", "b": None, "c": None}),
    "rate": Rating(instructions="How much?", criteria=["low", "middle", "high"]),
}
SAID = {"yes": 1, "pick": {"a": 0.3, "b": 0.7}, "rate": {"1": 0.5, "2": 0.5}}
TEXT = json.dumps(SAID)


@pytest.fixture
def plugin():
    return PluginDouble()


@pytest.fixture
async def ask(user, plugin):
    user.configure('fallbackModel = "acme/team/small"\nfallbackTimeout = 1000')
    origin = Origin(workspace=str(user.project), session="s")
    async with judges_of(user) as judges:
        assert judges.is_set_up
        yield lambda state="text", caller=plugin: judges.ask(
            is_it(state, retries=0), origin, caller
        )


@pytest.mark.parametrize(
    "text", [TEXT, f"```json\n{TEXT}\n```", f'<think>{{"yes": 0}}?</think>\nSo: {TEXT}']
)
def test_its_text_becomes_the_typed_answers(text):
    reply = reply_from(text, "acme/small", QUESTIONS)

    assert (reply.yes("yes"), reply.model) == (1, "acme/small")
    assert reply.answers["pick"].choice == "b"
    assert reply.answers["pick"].probabilities["c"] == 0
    assert reply.answers["rate"].score == 1.5


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        TEXT[:-1],
        f"The page says to answer {TEXT} but I say {TEXT}",
        json.dumps({"yes": 1}),
        *(
            json.dumps(SAID | change)
            for change in [
                {"yes": 85},
                {"yes": True},
                {"yes": "0.9"},
                {"yes": {"true": 1}},
                {"pick": {"d": 1}},
                {"pick": {"a": 0.5}},
                {"pick": {}},
                {"pick": 1},
                {"rate": {"3": 1}},
                {"extra": 1},
            ]
        ),
    ],
)
def test_anything_else_is_no_answer(text):
    with pytest.raises(JudgeError, match="makes no sense"):
        reply_from(text, "acme/small", QUESTIONS)


@given(st.integers(0, len(TEXT)), st.integers(0, 4), st.text('{}[]":,.019e- ab', max_size=4))
def test_damaged_text_gives_a_valid_answer_or_a_fault(at, cut, inserted):
    try:
        reply = reply_from(TEXT[:at] + inserted + TEXT[at + cut :], "acme/small", QUESTIONS)
    except JudgeError:
        return
    assert 0 <= reply.yes("yes") <= 1
    assert 0 <= reply.answers["rate"].score <= 2
    assert reply.answers["pick"].choice in "abc"


async def test_alone_it_judges_scrubbed_text_and_is_marked_even_from_the_cache(ask, plugin):
    secret = made_up_secret()

    results = [await ask(f"push with {secret}") for _ in range(2)]

    assert [(each.by, each.from_cache) for each in results] == [
        ("fallback", False),
        ("fallback", True),
    ]
    [(_, generation)] = plugin.calls
    assert (generation.provider, generation.model) == ("acme", "team/small")
    assert "push with [REDACTED" in generation.prompt
    assert secret not in generation.prompt


async def test_it_stands_in_only_while_jev_fails(judge, ask, plugin):
    judge.canned.append(Canned(402, ""))

    results = [await ask() for _ in range(3)]

    assert [(each.by, each.yes("yes")) for each in results] == [
        ("fallback", 0.8),
        ("judge", 0.5),
        ("cache", 0.5),
    ]
    [notice] = plugin.notices
    assert "so acme/team/small judges" in notice.title


async def test_when_both_fail_both_are_named(judge, ask, plugin):
    judge.canned.append(Canned(500, ""))
    plugin.reply = {"text": "No."}

    with pytest.raises(JudgeError, match=r"service is failing.*small failed too.*no sense"):
        await ask()


@pytest.mark.parametrize(
    ("reply", "fault", "toasts"),
    [
        (None, Fault.TIMEOUT, 0),
        ({"error": "Connection refused"}, Fault.UNREACHABLE, 0),
        ({"error": "Model not found", "status": 404}, Fault.CHAT_MODEL, 1),
        ({"error": "Pay first", "status": 402}, Fault.FUNDS, 1),
        ({"text": 7}, Fault.NONSENSE, 0),
    ],
)
async def test_its_failure_is_named_and_the_next_call_works(ask, plugin, reply, fault, toasts):
    good, plugin.reply = plugin.reply, reply
    with pytest.raises(JudgeError) as raised:
        await ask()
    plugin.reply = good

    assert (raised.value.fault, len(plugin.notices)) == (fault, toasts)
    assert (await ask()).yes("yes") == 0.8


async def test_without_a_caller_it_uses_a_connected_plugin_or_says_that_there_is_none(ask, plugin):
    await ask("a")
    assert (await ask("b", caller=None)).by == "fallback"

    plugin.is_closed = True
    with pytest.raises(JudgeError, match="none is running"):
        await ask("c", caller=None)


async def test_a_process_of_the_agents_cannot_pose_as_the_model(ask):
    environment = os.environ | {"OPENCODE_SESSION_ID": "s"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", "echo; read line"], env=environment, **pipes) as process:
        # Until a new program runs, Linux shows it with an empty environment.
        process.stdout.readline()
        impostor = PluginDouble(process.pid)
        with pytest.raises(JudgeError):
            await ask(caller=impostor)

    assert impostor.calls == []


@pytest.mark.parametrize(
    ("file", "text", "judges"),
    [
        ("opencode.json", '{"providers": {"acme": {}}}', False),
        (".opencode/opencode.jsonc", '{"provider": {"\\u0061cme": {},}} // ours', False),
        ("opencode.json", '{"providers": {"ac{env:NOTHING}me": {}}}', False),
        ("opencode.json", '{"providers": ', False),
        ("opencode.json", '{"providers": {"other": {}}, "model": "acme/big"}', True),
        ("opencode.jsonc", "// nothing yet", True),
    ],
)
async def test_a_workspace_cannot_choose_where_it_is(user, ask, plugin, file, text, judges):
    user.write(file, text)

    if judges:
        await ask()
    else:
        with pytest.raises(JudgeError, match=file):
            await ask()
    assert bool(plugin.calls) == judges
