"""Which model and effort the real OpenCode sends each turn to."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from jevtui.client.commands import stop_engine
from tests.support.chat_model import LAST_WORDS, reads
from tests.support.hosts import both_hosts, only_version_1, version_1_cannot
from tests.support.judge_double import Canned
from tests.support.opencode_server import SUMMARY, ChatModels
from tests.support.user import eventually

AUTO = "jevtui/auto"
SETTINGS = """
screen = false
[auto]
enable = true
aliases = ["Jev"]
candidates = ["local/large", "local/vanished", "local/medium", "local/small", "local/broken"]
fallback = "local/medium"
"""
WITH_EFFORT = SETTINGS + "[effort]\nauto = true\n"


@pytest.fixture(autouse=True)
def routed(user, judge):
    """The judge picks the option that a prompt starts with, or gives the odds in it, as JSON."""
    user.configure(SETTINGS)

    def as_the_prompt_says(state, name, question):
        prompt = state.get("prompt", "")
        return json.loads(prompt) if prompt.startswith("{") else prompt.partition(" ")[0] or None

    judge.answer_with = as_the_prompt_says


@pytest.fixture
def model():
    with ChatModels() as models:
        yield models


def decisions(user, count):
    def rows():
        found = [row for row in user.json_lines("log") if row["feature"] == "routing"]
        return len(found) >= count and sorted(found, key=lambda row: row["time"])

    return eventually(rows)


@both_hosts
def test_each_turn_runs_on_the_judges_pick_and_returns_to_auto(opencode, user, judge):
    user.configure(WITH_EFFORT)
    session = opencode.serve().session(AUTO)

    session.turn("local/small#low", rests_on=AUTO)
    session.turn("local/large#high", rests_on=AUTO)
    session.turn(
        '{"local/small#low": 0.4, "local/medium#low": 0.3, "local/large#low": 0.3}', rests_on=AUTO
    )
    judge.canned.append(Canned(401, {"detail": "No."}))
    session.turn("local/small#high", rests_on=AUTO)

    assert opencode.model.steps_served == [
        ("small", "low"),
        ("large", "high"),
        ("large", "high"),
        ("medium", None),
    ]
    rows = decisions(user, 4)
    assert [row["outcome"] for row in rows] == ["switched", "switched", "stayed", "switched"]
    assert rows[1]["facts"]["from"] == "local/small#low"
    assert "unsure" in rows[2]["reason"]
    assert "local/vanished" not in "".join(judge.requests)


def test_a_manual_pick_wins_whenever_it_is_made(opencode, judge):
    models, session = opencode.model, opencode.serve().session("local/puppet")
    session.turn("local/small", rests_on="local/puppet")
    assert not judge.requests

    session.select(AUTO)
    judge.may_answer.clear()
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(session.turn, "local/small", rests_on="local/large")
        eventually(lambda: judge.requests)
        session.select("local/large")
        judge.may_answer.set()
        turn.result()

    session.select(AUTO)
    models.may_answer.clear()
    session.post("prompt", text="local/small")
    eventually(lambda: len(models.steps_served) == 3)
    session.select("local/medium")
    models.may_answer.set()
    session.wait()
    session.turn("local/small", rests_on="local/medium")

    assert [model for model, _ in models.steps_served] == ["puppet", "large", "small", "medium"]


def test_a_prompt_in_the_middle_of_a_turn_only_moves_it_up(opencode):
    models, session = opencode.model, opencode.serve().session(AUTO)
    for first, second in (("large", "small"), ("medium", "large")):
        served = len(models.steps_served)
        models.may_answer.clear()
        session.post("prompt", text=f"local/{first}")
        eventually(lambda served=served: len(models.steps_served) > served)
        session.post("prompt", text=f"local/{second}")
        models.may_answer.set()
        session.wait()
        session.comes_to_rest_on(AUTO)

    assert [model for model, _ in models.steps_served] == ["large", "large", "medium", "large"]


@both_hosts
def test_effort_alone_is_routed_unless_the_person_picked_one(opencode, user):
    user.configure("screen = false\n[effort]\nauto = true")
    session = opencode.serve().session("local/large")

    session.turn("local/large#low", rests_on="local/large")
    session.select("local/large#high")
    session.turn("local/large#low", rests_on="local/large#high")

    assert opencode.model.steps_served == [("large", "low"), ("large", "high")]


@both_hosts
def test_a_long_session_keeps_its_cache_and_a_window_that_fits(opencode, user, judge):
    opencode.model.prompt_tokens = 150_000
    session = opencode.serve().session(AUTO)

    session.turn("local/large", rests_on=AUTO)
    session.turn("local/medium", rests_on=AUTO)

    assert opencode.model.steps_served == [("large", None)] * 2
    assert "local/small" not in json.loads(judge.requests[-1])["questions"]["route"]["criteria"]
    assert "prompt cache" in decisions(user, 2)[1]["reason"]


@both_hosts
def test_two_sessions_are_routed_apart_while_the_judge_is_slow(opencode, judge):
    server = opencode.serve()
    sessions = {name: server.session(AUTO) for name in ("small", "large")}
    judge.may_answer.clear()
    with ThreadPoolExecutor() as pool:
        turns = [
            pool.submit(session.turn, f"local/{name}", rests_on=AUTO)
            for name, session in sessions.items()
        ]
        eventually(lambda: len(judge.requests) == 2)
        judge.may_answer.set()
        for turn in turns:
            turn.result()

    steps = [request for request in opencode.model.requests if request.get("tools")]
    assert sorted(step["model"] for step in steps) == ["large", "small"]
    assert all(f"local/{step['model']}" in str(step["messages"][-1]) for step in steps)


@both_hosts
def test_a_pick_that_fails_gives_way_to_the_fallback(opencode):
    models, server = opencode.model, opencode.serve()
    models.out_of_order.add("small")
    server.session(AUTO).turn("local/small", rests_on=AUTO)
    assert models.steps_served == [("small", None), ("medium", None)]


def test_a_pick_that_cannot_be_loaded_gives_way_too(opencode):
    models, session = opencode.model, opencode.serve().session(AUTO)
    session.post("prompt", text="local/broken")
    eventually(lambda: models.turns_finished == 1)
    session.wait()
    session.comes_to_rest_on(AUTO)
    assert models.steps_served == [("medium", None)]
    assert "local/broken" in str(models.conversation)


def test_work_that_starts_without_a_prompt_runs_on_the_last_model(opencode):
    models, session = opencode.model, opencode.serve().session(AUTO)
    session.turn("local/large", rests_on=AUTO)

    session.post("synthetic", text="A job has finished.")
    session.wait()
    session.comes_to_rest_on(AUTO)
    assert models.steps_served == [("large", None)] * 2
    first, second = (request["messages"] for request in models.requests if request.get("tools"))
    assert second[: len(first)] == first, "the prompt cache is lost"
    replies = [each for each in session.messages if each["type"] == "assistant"]
    assert [(each["model"]["id"], each.get("error")) for each in replies] == [("large", None)] * 2

    assert session.post("generate", prompt="An aside.")["text"]
    assert models.requests[-1]["model"] == "large"

    before = len(models.requests)
    session.compact()
    compaction = next(each for each in session.messages if each["type"] == "compaction")
    assert compaction.get("summary") == SUMMARY, compaction
    assert {request["model"] for request in models.requests[before:]} == {"large"}
    assert LAST_WORDS in str(models.requests[-1]["messages"])

    session.post("synthetic", text="Another job has finished.")
    session.wait()
    assert models.steps_served == [("large", None)] * 3


@only_version_1
def test_compacting_on_auto_goes_to_the_last_model(opencode):
    session = opencode.serve().session(AUTO)
    session.turn("local/large", rests_on=AUTO)

    session.compact()

    assert SUMMARY in [part.get("text") for part in session.messages[-1]["parts"]]
    assert opencode.model.requests[-1]["model"] == "large"


@both_hosts
def test_a_summary_on_auto_must_fit_the_last_picks_window(opencode, user):
    compaction = "[compaction]\nenabled = true\nlive = false\npreserveRecentMessages = 2\n"
    user.configure(SETTINGS + compaction)
    session = opencode.serve().session(AUTO)
    wordy = "local/small" + " and so on" * 21_000
    opencode.model.steps.extend(reads(user, 5))
    for text in ("local/small", wordy, "local/small", "local/small", "local/small"):
        session.turn(text, rests_on=AUTO)

    session.compact()

    [row] = eventually(lambda: [r for r in user.json_lines("log") if r["feature"] == "compaction"])
    assert "maxSummaryTokens is 50,000" in row["reason"]


@both_hosts
def test_a_subagent_runs_on_its_parents_pick(opencode):
    task = {"agent": "general", "description": "Look", "prompt": "local/small"}
    opencode.run(("subagent", task), options=("--auto", "-m", AUTO), task="local/large")

    assert opencode.model.steps_served == [("large", None)] * 3


def test_turns_go_on_without_an_engine(opencode, user):
    server = opencode.serve()
    session = server.session(AUTO)
    session.turn("local/large", rests_on=AUTO)

    opencode.start_engine_with("false")
    stop_engine(user.locations)
    server.restart()
    session.post("synthetic", text="A job has finished.")
    session.wait()
    session.comes_to_rest_on(AUTO)
    server.session(AUTO).turn("local/small", rests_on=AUTO)

    assert [model for model, _ in opencode.model.steps_served] == ["large", "large", "medium"]


@version_1_cannot("keep a hidden entry in the picker")
def test_switching_off_leaves_each_session_on_its_last_model(opencode, user, judge):
    server = opencode.serve()
    prompted, woken = server.session(AUTO), server.session(AUTO)
    prompted.turn("local/large", rests_on=AUTO)
    woken.turn("local/small", rests_on=AUTO)

    user.configure("screen = false")
    server.restart()
    prompted.turn("local/small", rests_on="local/large")
    woken.post("synthetic", text="A job has finished.")
    woken.wait()

    assert opencode.model.steps_served[2:] == [("large", None), ("small", None)]
    assert woken.model == "local/small"
    assert len(judge.requests) == 2


@both_hosts
def test_auto_as_the_default_model_goes_on_across_runs(opencode):
    opencode.install(model=AUTO)

    opencode.run(task="local/small")
    opencode.run(options=("--auto", "--continue"), task="local/large")
    opencode.run(options=("--auto", "--continue", "-m", "local/large"), task="local/small")

    assert [model for model, _ in opencode.model.steps_served] == ["small", "large", "large"]


@both_hosts
def test_auto_is_picked_in_the_terminal_and_shown_again_after_the_turn(opencode):
    tui = opencode.tui()
    tui.type("/models")
    tui.wait_for("Auto (Jev)")
    tui.type("autoj")
    tui.wait_for("Small", present=False)
    tui.wait_for("Auto (Jev)")

    for count, name in enumerate(("small", "large"), 1):
        tui.type(f"local/{name}")
        eventually(lambda count=count: opencode.model.turns_finished == count)
        eventually(lambda count=count: tui.screen.count(LAST_WORDS) == count)
        eventually(lambda: "Auto (Jev)" in "".join(tui.screen.splitlines()[-6:]))

    assert opencode.model.steps_served == [("small", None), ("large", None)]
