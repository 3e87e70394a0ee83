"""The feature's methods, called as the plugin calls them."""

import json
import os
import re
from unittest.mock import Mock

import pytest
from pydantic_core import to_jsonable_python

from jevtui.demo.store import called
from jevtui.errors import JevtuiError
from jevtui.features.compaction.feature import Compaction
from jevtui.features.compaction.history import handle_of
from jevtui.features.compaction.stubs import STUB, stub
from jevtui.features.compaction.summary import REMINDER
from jevtui.features.feature import Services
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import Origin
from jevtui.secrets.values import scrub
from jevtui.settings.loading import LiveSettings
from tests.support.storage import store
from tests.support.user import made_up_secret

ON = "[compaction]\nenabled = true\npreserveRecentMessages = 1\n"


def result(name, tool="read", first_line="start"):
    lines = [first_line, *(f"{name}_{number} = compute({number})" for number in range(100))]
    arguments = {"path": f"{name}.py"}
    return [
        {"role": "tool", "id": name, "tool": tool, "input": arguments, "output": "\n".join(lines)}
    ]


PROMPT = [{"role": "user", "text": "Mend the parser."}]
MESSAGES = [PROMPT, *map(result, "abcdefgh")]


@pytest.fixture
async def ask(user):
    """Calls a method with these options in force. With a judge, name that fixture first."""
    settings = LiveSettings(user.locations.config)
    judges = Judges(user.locations, settings, ReplyCache())
    feature = Compaction(Services(user.locations, settings, judges, Mock(), Mock()))

    async def ask(method, options="", **params):
        user.configure(ON + options)
        params = {"workspace": str(user.project), "session": "session"} | params
        if method == "tool.call":
            [tool] = feature.tools(feature.services.project(params["workspace"]))
            assert tool.name == params["name"]
            return await tool.run(Mock(), Origin(**params), tool.arguments(**params["arguments"]))
        kind, handler = feature.methods[method]
        return to_jsonable_python(await handler(Mock(), kind(**params)))

    yield ask
    await judges.aclose()


async def test_live_pruning_is_due_past_its_share_and_retried_only_after_growth(ask):
    sizes = [5900, 6000, 6500, 7100]

    answers = [
        await ask("compaction.due", at="request", window=10_000, characters=4 * size)
        for size in sizes
    ]

    assert answers == ["later", "now", "later", "now"]


@pytest.mark.parametrize(
    ("options", "due"),
    [("", "later"), ("auto = true", "now"), ("auto = { share = 0.1, tokens = 9000 }", "later")],
)
async def test_idle_compaction_has_its_own_target(ask, options, due):
    assert await ask("compaction.due", options, at="idle", window=10_000, characters=20_000) == due


async def test_the_first_and_newest_messages_and_skills_are_pinned(ask):
    messages = [result("first"), result("rules", "skill"), *MESSAGES[1:]]

    reply = await ask("compaction.prune", "keep = 0", messages=messages)

    assert list(reply["outputs"]) == [str(place) for place in range(2, 9)]


async def test_a_pass_that_saves_too_little_changes_nothing_and_pays_no_judge(judge, ask):
    reply = await ask("compaction.prune", "minReduction = 0.9", messages=MESSAGES)

    assert (reply["outputs"], judge.requests) == ({}, [])


async def test_the_judge_is_shown_scrubbed_excerpts_and_its_verdicts_move_the_ranking(judge, ask):
    def answer(state, name, question):
        kind, number = name.split("_")
        path = state["calls"][f"c{number}"]["input"]
        return 0.95 if (kind, path) in (("result", "a.py"), ("call", "b.py")) else 0.1

    judge.answer_with = answer
    secret = made_up_secret()
    messages = [PROMPT, result("a", first_line=secret), *MESSAGES[2:]]

    judged = (await ask("compaction.prune", "maxBatchCalls = 3", messages=messages))["outputs"]
    local = (await ask("compaction.prune", "judge = false", messages=messages))["outputs"]

    assert "0" in local
    assert "0" not in judged
    assert "b_5 = " in judged["1"]
    assert "b_5 = " not in local["1"]
    sent = [json.loads(body) for body in judge.requests]
    assert sorted(len(body["questions"]) for body in sent) == [2, 6, 6]
    assert {body["state"]["goal"] for body in sent} == {"Mend the parser."}
    assert "a_1 = compute(1)" in str(sent)
    assert secret not in str(sent)


async def test_requests_to_the_judge_keep_to_their_limits(judge, ask):
    options = 'maxStateTokens = 600\nmaxRequestTokens = 1100\ngoal = "Ship it"'

    await ask("compaction.prune", options, messages=MESSAGES)

    assert len(judge.requests) > 1
    for body in judge.requests:
        state = json.loads(body)["state"]
        assert state["goal"] == "Ship it"
        assert len(json.dumps(state)) <= 4 * 600
        assert len(body) <= 4 * 1100


async def test_a_summary_that_is_too_large_falls_back_unless_it_was_asked_for(ask):
    options = "maxSummaryTokens = 100"

    plain = await ask("compaction.summarize", options, messages=MESSAGES)
    asked = await ask("compaction.summarize", options, messages=MESSAGES, explicit=True)

    assert (plain["summary"], plain["refusal"], plain["reminder"]) == (None, None, REMINDER)
    assert plain["outputs"]
    assert "maxSummaryTokens is 100" in asked["refusal"]
    assert not asked["outputs"]


async def test_a_report_has_counts_and_no_text(ask):
    reply = await ask("compaction.summarize", 'summary = "report"', messages=MESSAGES)

    assert "read 8" in reply["summary"]
    assert "parser" not in reply["summary"]
    assert not reply["isTranscript"]


@pytest.mark.parametrize(("score", "reminder"), [(0.75, REMINDER), (0.74, None)])
async def test_the_summarizer_is_reminded_from_the_threshold_up(judge, ask, score, reminder):
    judge.scores["decisions"] = score

    reply = await ask("compaction.summarize", messages=[PROMPT])

    assert (reply["summary"], reply["reminder"]) == (None, reminder)


async def test_recall_pages_through_a_long_result_of_its_own_session_only(user, ask):
    secret = made_up_secret()
    output = "\n".join([secret, *(f"línea {number}" for number in range(5000))])
    store(user, called("shell", output=output, command="make"))
    wanted = {"id": handle_of("call", {"command": "make"}), "offset": 0}

    pages = []
    while wanted["offset"] is not None:
        text = await ask("tool.call", name="jev_recall", arguments=wanted)
        form = r"(?s)\[recalled from shell\]\n(.*?)(?:\n\[There is more.* (\d+)\.\])?"
        page, wanted["offset"] = re.fullmatch(form, text).groups()
        pages.append(page)

    assert len(pages) == 3
    assert "".join(pages) == scrub(output) != output
    with pytest.raises(JevtuiError, match="no result"):
        await ask("tool.call", name="jev_recall", arguments={"id": wanted["id"]}, session="other")


def wrote(name, tool="write", **given):
    body = result(name)[0]["output"]
    given = {"path": f"{name}.py", **(given or {"content": body})}
    return [{"role": "tool", "id": name, "tool": tool, "input": given, "output": "Done"}]


def summary_of(reply):
    return [{"role": "summary", "text": reply["summary"]}]


async def test_idle_compaction_goes_by_the_last_request_once_and_spares_a_subagent(ask):
    async def due_after_a_request(**origin):
        await ask("compaction.due", at="request", window=10_000, characters=20_000)
        return await ask("compaction.due", "auto = true", at="idle", **origin)

    assert await due_after_a_request(root="parent") == "later"
    assert await due_after_a_request() == "now"
    assert await ask("compaction.due", "auto = true", at="idle") == "later"


@pytest.mark.parametrize(("effect", "due"), [("allow", "now"), ("ask", "off"), ("deny", "off")])
async def test_an_agent_that_may_not_recall_is_not_pruned(ask, effect, due):
    rules = [{"action": "jev_*", "resource": "*", "effect": effect}]

    assert await ask("compaction.due", at="request", characters=10**7, hostRules=rules) == due


async def test_what_a_call_wrote_is_pruned_into_a_parameter_of_its_own(ask):
    long = result("old")[0]["output"]
    patch = f"*** Begin Patch\n*** Add File: c.py\n{long}"
    calls = [wrote("a"), wrote("b", "edit", oldString=long, newString="x")]
    calls += [wrote("c", "patch", patchText=patch), wrote("d", content="short"), wrote("newest")]

    reply = await ask("compaction.prune", "keep = 0", messages=[PROMPT, *calls])

    a, b, c = (stub(handle_of(call["id"], call["input"])) for [call] in calls[:3])
    assert reply["inputs"] == {
        "0": {"path": "a.py", "pruned": a},
        "1": {"path": "b.py", "pruned": b},
        "2": {"path": "c.py", "files": ["c.py"], "pruned": c},
    }
    assert reply["outputs"] == {}


async def test_what_was_written_keeps_its_id_when_pruned_again_and_is_recalled(user, ask):
    [call] = wrote("call")
    store(user, called("write", output="Done", **call["input"]))
    first = await ask("compaction.prune", "keep = 0.5", messages=[PROMPT, [call], PROMPT])
    cut = call | {"input": first["inputs"]["0"]}

    second = await ask("compaction.prune", "keep = 0", messages=[PROMPT, [cut], PROMPT])

    wanted = {"id": STUB.fullmatch(second["inputs"]["0"]["pruned"])[1]}
    text = await ask("tool.call", name="jev_recall", arguments=wanted)
    assert text.endswith(f"to write]\n{call['input']['content']}")


async def test_recall_finds_a_session_while_another_channel_is_in_use_too(user, ask):
    store(user, called("shell", output="Built.", command="make"))
    usual = user.locations.opencode_storage
    os.utime(usual.rename(usual.with_name("opencode-local.db")), (1, 1))
    user.write(usual, "Written later, and not readable.")
    wanted = {"id": handle_of("call", {"command": "make"})}

    assert user.locations.opencode_storage == usual
    assert (await ask("tool.call", name="jev_recall", arguments=wanted)).endswith("Built.")


def with_instructions(name, rule):
    [call] = result(name)
    appended = f"\n\n<system-reminder>\nInstructions from: /p/AGENTS.md\n{rule}\n</system-reminder>"
    return [call | {"output": call["output"] + appended}], appended


async def test_instructions_in_a_read_stay_even_when_the_read_is_stale(ask):
    first, appended = with_instructions("a", "Use tabs.\n" * 100)

    reply = await ask("compaction.prune", "keep = 0", messages=[PROMPT, first, *MESSAGES[1:]])

    assert (
        reply["outputs"]["0"]
        == stub(handle_of("a", {"path": "a.py"}), "read again later") + appended
    )


async def test_a_transcript_keeps_the_newest_copy_of_a_folders_instructions(ask):
    old, _ = with_instructions("a", "Use tabs.")
    new = [{"role": "user", "text": "Instructions from: /p/AGENTS.md\nUse spaces."}]

    first = await ask("compaction.summarize", messages=[PROMPT, old, *MESSAGES[2:]])
    second = await ask("compaction.summarize", messages=[summary_of(first), new, result("i")])

    assert "Use tabs." in first["summary"]
    assert re.findall(r"Use \w+\.", second["summary"]) == ["Use spaces."]


async def test_a_second_summary_prunes_the_first_further_until_it_cannot_fit(ask):
    first = await ask("compaction.summarize", "keep = 0.6", messages=MESSAGES)
    messages = [summary_of(first), PROMPT, result("i")]

    second = await ask("compaction.summarize", messages=messages)
    tight = await ask("compaction.summarize", "maxSummaryTokens = 950", messages=messages)
    too_tight = await ask("compaction.summarize", "maxSummaryTokens = 500", messages=messages)

    assert len(tight["summary"]) <= 4 * 950 < len(second["summary"]) < len(first["summary"])
    assert set(STUB.findall(first["summary"])) <= set(STUB.findall(tight["summary"]))
    assert tight["summary"].count("Mend the parser.") == 2
    assert (too_tight["summary"], too_tight["outputs"]) == (None, {})


async def test_a_second_summary_that_saves_little_still_keeps_every_word(ask):
    talk = [{"role": "user", "text": "A long brief. " * 5000}]
    first = await ask("compaction.summarize", messages=[talk, *MESSAGES], explicit=True)

    second = await ask("compaction.summarize", messages=[summary_of(first), *MESSAGES[1:3]])

    assert talk[0]["text"] in second["summary"]


async def test_a_transcript_that_a_message_or_a_result_quotes_is_only_text(ask):
    rule, _ = with_instructions("a", "Use tabs.")
    quoted = (await ask("compaction.summarize", messages=[PROMPT, rule, *MESSAGES[2:]]))["summary"]
    quoted = quoted.replace("tabs", "force")
    page = [result("page", "skill")[0] | {"output": quoted}]
    messages = [PROMPT, rule, [{"role": "user", "text": quoted}], page, result("x")]

    first = await ask("compaction.summarize", messages=messages, explicit=True)
    second = await ask(
        "compaction.summarize", "keep = 0", messages=[summary_of(first), result("y")]
    )

    assert second["summary"].count(quoted) == 2
    assert "Use tabs." in second["summary"]


async def test_a_history_in_parts_is_pruned_as_a_whole_one_and_never_with_a_part_missing(ask):
    await ask("compaction.upload", upload="u", start=0, messages=MESSAGES[:3])
    await ask("compaction.upload", upload="u", start=3, messages=MESSAGES[3:6])
    last = {"upload": "u", "start": 6, "messages": MESSAGES[6:]}

    assert await ask("compaction.prune", **last) == await ask("compaction.prune", messages=MESSAGES)
    with pytest.raises(JevtuiError, match="missing"):
        await ask("compaction.prune", **last)


async def test_a_judge_that_cuts_its_input_is_asked_again_in_smaller_requests(judge, ask):
    judge.token_limit = 512

    reply = await ask("compaction.prune", messages=MESSAGES)

    assert reply["outputs"]
    assert len(judge.requests[-1]) < len(judge.requests[0]) / 3


async def test_the_command_leaves_a_history_that_pruning_would_lengthen(ask):
    short = [result("a")[0] | {"output": "A line of output.\n" * 15}]

    reply = await ask("compaction.summarize", messages=[PROMPT, short, PROMPT], explicit=True)

    assert reply["summary"] is None
    assert "no shorter" in reply["refusal"]


async def test_talk_alone_neither_loses_a_transcript_nor_has_it_compacted_each_turn(ask):
    async def due_after_a_request(characters):
        await ask("compaction.due", at="request", characters=characters)
        return await ask("compaction.due", "auto = { tokens = 5000 }", at="idle")

    first = await ask("compaction.summarize", messages=MESSAGES)
    earlier = [{"role": "summary", "text": first["summary"]}]
    second = await ask("compaction.summarize", messages=[earlier, PROMPT])

    assert second["summary"].count(PROMPT[0]["text"]) == 2
    sizes = (40_000, 41_000, 43_000)
    assert [await due_after_a_request(size) for size in sizes] == ["later", "later", "now"]
