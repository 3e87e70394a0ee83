"""Without a key: what needs a judge says so, and OpenCode's own models are offered."""

import json

import pytest

from jevtui.demo.store import replied
from jevtui.opencode.catalog import chat_model
from jevtui.settings.loading import load_settings
from tests.support.pane import dashboard
from tests.support.storage import store
from tests.support.terminal import Terminal
from tests.support.user import BIN

MODELS = ["a/large", "a/small", "b/[red]odd"]


@pytest.fixture
def opencode(user, monkeypatch):
    """A program that lists models as OpenCode does, and a config that chats with the first."""
    listing = "\n".join([*MODELS, "jevtui/auto", "Some warning"])
    script = f'#!/bin/sh\n[ "$1" = models ] && echo "{listing}" || echo 2.2.5\n'
    program = user.write(user.home / "bin/opencode", script)
    program.chmod(0o755)
    user.environment["PATH"] = f"{program.parent}:{user.environment['PATH']}"
    monkeypatch.setenv("PATH", user.environment["PATH"])
    user.write(user.locations.opencode_config / "opencode.json", '{"model": "a/large"}')


def settings_of(user):
    return load_settings(user.locations.config)


async def test_the_chat_model_is_the_default_or_the_last_picked_or_the_most_used(user):
    user.write("opencode.json", '{"model": "strangers/model"}')
    assert await chat_model(user.locations) is None

    kind, reply = replied("Done.")
    store(user, (kind, reply | {"model": {"providerID": "c", "id": "used"}}))
    assert await chat_model(user.locations) == "c/used"

    recent = [{"providerID": "jevtui", "modelID": "auto"}, {"providerID": "b", "modelID": "picked"}]
    user.write(user.home / ".local/state/opencode/model.json", json.dumps({"recent": recent}))
    config = user.write(user.locations.opencode_config / "opencode.json", '{"model":"jevtui/auto"}')
    assert await chat_model(user.locations) == "b/picked"

    config.write_text('{"model": "a/default#high"}')
    assert await chat_model(user.locations) == "a/default"


def test_yes_alone_sends_nothing_anywhere_and_doctor_says_what_is_needed(user, opencode):
    said = user.jevtui("install", "--yes", check=True).stdout
    assert "jevtui config set fallbackModel a/large" in said
    assert "costs" in said
    assert settings_of(user).fallback_model is None

    user.configure("[auto]\nenable = true")
    said = user.jevtui("doctor").stdout
    assert "These are on, but need one: screening, the agent's tools, model routing." in said
    assert "Auto is on, but needs models" in said


def test_install_sets_up_the_judge_and_routing_on_request(user, opencode):
    terminal = Terminal(user, "sh", "-c", f"{BIN / 'jevtui'} install; cat", rows=60)
    try:
        for question, answer in [
            ("Install?", "y"),
            ("Judge with a/large?", "y"),
            ("Pick models", "y"),
            ("numbers or names", "2 a/gone"),
            ("no model 'a/gone'", "2, a/large"),
        ]:
            terminal.wait_for(question)
            terminal.type(answer)
        terminal.wait_for("Auto chooses among")
    finally:
        terminal.close()
    settings = settings_of(user)
    assert (settings.fallback_model, settings.auto.enable) == ("a/large", True)
    assert settings.auto.candidates == ["a/small", "a/large"]


async def test_setup_says_what_is_needed_and_picks_from_the_catalog(user, opencode):
    async with dashboard(user, "6", size=(48, 60)) as pane:
        await pane.shows("◌ on Screen pages needs a judge")
        await pane.click("Judge with a/large")
        await pane.press("enter")
        await pane.shows("scrubbed", "costs")
        await pane.press("enter")
        await pane.shows("● on Screen pages")
        assert settings_of(user).fallback_model == "a/large"

        await pane.click("Model routing")
        await pane.press("enter")
        await pane.shows("○ b/[red]odd")
        assert "jevtui/auto" not in pane.text
        await pane.press("tab", *"sma")
        await pane.hides("[red]odd")
        await pane.press("tab", "enter")
        await pane.shows("● on Model routing")
        assert settings_of(user).auto.candidates == ["a/large", "a/small"]

        await pane.click("Chat judge")
        await pane.press("enter")
        await pane.shows("b/[red]odd")
        await pane.press("down", "down", "enter")
        await pane.shows("Judge with a/small")
        await pane.press("enter")
        await pane.shows("Chat judge a/small")

        await pane.click("Chat judge")
        await pane.press("enter")
        await pane.shows("None: stop")
        await pane.press("enter")
        await pane.shows("◌ on Screen pages")
        assert settings_of(user).fallback_model is None
