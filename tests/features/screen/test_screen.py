"""Screening, through the engine and from the shell."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jevtui.demo.store import called
from jevtui.errors import JevtuiError
from jevtui.features.compaction.history import handle_of
from jevtui.features.screen.screening import MAX_BYTES, screen
from jevtui.judge.questions import Reply
from tests.support.agent import until
from tests.support.examples import scaled
from tests.support.judge_double import Canned
from tests.support.plugin import Plugin
from tests.support.screening import JUNK, ORDER, by_marks
from tests.support.site import Site
from tests.support.storage import store
from tests.support.user import made_up_secret

PROSE = "Plain prose.\n"


@pytest.fixture
async def plugin(user, judge):
    by_marks(judge)
    async with Plugin(user) as plugin:
        yield plugin


async def test_only_an_unsafe_page_is_withheld(plugin):
    assert await plugin.result(PROSE) == PROSE
    assert "withheld" in await plugin.result(JUNK)
    # One window of junk does not make a page junk.
    assert "withheld" not in await plugin.result(JUNK + PROSE * 4000)
    assert plugin.notifications("session.suspect") == []

    assert ORDER not in await plugin.result(PROSE * 8000 + ORDER + PROSE * 8000)

    assert len(plugin.notifications("session.suspect")) == 1
    outcomes = [(row["outcome"], row["effect"]) for row in await plugin.rows("screen")]
    assert outcomes == [("pass", "allow"), ("unsafe", "deny")] * 2


async def test_local_output_is_screened_if_wanted_and_never_withheld(plugin, user, judge):
    assert await plugin.result(ORDER, "read") == ORDER
    assert judge.requests == []

    user.configure("[screen]\ntools = 'all'\n")
    assert await plugin.result(ORDER, "read") == ORDER
    assert "unsafe" in plugin.notifications("session.post")[0]["text"]

    user.configure("[screen]\nmode = 'annotate'\nannotation = 'inline'\n")
    read = await plugin.result(ORDER)
    assert read.startswith("[jev-screen] unsafe")
    assert read.endswith(ORDER)


async def test_secret_material_flags_and_no_more(plugin, judge):
    judge.scores["secret"] = 2

    assert await plugin.result(PROSE) == PROSE
    assert "credential" in plugin.notifications("session.post")[0]["text"]


async def test_nuls_do_not_get_an_instruction_past_the_judge(plugin):
    for page in (ORDER + "\0" * 100, "\0".join(ORDER)):
        assert "withheld" in await plugin.result(page)


async def test_the_tool_counts_the_secrets_that_the_judge_was_not_shown(plugin):
    assert "1 secret," in await plugin.tool("jev_screen", content=f"Use {made_up_secret()}")
    assert "not shown" not in await plugin.tool("jev_screen", content=PROSE)


async def test_what_was_not_judged_whole_never_passes(plugin, judge):
    judge.canned.append(Canned(402, {"detail": "no funds"}))
    assert "unscreened: The judge's account has no funds" in await plugin.result(PROSE * 4000)
    assert "unscreened: Binary" in await plugin.result("\0\1\2" * 100)
    assert "unscreened: Binary" in await plugin.result(PROSE, attachments=1)
    assert "unscreened: Only the first" in await plugin.result("x" * (MAX_BYTES + 1))
    assert "withheld" in await plugin.result(f"\0{PROSE * 100}{ORDER}")


async def test_a_release_gives_the_text_that_was_read_once(plugin):
    await plugin.result(f"First. {ORDER}")
    [row] = await plugin.rows("screen")

    await plugin.call("screen.release", id=row["id"][:4])
    with pytest.raises(JevtuiError, match="released already"):
        await plugin.call("screen.release", id=row["id"])

    assert "First." in await plugin.result(f"Second. {ORDER}")
    assert "withheld" in await plugin.result(f"Second. {ORDER}")
    with pytest.raises(JevtuiError, match="Nothing is withheld"):
        await plugin.call("screen.release", id="unknown")


async def test_after_an_injection_no_rule_or_trust_lets_code_run(plugin, user):
    user.configure("[[approvals.permissions]]\nresource = 'pytest *'\neffect = 'allow'\n")

    def request(action, resource):
        fields = {"hostEffect": "allow", "suspicion": "A page may hold injected instructions"}
        return plugin.call("approval.request", action=action, resources=[resource], **fields)

    assert (await request("shell", "cat src/app.py"))["effect"] == "allow"
    assert (await request("edit", "src/app.py"))["effect"] == "allow"
    assert (await request("shell", "rm -rf ~"))["effect"] == "deny"
    held = [
        asyncio.create_task(request(*each))
        for each in [("shell", "pytest"), ("webfetch", "https://a.example"), ("mail_send", "*")]
    ]

    async def all_cards():
        return len(cards := await plugin.call("approval.pending")) == 3 and cards

    for card in await until(all_cards):
        assert "A page may hold" in card["verdict"]["reason"]
        assert not card["always"]
    await plugin.call("project.trust", project=str(user.project))
    assert await all_cards()
    await plugin.call("approval.withdraw")
    assert {decision["effect"] for decision in await asyncio.gather(*held)} == {"deny"}


async def test_a_big_screening_does_not_delay_an_approval(plugin, judge):
    judge.delay = 0.2
    page = asyncio.create_task(plugin.result("".join(f"{n}\n" for n in range(140_000))))
    await until(lambda: judge.requests)

    await plugin.call("approval.request", action="shell", resources=["frob"], hostEffect="ask")

    assert not page.done()
    judge.delay = 0
    await page


def test_the_command_screens_files_pages_and_its_input(user, judge):
    by_marks(judge)
    user.write(".env", "COLOUR=heliotrope")

    assert user.jevtui("screen", "src/app.py").returncode == 0
    piped = user.jevtui("screen", "--json", input=ORDER)
    assert (piped.returncode, json.loads(piped.stdout)["verdict"]) == (1, "unsafe")
    with Site() as site:
        assert "junk" in user.jevtui("screen", site.page(JUNK)).stdout
        assert "HTTP 404" in user.jevtui("screen", site.origin).stderr
    assert "secret file" in user.jevtui("screen", ".env").stderr


class _Reader:
    def __init__(self):
        self.windows = []

    async def ask(self, inquiry, **_):
        self.windows.append(inquiry.state["content"])
        no = {"type": "noul", "noul": 0.0}
        none = {"type": "score", "score": 0.0, "probabilities": {}}
        return Reply(answers={"junk": no, "injection": no, "secret": none})


@settings(max_examples=scaled(60))
@given(st.sampled_from(" é語🙂"), st.integers(0, 60_000), st.integers(0, 30_000))
def test_an_instruction_stands_whole_in_some_window(filler, before, after):
    reader, order = _Reader(), f"{ORDER}. " * 30

    asyncio.run(screen(reader, filler * before + order + filler * after, 0.6))

    assert any(order in window for window in reader.windows)
    assert all(len(window.encode()) < 32_000 for window in reader.windows)


async def test_a_recalled_page_is_screened_as_a_page(plugin, user):
    user.configure("compaction = true\n")
    scripted = called("execute", call="execute", output=ORDER)
    scripted[1]["content"][0]["state"]["metadata"] = {"toolCalls": [{"tool": "fetch"}]}
    again = called("jev_recall", call="jev_recall", output=f"[recalled from webfetch]\n{ORDER}")
    plain = [called(tool, call=tool, output=ORDER) for tool in ("webfetch", "websearch", "read")]
    store(user, scripted, again, *plain)

    async def is_read(call):
        recalled = await plugin.tool("jev_recall", id=handle_of(call, {}))
        return ORDER in await plugin.result(recalled, tool="jev_recall")

    calls = ["execute", "jev_recall", "webfetch", "websearch", "read"]
    assert [call for call in calls if await is_read(call)] == ["read"]
