"""Changing the config, with an engine and without one."""

import asyncio

import pytest

from jevtui.client.commands import running_pid
from jevtui.client.config import edit_config
from jevtui.errors import JevtuiError
from jevtui.protocol.config import AddRules, Change, RemoveRule, SetValues
from jevtui.settings.loading import load_settings
from tests.support.agent import Agent


async def test_a_change_has_released_the_cards_that_it_allows_when_it_returns(user):
    user.commit_all()
    async with Agent(user) as agent:
        tests, _ = await agent.waits("pytest", canPrompt=False)
        other, _ = await agent.waits("frobnicate", canPrompt=False)

        await asyncio.to_thread(user.jevtui, "trust", check=True)
        assert [card["text"] for card in await agent.cards()] == ["frobnicate"]

        rules = [{"action": "shell", "resource": "frobnicate"}]
        edit = AddRules(project=str(user.project), rules=rules)
        await asyncio.to_thread(edit_config, user.locations, edit)
        assert await agent.cards() == []
        assert [(await each)["effect"] for each in (tests, other)] == ["allow", "allow"]


async def test_the_engine_refuses_what_would_break_the_config_and_undoes_the_rest(user):
    user.configure("# Mine.\n")
    mistakes = {
        "Nothing was changed": SetValues(values={"cache": "false", "approvals.onGate": "maybe"}),
        "not UTF-8": SetValues(values={"model": "caf\udce9"}),
        "has changed since": Change(before="", after=""),
        "Nothing was changed. ": Change(before="# Mine.\n", after="["),
        "resource: Field required": RemoveRule(rule={"effect": "perhaps"}),
    }
    async with Agent(user):
        for complaint, edit in mistakes.items():
            with pytest.raises(JevtuiError, match=complaint):
                edit_config(user.locations, edit)
        change = edit_config(user.locations, SetValues(values={"cache": "false"}))
        assert not load_settings(user.locations.config).cache
        edit_config(user.locations, change.undoing)
    assert user.locations.config.read_text() == "# Mine.\n"


def test_no_engine_is_started_for_a_change(user):
    user.jevtui("config", "set", "approvals.onGate", "deny", "--project", ".", check=True)
    settings = load_settings(user.locations.config)
    assert settings.for_project(str(user.project)).approvals.on_gate == "deny"
    assert running_pid(user.locations) is None


async def test_an_engine_that_reads_another_file_is_passed_by(user):
    other = user.locations._replace(config=user.home / "other.toml")
    async with Agent(user):
        edit_config(other, SetValues(values={"cache": "false"}))
    assert (other.config.exists(), user.locations.config.exists()) == (True, False)


def test_a_refused_change_names_the_key_and_no_line_of_its_draft(user):
    complaint = user.jevtui("config", "set", "approvals.onGate", "maybe").stderr

    assert "Nothing was changed. approvals.onGate: should be" in complaint
