"""Holds in OpenCode's own terminal. Here one process is the server and its terminal."""

import asyncio
import json
import shutil
import sys

import pytest
from rich.cells import cell_len

from jevtui.engine.terminal_card import PAUSE_MS
from jevtui.errors import JevtuiError
from tests.support.agent import Agent, until
from tests.support.user import made_up_secret

DIFF = "Index: x\n====\n--- x\n+++ x\n@@ -1 +1 @@\n-old\n" + "\n".join(
    f"+new {n}" for n in range(30)
)


class Terminal(Agent):
    async def attach(self, *sessions, columns=60, rows=20):
        await self.call("terminal.attach", sessions=sessions, columns=columns, rows=rows)

    @property
    def sheet(self):
        return ([{"sheet": None}, *self.notifications("terminal.show")])[-1]["sheet"]

    @property
    def rows(self):
        return [line["label"] + line["text"] for line in self.sheet["lines"]] if self.sheet else []

    async def shows(self, text):
        await until(lambda: text in " ".join(" ".join(self.rows).split()))

    def press(self, key, quiet=PAUSE_MS, **more):
        press = {"ticket": self.sheet["ticket"], "key": key, "quietMs": quiet}
        return self.call("terminal.press", **press | more)

    async def read_and_press(self, key, **more):
        await asyncio.sleep(PAUSE_MS / 1000 + 0.01)
        return await self.press(key, **more)


async def test_a_loss_takes_two_keys_that_each_stand_alone(user):
    user.commit_all()
    user.write("src/app.py", "changed")
    async with Agent(user) as agent, Terminal(user) as terminal:
        await terminal.attach("session")
        decision, card = await agent.waits("git reset --hard")
        await terminal.shows(f"Loses {card['loses']}")
        await terminal.shows(card["undo"])

        await terminal.read_and_press("y", quiet=PAUSE_MS - 1)
        await terminal.shows("too soon")
        assert "Are you sure?" not in str(terminal.rows)
        await terminal.press("y")
        await terminal.shows("Are you sure? You would lose")
        await terminal.press("y", quiet=PAUSE_MS - 1)
        assert await agent.cards()
        await terminal.read_and_press("y")

        assert ((await decision)["effect"], (await decision)["by"]) == ("allow", "person")
        await until(lambda: terminal.sheet is None)
        assert not agent.notifications("notice")


async def test_an_ordinary_card_takes_one_key_which_cannot_reach_the_next_card(user):
    async with Agent(user) as agent, Terminal(user) as terminal:
        await terminal.attach("session")
        first, _ = await agent.waits("frob one", canPrompt=False)
        second, _ = await agent.waits("frob two", canPrompt=False)
        await terminal.shows("1 other waiting")
        ticket = terminal.sheet["ticket"]

        await terminal.read_and_press("y")
        assert (await first)["effect"] == "allow"
        await terminal.shows("frob two")
        with pytest.raises(JevtuiError, match="no longer on show"):
            await terminal.press("y", ticket=ticket)

        assert await terminal.press("r") == {"asks": "Deny with a reason"}
        assert not second.done()
        await terminal.press("r", reason="Use make")
        assert "Use make" in (await second)["message"]


async def test_a_terminal_attends_to_the_holds_of_its_own_sessions_only(user):
    user.configure("approvals.holdTimeout = {attended = 6000, unattended = 60}")
    async with Agent(user) as agent:

        async def long_waits():
            cards = await agent.cards()
            return [c["text"] for c in cards if (c["deadline"] or 0) - c["verdict"]["time"] > 3e6]

        await agent.waits("frob")
        await agent.waits("sudo other", session="other")
        await agent.waits("sudo subagent", session="child", root="session")
        async with Terminal(user) as terminal:
            await terminal.attach("session")
            await terminal.shows("sudo subagent")
            assert "waiting" not in terminal.rows[0]
            assert await long_waits() == ["sudo subagent"]

        async def is_unattended():
            return not await long_waits()

        await until(is_unattended)


@pytest.mark.parametrize("columns", [30, 44, 156])
async def test_the_pages_fit_and_together_show_all_of_a_card_as_safe_text(user, columns):
    async with Agent(user) as agent, Terminal(user) as terminal:
        await terminal.attach("session", columns=columns, rows=14)
        detail = f"{DIFF}\n+\x1b[2J\u202e {made_up_secret()}\n+{'日本語' * 40}"
        await agent.waits(str(user.home / "x"), action="edit", detail=detail)
        await terminal.shows("page 1 of")

        seen = []
        while terminal.rows not in seen:
            seen.append(terminal.rows)
            count = len(terminal.notifications("terminal.show"))
            await terminal.press("o", quiet=0)
            await until(lambda count=count: len(terminal.notifications("terminal.show")) > count)

        rows = [row for page in seen for row in page]
        assert max(map(len, seen)) <= 14
        assert max(map(cell_len, rows)) <= columns
        assert {"-old", *(f"+new {n}" for n in range(30))} <= set(rows)
        assert "\\x1b[2J\\u202e" in "".join(rows)
        assert made_up_secret() not in "".join(rows)


async def test_evidence_joins_the_card_that_is_on_show(user):
    user.write("repro.py", "print('the body')")
    async with Agent(user) as agent, Terminal(user) as terminal:
        await terminal.attach("session")
        await agent.waits("python repro.py", canPrompt=False)
        await terminal.shows("print('the body')")
        sheets = [shown["sheet"] for shown in terminal.notifications("terminal.show")]
        assert len({sheet["ticket"] for sheet in sheets}) == 1


# Attaches, and denies what it is shown, which needs no pause. Prints the sheet or the refusal.
OTHER_PROCESS = """
import json, socket, sys
link = socket.socket(socket.AF_UNIX); link.connect(sys.argv[1])
def send(method, **params):
    link.sendall(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\\n")
send("terminal.attach", sessions=["session"], columns=500, rows=40)
for message in map(json.loads, link.makefile()):
    if sheet := message.get("params", {}).get("sheet"):
        shown = sheet
        send("terminal.press", ticket=sheet["ticket"], key="r", quietMs=9999, reason="")
    elif "error" in message or message.get("id") == "terminal.press":
        sys.exit(print(json.dumps(message.get("error") or shown)))
"""


async def test_no_other_process_can_answer_or_attend(user):
    async with Agent(user) as agent:
        _, card = await agent.waits("sudo true")

        def attempt(*parent, **variables):
            argv = *parent, sys.executable, "-c", OTHER_PROCESS, user.locations.socket
            return json.loads(user.run(*argv, env=variables).stdout)

        assert "started by the agent" in attempt(OPENCODE_SESSION_ID="session")["message"]
        # With a second command, so that the shell stays as the parent.
        opencode = (
            shutil.copy(shutil.which("bash"), user.home / "opencode"),
            "-c",
            '"$@"; true',
            "-",
        )
        assert "started by the agent" in attempt(*opencode)["message"]
        sheet = attempt()
        assert "not the one that runs the session" in sheet["lines"][-1]["text"]
        assert not sheet["keys"]
        assert await agent.cards() == [card]

        # A client that writes to the socket and cannot read from it, as `fetch` would be.
        await agent.call("terminal.attach", sessions=["session"], columns=80, rows=20)
        with pytest.raises(JevtuiError, match="no longer on show"):
            await agent.call("terminal.press", ticket="", key="r", quietMs=9999, reason="")
