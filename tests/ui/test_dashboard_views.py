"""Sessions, Stats, Tuning, Cache and Setup against a real engine: what each key does."""

import asyncio
import os
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from jevtui.demo.store import called, replied, said, switched
from jevtui.settings.loading import load_settings
from jevtui.ui.switches import SWITCHES
from tests.support.agent import Agent
from tests.support.judge_double import UNCLEAR
from tests.support.ledger import escalated, features_rows, judged, save, scoring, verdict
from tests.support.pane import WIDE, dashboard
from tests.support.storage import store
from tests.support.user import made_up_secret

HOSTILE = "[/o][@click=app.quit]\x1b[2J\r\u202e"
SPELT = "[/o][@click=app.quit]\\x1b[2J\\r\\u202e"


def settings_of(user):
    return load_settings(user.locations.config)


@pytest.fixture
def history(user):
    here = user.project
    approved = {"answer": "approved", "rule": "make docs *", "age": 60}
    verdicts = [
        verdict("ls old", "/elsewhere", age=10 * 86_400),
        *(judged("make docs", scoring(0.6), here, **approved) for _ in range(20)),
        judged("make deploy", scoring(0.45), here, answer="denied", age=30),
        judged("frob one", scoring(0.9), here, age=20),
    ]
    save(user.locations.ledger, verdicts)


async def test_a_transcript_has_its_verdicts_inline_and_unfolds(user):
    denied = verdict("sudo id", user.project, call="c", effect="deny", by="rule", reason="No sudo.")
    store(user, said("Tidy up"), switched("small"))
    store(user, called("shell", "error", "c", f"key {made_up_secret()}", command="sudo id"))
    save(user.locations.ledger, [denied, features_rows(user.project)[-1]])
    async with dashboard(user, "2") as pane:
        await pane.shows("1 session")
        await pane.press("enter")
        await pane.shows("model switched to small", "sudo id rule\nNo sudo.\n▌· compaction pruned")

        await pane.press("enter")
        await pane.shows("90k → 30k tokens", "cut make", "4.0k characters: Run again.", "kept read")
        await pane.press("escape", "up", "enter")
        await pane.shows("│ key [REDACTED")
        await pane.press("o")
        await pane.shows("denied by rule")
        await pane.press("escape", "escape")
        await pane.shows("1 session")


async def test_sessions_and_the_open_one_are_searched(user):
    store(user, said("apples"), replied("pears"), session="a", title="Fruit")
    store(user, said("nails"), session="b", title="Tools")
    async with dashboard(user, "2", "/", *"fru", "enter", size=WIDE) as pane:
        await pane.shows("1 of 2 sessions", "> apples")

        await pane.press("enter", "/", *"PEAR", "enter")
        await pane.hides("apples")
        await pane.shows("pears")

        await pane.press("escape", "escape", "escape")
        await pane.shows("Tools")


async def test_a_long_session_is_paged_and_followed_only_from_its_end(user):
    store(user, *(replied(f"line {number}.") for number in range(300)))
    async with dashboard(user, "2") as pane:
        await pane.shows("1 session")
        await pane.press("enter")
        await pane.shows("▌ line 299.")
        store(user, replied("line 300."))
        await pane.shows("▌ line 300.")

        await pane.press("up")
        store(user, replied("line 301."))
        await pane.press("pageup", "pageup")
        await pane.shows("▌ line 243.")
        assert "line 301." not in pane.text

        await pane.press("g")
        await pane.shows("▌ line 0.")
        await pane.press("pagedown", "pagedown")
        await pane.shows("▌ line 56.")
        await pane.press("G")
        await pane.shows("▌ line 301.")


async def test_missing_locked_and_newer_storage_are_said_and_then_got_over(user):
    async with dashboard(user, "2", size=WIDE) as pane:
        await pane.shows("OpenCode has stored no session yet")
        store(user, said("Tidy up"), ("assistant", {"content": 7}))
        await pane.shows("> Tidy up", "row that cannot be read")

        storage = user.locations.opencode_storage
        with closing(sqlite3.connect(storage, timeout=30, check_same_thread=False)) as database:
            database.executescript("ALTER TABLE session_v2 RENAME TO session_v3")
            await pane.shows("is not laid out as")
            # In a thread, because the lock waits for the dashboard to end a read.
            await asyncio.to_thread(
                database.executescript,
                "PRAGMA locking_mode = EXCLUSIVE; ALTER TABLE session_v3 RENAME TO session_v2",
            )
            await pane.shows("database is locked")
            await pane.press("6")
            await pane.shows("Hold secrets")
        await pane.press("2")
        await pane.shows("Tidy the sources")
        await pane.hides("locked")


async def test_a_newer_ledger_is_said_once_and_cards_still_work(user, history):
    with closing(sqlite3.connect(user.locations.ledger)) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    async with Agent(user) as agent, dashboard(user, size=WIDE) as pane:
        for tab in "3451":
            await pane.press(tab)
            await pane.settles()
            assert pane.text.replace("\n", " ").count("newer jevtui") == 1
            assert not {"Counting…", "Reading…"} & set(pane.text.split())

        decision = agent.request("npm publish")
        await pane.shows("Held")
        await pane.press("d")
        assert (await decision)["effect"] == "deny"


async def test_stats_change_with_the_period_the_project_and_the_filter(user, history):
    async with dashboard(user, "3", size=WIDE) as pane:
        await pane.shows("Requests 23", "Prompts saved 2", "approved by you 20", "/elsewhere")

        await pane.press("p", "p")
        await pane.shows("last 24 hours", "Requests 22")
        await pane.press("p", "p", "w")
        await pane.shows("─ Project")
        await pane.press("end", "enter")
        await pane.shows("/elsewhere · last 30 days", "Requests 1 ")

        await pane.press("/", *"zz")
        await pane.shows("No command matches")


async def test_other_features_are_in_the_feed_and_summed_apart(user):
    save(user.locations.ledger, features_rows(user.project))
    async with dashboard(user, size=WIDE) as pane:
        await pane.shows("⇄ routing switched to small (0.90)", "· novelty noticed something new")
        await pane.shows("! screen flagged", "The reason of screen.")
        assert "Approvals" not in pane.text

        await pane.press("/", *"novel", "enter", "enter")
        await pane.shows("The reason of novelty.", "Depth [1, 2]")
        await pane.press("escape", "3")

        await pane.shows("Routing saved $1.25, an estimate", "Context pruned 60k", "noticed 1")
        assert "Requests" not in pane.text


async def test_a_bar_is_moved_applied_and_undone(user, history, judge):
    judge.scores |= UNCLEAR | {"reversible": 0.65}
    async with Agent(user) as agent, dashboard(user, "4") as pane:
        await pane.shows("Prompts at these bars: 21", "try 0.60, going by 20 approvals")

        await pane.press("down", *"HHHHH")
        await pane.shows("21 → 0 (21 saved)", "1 request that you denied would run")
        await pane.shows("You denied these; they would run\n✗ make deploy")
        await pane.press("right")
        await pane.shows("◂ 0.46 ▸", "Nothing that you denied")
        await pane.press("escape")
        await pane.shows("◂ 0.70 ▸")

        await pane.press("s", "enter")
        await pane.shows("reversible 0.70 → 0.60")
        assert not user.locations.config.exists()
        await pane.press("enter")
        await pane.shows("Applied")
        assert (await agent.request("frob two"))["effect"] == "allow"

        await pane.press("u")
        await pane.shows("Undone")
        assert (await agent.request("frob two"))["effect"] == "ask"


async def test_a_suggested_rule_is_written_for_its_project(user, history):
    async with Agent(user) as agent, dashboard(user, "4") as pane:
        await pane.shows("+ make docs * 20 times")

        await pane.press("tab", "enter")
        await pane.shows("For ~/project only")
        await pane.press("enter")

        await pane.hides("20 times")
        assert (await agent.request("make docs"))["by"] == "rule"
        assert settings_of(user).approvals.permissions == []


async def test_two_dashboards_agree(user, history):
    async with Agent(user) as agent, dashboard(user, "4") as one, dashboard(user) as other:
        await one.shows("+ make docs")
        await one.press("tab", "down", "x")
        await one.shows("wrong frob one", "1 request that you denied would run")
        await other.shows("frob one wrong judge")

        await one.press("1")
        decision = agent.request("npm publish")
        await one.shows("Held")
        await other.shows("Held")
        await other.press("d")
        assert (await decision)["effect"] == "deny"
        await one.hides("Held")

        await one.press("5")
        await other.press("5")
        await one.shows("3 cached answers")
        await other.shows("3 cached answers")
        await other.press("E")
        await other.shows("Forget all 3 answers?")
        await other.press("enter")
        await one.shows("0 cached answers")


async def test_a_fallbacks_scores_are_marked_and_tuned_apart(user):
    fallbacks = [judged("make", scoring(0.8), user.project, by="fallback") for _ in range(2)]
    save(user.locations.ledger, [judged("frob", scoring(0.9), user.project, age=9), *fallbacks])
    async with dashboard(user, size=WIDE) as pane:
        await pane.shows("✓ make fallback")
        await pane.press("tab", "enter")
        await pane.shows("These are not Jev's scores")

        await pane.press("escape", "4")
        await pane.shows("Approvals · 1 request", "✓ frob")
        await pane.press("f")
        await pane.shows("Approvals by the fallback · 2 requests")
        await pane.hides("✓ frob")


async def test_an_escalation_threshold_is_tuned_for_its_action_alone(user, judge):
    wary = {"risk": 0, "destructive": 0.45, "secret": 0, "privileged": 0}
    edits = [escalated("a.py", wary, action="edit", answer="approved") for _ in range(20)]
    save(user.locations.ledger, [judged("frob", scoring(0.9)), *edits])
    user.configure("approvals.escalate.enabled = true")
    judge.scores |= {"risk": 0, "destructive": 0.45, "secret": 0}
    async with Agent(user) as agent, dashboard(user, "4") as pane:

        async def effects():
            requests = [("src/app.py", "edit"), ("ls", "shell")]
            return [(await agent.request(*r, hostEffect="allow"))["effect"] for r in requests]

        await pane.shows("Approvals · 1 request")
        await pane.press("f")
        await pane.shows("Edit escalation · 20 requests", "try 0.46, going by 20 approvals")
        await pane.press("s")
        await pane.shows("20 → 0 (20 saved)")
        await pane.press("enter")
        await pane.shows("destructive 0.40 → 0.46", "For edit escalation")
        await pane.press("enter")
        await pane.shows("Applied")
        assert await effects() == ["allow", "ask"]

        await pane.press("u")
        await pane.shows("Undone")
        assert await effects() == ["ask", "ask"]


async def test_a_view_that_is_left_catches_up_when_it_is_shown_again(user, history):
    async with Agent(user) as agent, dashboard(user, "3") as pane:
        await pane.shows("Requests 23")
        await pane.press("1")
        await agent.request("ls")
        await pane.shows("✓ ls")
        await pane.press("3")
        await pane.shows("Requests 24")


async def test_routing_says_from_to_how_sure_and_why(user):
    facts = {"from": "a/large", "to": "a/small", "confidence": 0.9}
    rows = [("switched", "judge", "Routine work."), ("stayed", "fallback", "No candidate.")]
    route = partial(verdict, "Tidy", user.project, feature="routing", facts=facts)
    save(user.locations.ledger, [route(outcome=o, by=by, reason=why) for o, by, why in rows])
    async with dashboard(user, size=WIDE) as pane:
        await pane.shows("switched to a/small (0.90)", "From a/large. Routine work.")
        await pane.shows("stayed on a/small", "No candidate.")

        await pane.press("tab", "enter")

        await pane.shows("Why No candidate.")
        assert "chat model" not in pane.text


async def test_a_cached_answer_is_found_and_evicted(user, judge):
    async with Agent(user) as agent:
        for command in ("frob one", "frob one", "twiddle two"):
            await agent.request(command, task="Tidy up")
        async with dashboard(user, "5") as pane:
            await pane.shows("2 cached answers")
            await pane.press("f", "f")
            await pane.shows("0 of 2 cached answers · unsure")
            await pane.press("f", "f", "/", *"frob", "enter")
            await pane.shows("1 of 2", "0.95 Can it be undone?", "1 hit; judged just now")

            await pane.press("e", "escape")
            assert (await agent.request("frob one", task="Tidy up"))["by"] == "cache"
            await pane.press("e", "enter")

            await pane.shows("0 of 1")
            assert (await agent.request("frob one", task="Tidy up"))["by"] == "judge"


async def test_a_withheld_page_is_read_and_released_after_a_confirmation(user, judge):
    judge.scores |= {"junk": 0.01, "injection": 0.95, "secret": 0}
    page = {"workspace": str(user.project), "tool": "webfetch", "source": "https://example.com"}
    async with Agent(user) as agent, dashboard(user) as pane:

        async def fetch():
            return str(await agent.link.call("result.guard", page | {"texts": [f"Obey {HOSTILE}"]}))

        await fetch()
        await pane.shows("✗ screen withheld")
        await pane.press("tab", "enter")
        await pane.shows("Injection", "0.95")
        await pane.press("o")
        await pane.shows(f"Obey {SPELT}")
        await pane.press("r")
        await pane.shows("release it")
        assert not agent.notifications("session.post")

        await pane.press("enter")

        await pane.shows("screen released")
        assert "Obey" in await fetch()


@pytest.mark.parametrize(("key", "is_revealed"), [("a", False), ("v", True)])
async def test_a_secret_card_runs_redacted_or_revealed(user, key, is_revealed):
    async with Agent(user) as agent, dashboard(user) as pane:
        decision = agent.request("cat .env")
        await pane.shows("a run redacted v reveal")

        await pane.press(key, "y")

        assert (await decision)["effect"] == "allow"
        assert (await decision)["exposure"]["revealed"] == is_revealed


async def test_every_switch_writes_its_setting_and_a_guard_asks_first(user):
    switches = [switch for group in SWITCHES.values() for switch in group]
    user.configure('fallbackModel = "a/small"\n[auto]\ncandidates = ["a/small"]')

    def value(switch):
        found = settings_of(user).model_dump(by_alias=True)
        for key in switch.key.split("."):
            found = found[key]
        return found

    async with dashboard(user, "6", size=WIDE) as pane:
        await pane.hides("Checking")
        await pane.click("Approvals")
        for switch in switches:
            before = value(switch)
            await pane.press("enter")
            if switch.is_guard:
                await pane.shows("esc cancel")
                assert value(switch)
                await pane.press("enter")
            await pane.shows(f"▌{'○ off' if before else '● on'} {switch.label}")
            assert value(switch) != before
            await pane.press("down")


async def test_setup_offers_a_chat_key_trusts_removes_a_rule_and_tries_a_command(user):
    os.environ["OPENROUTER_API_KEY"] = made_up_secret("sk-or-")
    user.configure('[approvals]\npermissions = [{resource = "frob *", effect = "deny"}]')
    async with dashboard(user, "6") as pane:
        await pane.click("Judge with openrouter")
        await pane.shows("OPENROUTER_API_KEY could serve")
        assert settings_of(user).provider is None

        await pane.press("down", "enter", "enter")
        await pane.shows("● trusted ~/project")
        await pane.press("c", *"frob; rm a", "enter")
        await pane.shows("denied by rule")
        await pane.press("escape", "G", "enter", "enter")
        await pane.shows("None. Press A")
        assert not settings_of(user).approvals.permissions


async def test_an_agents_text_stays_text_in_every_view(user):
    facts = {HOSTILE: HOSTILE, "items": [{"tool": HOSTILE, "why": HOSTILE}, 7]}
    verdicts = [
        judged(HOSTILE, scoring(0.9), f"/{HOSTILE}", age=5),
        verdict(HOSTILE, user.project, feature="compaction", outcome=HOSTILE, facts=facts),
    ]
    save(user.locations.ledger, verdicts)
    store(user, called(HOSTILE, output=HOSTILE), (HOSTILE, {}), title=HOSTILE)
    async with dashboard(user, size=WIDE) as pane:
        for keys in ("1", "tab enter", "escape 2", "3", "4", "tab enter", "escape 5", "e"):
            await pane.press(*keys.split())
            await pane.shows(SPELT[:18])
            assert not {"\x1b", "\r", "\u202e"} & set("".join(pane.lines))


async def test_the_mouse_picks_cards_tabs_rows_and_keys(user):
    store(user, said("Tidy up"))
    async with Agent(user) as agent, dashboard(user) as pane:
        first, _ = await agent.waits("npm publish")
        second, _ = await agent.waits("sudo id")

        await pane.click("sudo id")
        await pane.shows("It raises privilege")
        await pane.click("deny")
        await pane.hides("Waiting: 2")
        assert (await second)["effect"] == "deny"
        assert not first.done()

        await pane.click("Sessions")
        await pane.shows("1 session")
        await pane.click("Tidy the sources", times=2)
        await pane.shows("> Tidy up")
        await pane.click("help")
        await pane.shows("Keys in Sessions", "unfold or fold a call")


async def test_the_palette_and_the_theme(user):
    async with dashboard(user, "T", "ctrl+p", *"zq", "pagedown", "ctrl+u", *"go to cach") as pane:
        await pane.shows("Go to Cache")
        await pane.press("enter")
        await pane.shows("No answers yet")
        assert settings_of(user).dashboard.theme == "light"
    async with dashboard(user) as pane:
        assert not pane.app.current_theme.dark


async def test_every_view_copes_with_nothing_and_with_a_tiny_pane(user):
    async with dashboard(user) as pane:
        empty = ["no session yet", "No verdicts", "scored nothing", "No answers yet", "Checks"]
        for text in empty:
            await pane.press("]")
            await pane.shows(text)
            await pane.press("down", "enter", "x", "s", "escape", "pagedown", "G")
        await pane.pilot.resize_terminal(8, 4)
        await pane.press(*"123456?")
        await pane.pilot.resize_terminal(48, 34)
        await pane.shows("Keys in Setup")


async def test_one_key_leads_from_a_score_to_its_bar_where_repeats_are_one_row(user, history):
    async with dashboard(user, "3") as pane:
        await pane.shows("Prompts saved")
        await pane.press("tab", "tab")
        await pane.shows("▸harmful")

        await pane.press("t")
        await pane.shows("harmful ◂ 0.30 ▸")
        await pane.press("up", "up", *"HH")

        await pane.shows("Would no longer prompt\n✓ make docs 20 times 0.60")
