"""The done-check, the watchers and the agent's questions."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.errors import JevtuiError
from jevtui.features.done_check import is_looping
from jevtui.protocol.guards import Row
from tests.support.agent import until
from tests.support.judge_double import Canned
from tests.support.plugin import Plugin

QUESTION = {"text": "Which indent?", "options": [{"label": "Tabs"}, {"label": "Spaces"}]}


@pytest.fixture
async def plugin(user, judge):
    async with Plugin(user) as plugin:
        yield plugin


def turn(prompt, *texts):
    rows = [{"id": f"row{n}", "role": "assistant", "text": text} for n, text in enumerate(texts)]
    return [{"id": prompt, "role": "user", "text": "Mend the tests."}, *rows]


async def notices_after_idle(plugin, rows, times=1):
    plugin.serves["session.turn"] = lambda: rows
    await asyncio.gather(*(plugin.call("session.idle") for _ in range(times)))
    return [post["text"] for post in plugin.notifications("session.post")]


async def test_the_done_check_does_not_nag(plugin, user, judge):
    judge.scores["done"] = 0.1
    assert await notices_after_idle(plugin, turn("first", "I gave up.")) == []
    user.configure("[doneCheck]\nauto = true\n")

    assert len(await notices_after_idle(plugin, turn("first", "I gave up."), times=3)) == 1
    assert len(await notices_after_idle(plugin, turn("first", "I gave up.", "Truly."))) == 1
    assert len(judge.requests) == 1

    judge.scores["done"] = 0.36
    for _ in range(2):
        assert len(await notices_after_idle(plugin, turn("second", "Done."))) == 1
    judge.canned.append(Canned(402, {"detail": "no funds"}))
    assert len(await notices_after_idle(plugin, turn("third", "Finished."))) == 1

    notices = await notices_after_idle(plugin, turn("fourth", "Again.", " Again.", "Again.\n"))
    assert "repeating itself" in notices[1]
    outcomes = [row["outcome"] for row in await plugin.rows("done-check")]
    assert outcomes == ["unfinished", "unclear", "failed", "loop"]


async def test_the_command_answers_either_way(plugin, judge):
    judge.scores["done"] = 0.9
    plugin.serves["session.turn"] = lambda: turn("first", "Done.")
    assert "looks done" in await plugin.call("command.run", name="jev-done-check")

    plugin.serves["session.turn"] = list
    with pytest.raises(JevtuiError, match="no task"):
        await plugin.call("command.run", name="jev-done-check")


@given(st.lists(st.text(), max_size=9), st.lists(st.text(), min_size=1, max_size=3))
def test_a_short_cycle_is_a_loop_and_progress_is_not(start, cycle):
    def rows(texts):
        return [Row(id="", role="tool", text=text) for text in texts]

    assert is_looping(rows(start + cycle * 3))
    assert not is_looping(rows(f"{n} {text}" for n, text in enumerate(start + cycle * 3)))


async def test_each_watcher_is_opt_in_and_has_its_threshold(plugin, user, judge):
    judge.scores |= {
        "needs_human": {"needs_human": 0.85, "code_only": 0.15},
        "error_severity": {"real_bug": 0.5, "fatal": 0.35, "transient": 0.15},
        "sensitive_edit": 0.85,
    }

    async def alerts():
        plugin.heard.clear()
        for kind in ("prompt", "error", "edit"):
            await plugin.call("session.happened", kind=kind, text=f"the {kind}")
        return [notice["message"] for notice in plugin.notifications("notice")]

    assert await alerts() == []
    assert judge.requests == []
    both = "[watchers]\nneedsHuman = true\nerrorSeverity = true\n"
    user.configure(both + "sensitiveEdit = true")
    assert await alerts() == [f"the {kind} (0.85)" for kind in ("prompt", "error", "edit")]
    user.configure(both + "sensitiveEdit = { enabled = true, threshold = 0.9 }")
    assert len(await alerts()) == 2


async def test_a_question_takes_only_its_own_options_and_closes_with_the_host(plugin):
    asking = asyncio.create_task(plugin.call("question.ask", id="form", queries=[QUESTION]))
    await until(lambda: plugin.call("question.pending"))

    for chosen in ([], [[]], [[2]], [[-1]], [[0, 1]]):
        with pytest.raises(JevtuiError, match="its own options"):
            await plugin.call("question.answer", id="form", chosen=chosen)
    await plugin.call("question.withdraw", id="form")

    assert await asking is None
    assert await plugin.call("question.pending") == []


async def test_the_judge_answers_only_what_the_task_settles(plugin, user, judge):
    user.configure("[watchers.questions]\njudge = true\ndashboard = false\n")
    judge.scores |= {"pick0": "Spaces", "settled0": 0.9}
    assert await plugin.call("question.ask", id="a", task="Spaces", queries=[QUESTION]) == [[1]]

    judge.scores["settled0"] = 0.5
    assert await plugin.call("question.ask", id="b", task="Tidy", queries=[QUESTION]) is None
