"""The Live view against a real engine: what each key does, and what is on the screen."""

import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from jevtui.demo.store import Store, called, exited, said
from jevtui.features.activity import now_ms
from tests.support.agent import Agent, until
from tests.support.judge_double import UNCLEAR
from tests.support.pane import dashboard
from tests.support.storage import store

GATED = "npm publish"
INDENT = {
    "text": "Which indent?",
    "options": [
        {"label": "Tabs"},
        {"label": "Spaces", "description": "Four of them"},
        {"label": "[/b]\x1b"},
    ],
}


@asynccontextmanager
async def opened(user, size=(48, 30)):
    async with Agent(user) as agent, dashboard(user, size=size) as pane:
        yield agent, pane


async def test_one_key_answers_an_ordinary_card(user):
    async with opened(user) as (agent, pane):
        for key in "ad":
            agent.request(f"frob {key}")
            await pane.shows("Asked · shell")

            await pane.press(key)

            await pane.shows(f"frob {key} you")
        await until(lambda: agent.notifications("approval.answered")[1:])
        assert [each["approved"] for each in agent.notifications("approval.answered")] == [
            True,
            False,
        ]


@pytest.mark.parametrize(
    ("command", "warning"), [(GATED, "It publishes"), ("rm draft.txt", "You would lose")]
)
async def test_a_dangerous_command_or_a_loss_runs_only_after_y(user, command, warning):
    user.commit_all()
    user.write("draft.txt")
    async with opened(user) as (agent, pane):
        agent.request(command)
        await pane.shows("a approve")

        await pane.press("a")
        await pane.shows("Are you sure?", warning)
        await pane.press("enter", "a", "escape")
        await pane.hides("Are you sure?")
        assert len(await agent.cards()) == 1
        await pane.press("a", "y")

        await pane.shows(f"{command} you")
        assert [row["effect"] for row in await until(lambda: answered(user))] == ["allow"]


def answered(user):
    return [row for row in user.ledger_rows().values() if row["ending"]]


async def test_typing_a_reason_answers_no_other_card(user):
    async with opened(user) as (agent, pane):
        decision = agent.request(GATED)
        await pane.shows("Held")
        await pane.press("r")
        await agent.waits("sudo id")

        await pane.press(*"bad qat", "enter")

        assert (await decision)["message"].endswith("bad qat")
        assert [card["text"] for card in await agent.cards()] == ["sudo id"]


async def test_a_key_that_bounces_closes_a_dialog_once(user):
    async with opened(user) as (agent, pane):
        decision = agent.request(GATED)
        await pane.shows("Held")
        await pane.press("r")
        await pane.shows("Deny with a reason")

        for _ in range(3):
            pane.app.simulate_key("enter")

        assert (await decision)["effect"] == "deny"
        await pane.shows(f"{GATED} you")


async def test_always_shows_its_rule_before_it_writes_it(user):
    async with opened(user) as (agent, pane):
        agent.request("pytest -q")
        await pane.shows("Asked")

        await pane.press("A")
        await pane.shows("allow shell pytest *")
        assert not user.locations.config.exists()
        await pane.press("enter")

        await until(lambda: agent.notifications("approval.answered"))
        assert (await agent.request("pytest -x"))["by"] == "rule"


async def test_always_for_a_push_starts_on_its_branch_for_the_session(user):
    user.commit_all()
    user.git("switch", "-c", "topic")
    async with opened(user) as (agent, pane):
        agent.request("git push")
        await pane.shows("Asked")

        await pane.press("A")
        await pane.shows("allow shell git push origin topic")
        await pane.press("enter")

        await until(lambda: agent.notifications("approval.answered"))
        assert (await agent.request("git push -u origin topic"))["effect"] == "allow"
        assert not user.locations.config.exists()


async def test_trust_is_one_key(user):
    async with opened(user) as (agent, pane):
        agent.request("pytest")
        await pane.shows("trust the project and run this")

        await pane.press("t")

        await pane.shows("· trusted")
        assert agent.notifications("approval.answered")[0]["approved"]


async def test_a_timed_out_hold_can_be_granted(user):
    user.configure("approvals.holdTimeout.attended = 0")
    async with opened(user) as (agent, pane):
        assert (await agent.request(GATED))["effect"] == "deny"
        await pane.shows("grant next try")

        await pane.press("a", "y")

        await pane.shows("Granted once")
        assert (await agent.request(GATED))["effect"] == "allow"


async def test_the_arrows_choose_which_card_is_answered(user):
    async with opened(user) as (agent, pane):
        first, _ = await agent.waits(GATED)
        second, _ = await agent.waits("sudo id")
        await pane.shows("Waiting: 2")

        await pane.press("down", "a", "y")

        assert (await second)["effect"] == "allow"
        assert not first.done()


@pytest.mark.parametrize("size", [(48, 30), (160, 40)])
async def test_a_card_has_its_evidence_at_any_width(user, judge, size):
    judge.scores |= UNCLEAR
    user.commit_all()
    user.write("draft.txt")
    async with opened(user, size) as (agent, pane):
        agent.request("rm draft.txt", task="Tidy up")

        for piece in ("1 untracked file", "Task Tidy up", "0.55 ≥0.70 ✗", "0.10 ≤0.30 ✓"):
            await pane.shows(piece)


async def test_what_does_not_fit_is_marked_and_the_keys_stay(user):
    async with opened(user, (48, 16)) as (agent, pane):
        agent.request("sudo id" + "\n" * 25 + "echo the-end")
        await pane.shows("more lines")
        assert "a approve" in pane.text
        assert "It raises privilege" in pane.text

        await pane.press(*["space"] * 4)

        await pane.shows("│ echo the-end")


async def test_an_agents_text_stays_text(user):
    hostile = "[/oops] [@click=app.quit]x\x1b[2J\r\u202e"
    store(user, said(hostile), title=hostile)
    async with opened(user, (160, 40)) as (agent, pane):
        agent.request(f"frob '{hostile}'", task=hostile)
        await pane.shows("Asked")

        # The card's command and task, the feed, and the session's title and prompt.
        await pane.shows("[/oops] [@click=app.quit]x\\x1b[2J\\r\\u202e", times=5)


async def test_the_tail_follows_opencodes_storage(user):
    async with opened(user) as (_, pane):
        await pane.shows("No session here yet")

        store(user, said("Tidy up"))
        await pane.shows("> Tidy up")
        store(user, called("shell", command="git status"), ("novelty", {}))

        await pane.shows("✓ git status")
        await pane.shows("· unknown row type: novelty")


async def test_damaged_storage_and_a_broken_config_are_said_and_cards_still_work(user):
    user.write(user.locations.opencode_storage, "x" * 999)
    async with opened(user, (160, 40)) as (agent, pane):
        user.configure("oops = 1")
        agent.request(GATED)

        for piece in ("not a database", "oops: unknown key", "Held"):
            await pane.shows(piece)


async def test_a_first_start_explains_itself_and_installs(user):
    async with opened(user) as (_, pane):
        await pane.shows("not installed in OpenCode yet")

        await pane.press("i")
        await pane.shows("external_directory")
        assert not user.locations.has_plugin
        await pane.press("enter")

        await pane.shows("Nothing is waiting")
        assert user.locations.has_plugin


async def test_the_install_dialog_says_what_it_cannot_do_and_what_to_import(user):
    config = '{"permission": "allow", "plugin": ["opencode-auto-classifier"]}'
    user.write(user.locations.opencode_config / "opencode.json", config)
    async with opened(user, (160, 40)) as (_, pane):
        await pane.press("i")

        await pane.shows("gets no review rules", "jevtui config import")


def ask(agent, name, *queries):
    origin = {"workspace": str(agent.user.project), "session": "session"}
    return asyncio.create_task(agent.call("question.ask", id=name, queries=queries, **origin))


async def test_questions_are_answered_one_after_the_other(user):
    async with opened(user) as (agent, pane):
        answer = ask(agent, "form", INDENT, INDENT | {"text": "And in docs?", "multiple": True})
        await pane.shows("The agent asks", "○ Spaces", "Four of them", "Live●1")

        await pane.press("a")
        await pane.shows("Question 1 of 2")
        await pane.press("2")
        await pane.shows("Question 2 of 2")
        await pane.press("escape")
        await pane.shows("The agent asks")
        assert not answer.done()

        await pane.press("a")
        await pane.shows("Question 1 of 2")
        await pane.press("j", "enter")
        await pane.shows("Question 2 of 2")
        await pane.press("space", "3", "2", "2", "enter")

        assert await answer == [[1], [0, 2]]
        await pane.hides("The agent asks")
        await pane.shows("Answered: Spaces; Tabs, [/b]\\x1b")


async def test_an_option_that_the_card_has_no_room_for_can_be_chosen(user):
    async with opened(user) as (agent, pane):
        options = [{"label": f"Port {number}"} for number in range(255)]
        answer = ask(agent, "form", {"text": "Which port?", "options": options})
        await pane.shows("and 246 more options")

        await pane.press("a")
        await pane.shows("enter answer")
        await pane.press("end")
        await pane.shows("255 Port 254")
        await pane.press("enter")

        assert await answer == [[254]]


async def test_a_question_that_came_first_is_shown_and_takes_no_approval_key(user):
    async with Agent(user) as agent:
        answer = ask(agent, "form", INDENT)
        await until(lambda: agent.call("question.pending"))
        assert "has 1 question" in (await asyncio.to_thread(user.jevtui, "pending")).stdout
        async with dashboard(user) as pane:
            await pane.shows("The agent asks")
            decision, _ = await agent.waits(GATED)
            await pane.press("d")
            await pane.shows("This is a question")
            await pane.press("a")
            await pane.shows("enter answer")

            await agent.call("question.withdraw", id="form")
            assert await answer is None
            await pane.press("enter")

            await pane.shows("answered already", "Held")
            assert not decision.done()


async def test_a_call_that_failed_has_no_tick_and_the_filter_finds_each_state(user):
    user.configure("approvals.holdTimeout.attended = 0")
    store(user, said("Go"), exited("make one", 2, "one"), exited("make two", 0, "two"))
    store(user, called("invalid", call="three"))
    async with opened(user) as (agent, pane):
        await agent.request("rm -rf /")
        await agent.request(GATED)
        await pane.shows("! make one exit 2", "✓ make two", "! invalid failed")
        await pane.shows("✗ rm -rf / jevtui", f"◷ {GATED} timed out")
        await pane.press("a", "y")
        await pane.shows(f"◷ {GATED} granted")

        rows = {"denied": "rm -rf /", "held": GATED, "failed": "make one"}
        for word, found in rows.items():
            await pane.press("/", *word)
            for other in set(rows.values()) - {found}:
                await pane.hides(other)
            await pane.shows(found)
            await pane.press("escape")


async def test_agents_tells_an_ask_from_a_hold_and_paths_are_relative(user):
    store(user, said("One"), session="a", title="First")
    store(user, called("read", path=str(user.project / "src/app.py")), session="b", title="Second")
    async with opened(user, (160, 40)) as (agent, pane):
        await agent.waits(str(user.project / ".env"), action="read", session="b")
        await agent.waits("frob", session="a")

        await pane.shows("? First project asked 2.3k tokens", "■ Second project held")
        await pane.shows("✓ read src/app.py", "│ .env")
        assert str(user.project) not in pane.text


@pytest.mark.parametrize("header", ["--- {0}\n+++ {0}\n", "Index: {0}\n===\n--- {0}\n+++ {0}\n"])
async def test_a_diff_does_not_repeat_its_path_and_hides_no_line(user, header):
    path = user.project / ".git/hooks/pre-commit"
    async with opened(user, (160, 40)) as (agent, pane):
        agent.request(str(path), "edit", detail=header.format(path) + "@@\n--- old\n+++ new\n")

        await pane.shows("│ --- old", "│ +++ new")
        assert pane.text.count("│ @@") == 1
        assert str(user.project) not in pane.text


async def test_live_leaves_a_session_that_was_killed_while_working_for_a_newer_one(user):
    with closing(Store(user.locations.opencode_storage)) as storage:
        for session, age in (("killed", 60_000), ("finished", 0)):
            storage.begin(session, session, user.project, now_ms() - age)
            storage.add(session, said(f"The {session} task"), time=now_ms() - age)
        storage.finish("finished")

    async with opened(user) as (_, pane):
        await pane.shows("> The finished task")
