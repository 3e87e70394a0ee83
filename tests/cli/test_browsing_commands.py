"""`jevtui stats`, `sessions`, `cache`, `log` and `demo`."""

import shutil

import pytest

from jevtui.demo.store import said
from tests.support.ledger import features_rows, judged, save, scoring, verdict
from tests.support.storage import store
from tests.support.terminal import Terminal
from tests.support.user import BIN, eventually, made_up_secret

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


@pytest.fixture
def history(user):
    verdicts = [
        verdict("ls old", "/elsewhere", age=10 * 86_400),
        judged("frob \x1b[2J", scoring(0.9), user.project, age=3),
        judged("make docs", scoring(0.5), user.project, age=2, by="fallback", answer="denied"),
        *features_rows(user.project),
    ]
    save(user.locations.ledger, verdicts)


def words(done):
    assert done.returncode == 0, done.stderr
    return "\n".join(" ".join(line.split()) for line in done.stdout.splitlines())


def test_stats_gives_the_same_counts_as_a_table_and_as_json(user, history):
    table, [everything] = words(user.jevtui("stats")), user.json_lines("stats")
    [recent] = user.json_lines("stats", "--days", "7", "--project", ".")

    assert (everything["total"]["requests"], recent["total"]["requests"]) == (3, 2)
    assert everything["features"]["screen"]["outcomes"] == {"flagged": 1}
    assert everything["scoreBands"]["approvals"]["reversible"] == [0] * 9 + [1]
    assert everything["scoreBands"]["approvals by the fallback"]["reversible"][5] == 1
    for line in (
        "Requests 3 (67% ran unasked)",
        "denied by you 1",
        "Routing saved $1.25, an estimate",
    ):
        assert line in table


def test_the_log_words_every_feature(user, history):
    log = words(user.jevtui("log"))

    assert "ran judge shell: frob \\x1b[2J" in log
    assert "switched jevtui routing: to small" in log
    assert "pruned jevtui compaction: 90k → 30k tokens" in log
    assert "flagged jevtui screen: https://example.com/a\nThe reason of screen." in log


def test_the_cache_is_listed_searched_and_evicted(user, history):
    [found] = user.json_lines("cache", "--search", "FROB")
    assert found["answers"] == scoring(0.9)
    assert "frob \\x1b[2J reversible=0.9" in words(user.jevtui("cache"))

    for key in ("", found["key"][:5], "%" * 6):
        refused = user.jevtui("cache", "--evict", key)
        assert refused.returncode == 1
        assert "at least the first 6 characters" in refused.stderr
    assert words(user.jevtui("cache", "--evict", found["key"][:8])) == "Evicted 1."
    assert [each["subject"] for each in user.json_lines("cache")] == ["make docs"]


def test_sessions_are_listed_under_their_parents_and_scrubbed(user):
    assert "has stored no session" in user.jevtui("sessions").stderr
    store(user, said("a"), session="parent", title=f"Use {made_up_secret()}")
    store(user, said("b"), session="child", title="Help \u202e", parent="parent")

    rows, table = user.json_lines("sessions"), words(user.jevtui("sessions"))

    assert [(row["id"], row["depth"]) for row in rows] == [("parent", 0), ("child", 1)]
    assert made_up_secret() not in table + str(rows)
    assert "└ Help \\u202e" in table
    assert len(user.json_lines("sessions", "--search", "help")) == 1


def test_a_new_user_gets_empty_tables_and_a_damaged_ledger_is_named(user):
    assert "Requests 0" in words(user.jevtui("stats"))
    assert user.json_lines("cache") == []

    user.write(user.locations.ledger, "x" * 999)

    assert "not a database" in user.jevtui("stats").stderr


@pytest.mark.slow
@needs_tmux
def test_the_demo_has_cards_and_history_needs_no_colour_and_leaves_nothing(user, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    terminal = Terminal(user, "NO_COLOR=1", f"TMPDIR={scratch}", BIN / "jevtui", "demo", columns=48)
    try:
        for text in ("made-up scores", "screen withheld", "Waiting: 2"):
            terminal.wait_for(text)
        assert "(2) waiting" in terminal.title
        assert "▌" in terminal.screen
        assert not terminal.colours
        terminal.press("4")
        terminal.wait_for("going by")
        terminal.decide("q")
        eventually(lambda: not any(scratch.iterdir()))
    finally:
        terminal.close()
    assert [path.name for path in user.home.iterdir()] == ["project"]


@pytest.mark.slow
@needs_tmux
def test_closing_the_demos_pane_leaves_nothing(user, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    terminal = Terminal(user, f"TMPDIR={scratch}", BIN / "jevtui", "demo")
    try:
        terminal.wait_for("a approve")
        assert any(scratch.iterdir())
        demo = terminal.process
    finally:
        terminal.close()

    demo.wait(60)
    assert not any(scratch.iterdir())


def test_the_dashboard_says_that_it_needs_a_terminal(user):
    assert "needs a terminal" in user.jevtui(input="").stderr
    assert "needs a terminal" in user.jevtui("demo", input="").stderr


def test_the_log_says_how_to_read_a_withheld_page(user):
    page = verdict("https://example.com/b", feature="screen", effect="deny", outcome="unsafe")
    save(user.locations.ledger, [page])

    assert f"jevtui withheld {page.id}" in words(user.jevtui("log"))


def test_the_help_cuts_no_command_short(user):
    listed = words(user.jevtui("--help")).partition("Commands:")[2]

    assert "agent's next try." in listed.replace("\n", " ")
    assert "..." not in listed
