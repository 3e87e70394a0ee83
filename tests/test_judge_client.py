import asyncio
import json
import socket
from contextlib import aclosing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.judge.cache import ReplyCache
from jevtui.judge.client import Inquiry, Judge, Questions
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.providers import PROVIDERS, choose_deployment
from jevtui.judge.questions import Choice, Noul, Rating, validated_reply
from jevtui.settings.models import Settings
from tests.support.agent import until
from tests.support.judge_double import Canned, JudgeDouble
from tests.support.user import BIN, made_up_secret

QUESTIONS = {
    "yes": Noul(instructions="Is it?"),
    "pick": Choice(instructions="Which?", criteria={"a": "A", "b": None}),
    "rate": Rating(instructions="How much?", criteria=["low", "high"]),
}
ANSWERS = {
    "yes": {"type": "noul", "noul": 0.5},
    "pick": {"type": "choice", "choice": "a", "probabilities": {"a": 0.6, "b": 0.4}},
    "rate": {"type": "score", "score": 0.3, "probabilities": {"0": 0.7, "1": 0.3}},
}
AT_ONCE = {"retry-after-ms": "0", "retry-after": "600"}


@pytest.fixture
async def ask(judge):
    async with aclosing(Judge(ReplyCache())) as client:

        def ask(state="text", environment=judge.environment, **options):
            deployment = choose_deployment(Settings(), environment)
            return client.ask(deployment, Inquiry(state, Questions(QUESTIONS), **options))

        yield ask


def test_the_double_passes_the_compatibility_suite(user, judge):
    done = user.run(BIN / "jevcompat", "test", judge.origin, "--key", judge.key)

    assert done.returncode == 0, done.stdout
    assert "MUST 32/32" in done.stdout


@pytest.mark.parametrize(
    ("status", "body", "fault", "calls"),
    [
        (
            400,
            {"error": {"message": 'upstream: {"error_type":"max_tokens_exceeded"}'}},
            "TOO_LONG",
            1,
        ),
        (400, {"detail": {"error_type": "api_usage_error", "message": "no model"}}, "MODEL", 1),
        (401, {"error": "bad key"}, "KEY", 1),
        (402, {"message": "no credit"}, "FUNDS", 1),
        (403, {"detail": "not permitted"}, "FORBIDDEN", 1),
        (403, "<html>Blocked</html>", "FIREWALL", 1),
        (404, "", "ENDPOINT", 1),
        (413, "", "TOO_LARGE", 1),
        (422, {"detail": [{"loc": ["body"], "msg": "missing", "type": "x"}]}, "INVALID", 1),
        (422, {"detail": "Upstream unavailable"}, "OUTAGE", 3),
        (408, "", "TIMEOUT", 3),
        (429, "", "RATE_LIMIT", 3),
        (500, "", "OUTAGE", 3),
        (529, "", "OVERLOADED", 3),
        (200, "<html>Sign in</html>", "NONSENSE", 1),
    ],
)
async def test_each_error_has_its_message_and_only_passing_ones_are_retried(
    ask, judge, status, body, fault, calls
):
    judge.canned.extend([Canned(status, body, AT_ONCE)] * 3)

    with pytest.raises(JudgeError) as raised:
        await ask()

    assert str(raised.value).startswith(Fault[fault].value)
    assert len(judge.requests) == calls


async def test_a_wait_longer_than_the_budget_is_not_sat_out(ask, judge):
    judge.canned.append(Canned(429, "", {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}))

    with pytest.raises(JudgeError, match="rate"):
        await ask()


async def test_a_closed_port_is_unreachable(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        environment = {"JEV_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}/"}
        with pytest.raises(JudgeError, match="cannot be reached"):
            await ask(environment=environment, retries=0)


async def test_a_redirect_is_not_followed_and_the_key_is_not_repeated(ask, judge):
    with JudgeDouble() as other:
        judge.canned.append(Canned(307, {"detail": judge.key}, {"location": other.url}))
        with pytest.raises(JudgeError) as raised:
            await ask()

    assert other.requests == []
    assert judge.key not in str(raised.value)


async def test_identical_requests_in_flight_share_one_call(ask, judge):
    judge.may_answer.clear()
    first, *others = [asyncio.create_task(ask(use_cache=False)) for _ in range(5)]
    await until(lambda: judge.requests)

    first.cancel()
    judge.may_answer.set()

    assert [each.reply.yes("yes") for each in await asyncio.gather(*others)] == [0.5] * 4
    assert len(judge.requests) == 1


async def test_calls_share_a_connection_and_repeats_come_from_the_cache(ask, judge):
    results = [await ask(state) for state in ("a", "b", "c", "a")]

    assert [each.from_cache for each in results] == [False, False, False, True]
    assert (len(judge.requests), len(judge.connections)) == (3, 1)


async def test_a_secret_anywhere_in_the_state_is_scrubbed(ask, judge):
    secret = made_up_secret("sk-")

    await ask({"deep": [{secret: f"line\n{secret}"}]})

    assert secret not in judge.requests[0]


@pytest.mark.parametrize(
    ("question", "change"),
    [
        ("yes", {"noul": 1.7}),
        ("yes", {"noul": float("nan")}),
        ("yes", {"noul": True}),
        ("yes", {"noul": "0.9"}),
        ("yes", ANSWERS["rate"]),
        ("pick", {"choice": "c"}),
        ("pick", {"choice": "b"}),
        ("pick", {"probabilities": {"a": 0.6, "b": 0.1}}),
        ("pick", {"probabilities": {"a": 1.0}}),
        ("rate", {"score": 2.0}),
        ("extra", ANSWERS["yes"]),
    ],
)
def test_impossible_answers_are_refused(question, change):
    answers = ANSWERS | {question: ANSWERS.get(question, {}) | change}

    assert (
        validated_reply(json.dumps({"answers": ANSWERS, "x_new": 1}), QUESTIONS).yes("yes") == 0.5
    )
    with pytest.raises(JudgeError, match="makes no sense"):
        validated_reply(json.dumps({"answers": answers}), QUESTIONS)


@given(st.none() | st.booleans() | st.floats() | st.integers() | st.text())
def test_only_a_probability_passes_as_one(value):
    body = json.dumps({"answers": {"yes": {"type": "noul", "noul": value}}})
    try:
        accepted = validated_reply(body, {"yes": QUESTIONS["yes"]}).yes("yes") == value
    except JudgeError:
        accepted = False

    assert accepted == (type(value) in (int, float) and 0 <= value <= 1)


def test_nothing_leaves_the_machine_until_a_judge_is_chosen():
    assert (
        choose_deployment(Settings(), {"OPENROUTER_API_KEY": "k", "OPENCODE_API_KEY": "k"}) is None
    )
    assert choose_deployment(Settings(), {"TYPESAFE_API_KEY": "k"}).model == "jev-1.14.0"


def test_a_key_goes_only_to_its_own_deployment():
    keys = {provider.key_variable: provider.key_variable for provider in PROVIDERS.values()}

    for name, provider in PROVIDERS.items():
        assert choose_deployment(Settings(provider=name), keys).key == provider.key_variable
    assert choose_deployment(Settings(provider="https://judge.example/v1"), keys).key == ""
    with pytest.raises(JudgeError, match="must be https"):
        choose_deployment(Settings(provider="http://judge.example/v1"), keys)
    with pytest.raises(JudgeError, match="OPENROUTER_API_KEY"):
        choose_deployment(Settings(provider="openrouter"), {"TYPESAFE_API_KEY": "k"})
