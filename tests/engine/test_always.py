"""The rules that "always" offers, previews, adds and takes back."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from jevtui.client.commands import stop_engine
from jevtui.errors import JevtuiError
from tests.support.agent import Agent


def shell_rules(*resources):
    return [{"action": "shell", "resource": resource} for resource in resources]


async def always(agent, card, **choice):
    await agent.call("approval.answer", id=card["verdict"]["id"], choice="always", **choice)


async def effects(agent, *commands, **origin):
    return [(await agent.request(command, **origin))["effect"] for command in commands]


@pytest.mark.parametrize(
    ("action", "resource", "offered"),
    [
        ("shell", "frob a", {"exact": "frob a", "prefix": "frob *"}),
        ("shell", "python a.py -v", {"exact": "python a.py -v", "prefix": "python a.py *"}),
        ("shell", "python -c 'print(1)'", {}),
        ("shell", "git push --force", {"exact": "git push --force"}),
        ("webfetch", "https://a.example/b?c", {"host": "https://a.example/*"}),
        ("read", "/srv/docs/a.md", {"exact": "/srv/docs/a.md", "folder": "/srv/docs/*"}),
        ("read", "~/a.md", {"exact": "{home}/a.md"}),
    ],
)
async def test_each_breadth_that_would_allow_it_is_offered(user, action, resource, offered):
    async with Agent(user) as agent:
        _, card = await agent.waits(resource, action=action)
        choices = await agent.call("rules.offer", id=card["verdict"]["id"])

    assert {each["breadth"]: each["rules"][0]["resource"] for each in choices} == {
        breadth: rule.format(home=user.home) for breadth, rule in offered.items()
    }


async def test_a_sessions_rule_covers_its_tree_outlives_the_engine_and_yields_to_a_deny(user):
    async with Agent(user) as agent:
        _, card = await agent.waits("frob a")
        await agent.waits("frob b")
        await agent.waits("frob c", session="another")

        await always(agent, card, scope="session", rules=shell_rules("frob *"))

        assert [each["text"] for each in await agent.cards()] == ["frob c"]
    await asyncio.to_thread(stop_engine, user.locations)
    assert not user.locations.config.exists()
    async with Agent(user) as agent:
        assert await effects(agent, "frob d", session="child", root="session") == ["allow"]
        assert await effects(agent, "frob d", workspace=str(user.home / "other")) == ["ask"]
        user.configure('approvals.permissions = [{resource = "frob d", effect = "deny"}]')
        assert await effects(agent, "frob d", "frob e") == ["deny", "allow"]


async def test_a_branchs_rule_covers_each_plain_push_to_it_and_no_other(user):
    user.configure("approvals.holdTimeout.unattended = 0")
    user.commit_all()
    user.git("switch", "-qc", "fix")
    user.jevtui("trust", check=True)
    async with Agent(user) as agent:
        _, card = await agent.waits("git push -u origin fix")
        choices = await agent.call("rules.offer", id=card["verdict"]["id"])
        [branch] = (each for each in choices if each["breadth"] == "branch")
        await always(agent, card, scope="session", rules=branch["rules"])

        same = "git push", "git push origin HEAD", "git commit -m x && git push -q origin fix"
        assert set(await effects(agent, *same)) == {"allow"}
        others = ["origin main", "other fix", "origin fix:main", "-f", "--tags", "origin +fix"]
        others = [f"git push {each}" for each in others] + ["git switch -c b && git push"]
        assert "allow" not in await effects(agent, *others)
        user.git("config", "push.default", "matching")
        assert await effects(agent, "git push") == ["ask"]


@pytest.mark.parametrize("scope", ["session", "project"])
async def test_a_new_rule_can_be_taken_back(user, scope):
    async with Agent(user) as agent:
        _, card = await agent.waits("frob a")
        await always(agent, card, scope=scope)
        assert await effects(agent, "frob a") == ["allow"]

        assert await agent.call("rules.undo") == shell_rules("frob a")

        assert await effects(agent, "frob a") == ["ask"]
        assert await agent.call("rules.undo") == []


@pytest.mark.parametrize(
    ("resource", "problem"),
    [("*", "everything"), ("twiddle *", "does not cover"), ("frob *", "denies `frob --wipe")],
)
async def test_an_edited_rule_that_is_unsound_is_refused(user, resource, problem):
    user.configure('approvals.permissions = [{resource = "frob --wipe *", effect = "deny"}]')
    async with Agent(user) as agent:
        _, card = await agent.waits("frob a")

        with pytest.raises(JevtuiError, match=problem):
            await always(agent, card, rules=shell_rules(resource))

        assert len(await agent.cards()) == 1


async def test_the_preview_lists_the_prompts_that_a_rule_would_have_spared(user):
    async with Agent(user) as agent:
        for command in ("frob a", "frob a", "twiddle", "frob b; twiddle"):
            await agent.answer((await agent.waits(command))[1], "approve")
        await agent.waits("frob c")
        _, card = await agent.waits("frob d")

        rules = shell_rules("frob *")
        preview = await agent.call("rules.preview", id=card["verdict"]["id"], rules=rules)

    assert preview == {"problem": "", "past": [["frob a", 2]], "waiting": ["frob c"]}


def test_check_shows_opencodes_own_always_rules(user):
    user.locations.opencode_data.mkdir(parents=True)
    with closing(sqlite3.connect(user.locations.opencode_storage)) as store:
        store.executescript(
            f"""CREATE TABLE project (id, worktree);
                CREATE TABLE permission (project_id, action, resource, time_created);
                INSERT INTO project VALUES (1, '{user.project}'), (2, '/srv/other');
                INSERT INTO permission VALUES (1, 'shell', 'frob *', 1), (2, 'shell', 'rm *', 2)"""
        )

    shown = user.jevtui("check", "frob a").stdout

    assert "shell frob *" in shown
    assert "rm *" not in shown
