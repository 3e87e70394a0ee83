"""Desktop notifications, and the summary after an absence."""

import os
import pty
import select
import shutil
import subprocess
import tempfile
import time
from contextlib import closing

import pytest

from jevtui.demo.store import Store, called, exited, said
from jevtui.ui.absence import AWAY_MS, SHOWN_MS, Presence
from jevtui.ui.desktop import notify_desktop
from tests.support.agent import Agent, until
from tests.support.ledger import save, verdict
from tests.support.pane import dashboard
from tests.support.storage import store
from tests.support.user import BIN


@pytest.mark.parametrize(
    ("protocol", "environment", "sequence"),
    [
        ("auto", {"TERM": "foot"}, "\x1b]777;notify;Held;ls\x07"),
        ("auto", {"TERM_PROGRAM": "iTerm.app"}, "\x1b]9;Held: ls\x07"),
        (
            "auto",
            {"TERM": "xterm-kitty"},
            "\x1b]99;i=jevtui:d=0;Held\x1b\\\x1b]99;i=jevtui:p=body;ls\x1b\\",
        ),
        ("osc9", {"TERM": "tmux-256color"}, "\x1bPtmux;\x1b\x1b]9;Held: ls\x07\x1b\\"),
    ],
)
def test_each_terminal_gets_a_sequence_that_it_knows(protocol, environment, sequence):
    assert notify_desktop("Held", "ls", protocol, environment) == sequence


def test_a_text_cannot_end_its_field_or_its_sequence():
    sequence = notify_desktop("a;b", "c;\x07\x1b\\\x9c\n", "osc777", {})

    assert [sequence.count(each) for each in ";\x07\x1b\x9c\n"] == [3, 1, 1, 0, 0]


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
async def test_a_notification_gets_out_of_a_tmux_that_has_no_settings(user):
    outer, inner = pty.openpty()
    seen = bytearray()

    def shows(text):
        while select.select([outer], [], [], 0)[0]:
            seen.extend(os.read(outer, 1 << 16))
        return text.encode() in seen

    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-S", f"{folder}/socket", "-f", "/dev/null"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
        async with Agent(user) as agent:
            client = subprocess.Popen([*tmux, "new", BIN / "jevtui"], cwd=user.project, **streams)
            try:
                await until(lambda: shows("untrusted"), seconds=60)
                agent.request("npm publish")

                await until(
                    lambda: shows("\x1b]777;notify;jevtui: held in project;npm publish\x07")
                )
            finally:
                user.run(*tmux, "kill-server")
                os.close(outer)
                os.close(inner)
                client.wait()


def test_an_absence_lasts_from_one_sign_of_life_to_the_next():
    presence, back = Presence(0), 3 * AWAY_MS
    presence.note(1000)
    assert presence.absence(AWAY_MS) is None
    assert presence.absence(2 * AWAY_MS) == (1000, 2 * AWAY_MS)

    presence.note(back)
    presence.note(back + 1)
    presence.note(5)

    assert presence.absence(back + SHOWN_MS - 1) == (1000, back)
    assert presence.absence(back + SHOWN_MS) is None


async def test_coming_back_brings_one_summary_of_what_happened_meanwhile(user):
    here, left = user.project, time.time() - 3600
    os.utime(user.write(user.locations.state / "last-seen"), (left, left))
    late = {"effect": "deny", "by": "gate", "waited_as": "hold", "ending": "timeout"}
    save(
        user.locations.ledger,
        [
            verdict("sudo old", here, effect="deny", age=4000),
            verdict("npm publish", here, call="held", age=60, **late),
            verdict("rm -rf /", here, effect="deny", age=50),
            verdict(f"{here}/a.py", here, action="edit", age=40),
            verdict(f"{here}/a.py\n{here}/b.py", here, action="edit", age=30),
        ],
    )
    store(user, called("shell", "error", "held", command="npm publish"), exited("make", 2, "m"))
    async with dashboard(user) as pane:
        await pane.shows("While you were away", "1 held npm publish\n✗ 1 denied rm -rf /\n")
        await pane.shows("! 1 failed make\n± 2 files changed a.py, b.py\n")

        await pane.press("escape")
        await pane.hides("While you were away")
    assert (user.locations.state / "last-seen").stat().st_mtime > left + 3000


async def test_a_prompt_in_opencode_shows_that_the_person_was_here(user):
    os.utime(user.write(user.locations.state / "last-seen"), (time.time() - 3600,) * 2)
    save(user.locations.ledger, [verdict("rm -rf /", user.project, effect="deny", age=2000)])
    with closing(Store(user.locations.opencode_storage)) as storage:
        then = int(time.time() - 1000) * 1000
        storage.begin("session", "Tidy", user.project, then)
        storage.add("session", said("Go on"), exited("make", 2), time=then)
    async with dashboard(user) as pane:
        await pane.shows("1 failed make")

        await pane.hides("1 denied rm")
        assert "1 failed make" in pane.text
