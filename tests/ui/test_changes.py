"""The Changes view, and `u` there and on the timeline."""

import pytest

from tests.support.acting import Actor
from tests.support.agent import until
from tests.support.pane import NARROW, WIDE, dashboard


@pytest.fixture
async def actor(user):
    user.write("notes.md", "[bold]mine\x1b[2J\n")
    user.commit_all()
    user.configure(f'[projects."{user.project}"]\ntrusted = true\n')
    async with Actor(user) as actor:
        yield actor


def texts(user):
    return [(user.project / name).read_text()[:6] for name in ("notes.md", "src/app.py")]


@pytest.mark.parametrize("size", [NARROW, WIDE], ids=["narrow", "wide"])
async def test_a_file_and_then_its_call_are_undone(user, actor, size):
    await actor.run("echo new | tee notes.md src/app.py")
    user.write("src/app.py", "typed\n")
    async with dashboard(user, "7", size=size) as pane:
        await pane.shows("echo new | tee", "2 paths: notes.md, src/app.py")
        await pane.press("enter")
        await pane.shows("-[bold]mine\\x1b[2J", "+new", "! changed since")
        await pane.press("j", "j", "j", "j", "u")
        await pane.shows("Undo this file?", "restore notes.md")
        await pane.press("y")
        await until(lambda: texts(user) == ["[bold]", "typed\n"])

        await pane.shows("undone")
        await pane.press("escape", "u")
        await pane.shows("Undo this call?", "restore src/app.py ! changed since")
        await pane.press("y")
        await pane.shows("undo: echo new", times=2)
        assert texts(user) == ["[bold]", "print("]


async def test_a_call_is_undone_from_the_timeline_and_a_card_says_it_can_be(user, actor):
    async with dashboard(user, "7") as pane:
        await pane.shows("Nothing has changed yet")
        await actor.run("echo new > notes.md")
        await pane.press("1")
        await pane.click("echo new > notes.md")
        await pane.press("u")
        await pane.shows("Undo this call?")
        await pane.press("escape")
        await pane.hides("Undo this call?")
        assert texts(user)[0] == "new\n"

        await pane.press("u")
        await pane.shows("Undo this call?")
        await pane.press("y")
        await until(lambda: texts(user)[0] == "[bold]")

        await actor.waits("git reset --hard")
        await pane.shows("Undo This can be undone.")
