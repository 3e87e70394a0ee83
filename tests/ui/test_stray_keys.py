"""Text that was meant for OpenCode answers nothing, at any speed of typing."""

import asyncio
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from jevtui.ui.keys import KeyFilter, Pace, Press
from tests.support.agent import Agent, until
from tests.support.pane import dashboard

PACE = Pace()
INSTANT_KEYS = "jkb 1234567[]/?"
SENTENCES = [
    "wait no",
    "add a test",
    "a\n",
    "a bit later",
    "try again\n",
    "undo that",
    "yes, a\n",
    "do it",
    "2 bad",
    "ja",
    "aaa",
]


def keys_that_act(text, gaps, shown_at=-inf):
    """Those other than the instant ones. `gaps` has the seconds after each key."""
    keys, now, acted = KeyFilter(PACE), 0.0, []
    for key, gap in zip(text, [*gaps[: len(text) - 1], inf], strict=True):
        if key == "\n":
            press = keys.enter(now, dialog_shown_at=None)
        else:
            press = keys.character(now, shown_at=shown_at, is_instant=key in INSTANT_KEYS)
        is_released = press is Press.WAITS and gap >= PACE.quiet_after
        if key not in INSTANT_KEYS and (press is Press.ACTS or is_released):
            acted.append(key)
        now += gap
    return "".join(acted)


@pytest.mark.parametrize("gap", [0, 0.03, 0.12, 0.3, 0.55])
def test_no_key_of_a_sentence_acts(gap):
    assert {keys_that_act(text, [gap] * len(text)) for text in SENTENCES} == {""}


@given(st.text("adtuvyArjkb 1?.", min_size=2), st.data())
def test_no_key_of_any_text_acts_at_an_uneven_speed(text, data):
    gaps = data.draw(st.lists(st.floats(0, 0.59), min_size=len(text), max_size=len(text)))

    assert keys_that_act(text, gaps) == ""


def test_a_pause_for_thought_inside_a_sentence_is_still_typing():
    assert keys_that_act("no a test", [0.1, 0.1, 1.8, 1.8, *[0.1] * 5]) == ""


def test_a_key_that_stands_alone_acts_also_after_typing_and_after_moving():
    assert keys_that_act("a", []) == "a"
    assert keys_that_act("noa", [0.1, 2.1]) == "a"
    assert keys_that_act("jjay", [0.1, 1.1, 1.2]) == "ay"


def test_a_key_does_not_act_on_what_has_only_just_appeared():
    assert keys_that_act("a", [], shown_at=-0.2) == ""
    assert KeyFilter(PACE).enter(0, dialog_shown_at=-0.2) is Press.TOO_SOON
    assert KeyFilter(PACE).click(0, shown_at=-0.2) is Press.TOO_SOON


def send(pane, text, *, at, gap=0.12):
    """Each key carries its own time, so that the test does not have to wait for it."""
    for number, character in enumerate(text):
        key = events.Key({" ": "space", "\n": "enter"}.get(character, character), character)
        key.time += at + number * gap
        pane.app.post_message(key)


async def test_typed_and_pasted_text_answers_trusts_and_quits_nothing(user):
    async with Agent(user) as agent, dashboard(user, pace=PACE) as pane:
        await agent.waits("pytest")
        await pane.shows("t trust")

        for number, text in enumerate([*SENTENCES[:-3], "quit that", "run it\n", "aaa"], start=1):
            send(pane, text, at=10 * number)
        paste = events.Paste("a")
        paste.time += 200
        pane.app.post_message(paste)
        send(pane, "a", at=200.1)

        await pane.shows("looks like typing")
        await asyncio.sleep(PACE.quiet_after + 0.1)
        assert len(await agent.cards()) == 1
        assert not user.locations.config.exists()

        send(pane, "a", at=300)
        assert (await until(lambda: agent.notifications("approval.answered")))[0]["approved"]


async def test_a_new_card_takes_neither_the_selection_nor_a_key_meant_for_another(user):
    pace = Pace(quiet_before=0, quiet_after=0, reading=100, typing_pause=0)
    async with Agent(user) as agent, dashboard(user, pace=pace) as pane:
        await agent.waits("npm publish", session="first")
        second, _ = await agent.waits("sudo id")
        await pane.shows("Waiting: 2")
        assert "Why It publishes" in pane.text

        await agent.link.call("approval.withdraw", {"session": "first"})
        await pane.shows("Why It raises privilege")
        send(pane, "d", at=0)

        await pane.shows("Too soon")
        assert not second.done()
        send(pane, "d", at=101)
        assert (await second)["effect"] == "deny"
