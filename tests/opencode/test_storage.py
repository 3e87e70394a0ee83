"""OpenCode's storage reads the same whichever version wrote it, and whatever is in it."""

import json
import os
import random
import sqlite3
from contextlib import closing

import aiosqlite
import pytest

from jevtui.demo.store import called, replied, said
from jevtui.opencode.history import count_messages, past_requests
from jevtui.opencode.models import most_used
from jevtui.opencode.results import find_results
from jevtui.opencode.sessions import list_sessions
from jevtui.opencode.transcript import read_entries
from tests.support.storage import store, store_1
from tests.support.user import made_up_secret

either_version = pytest.mark.parametrize("put", [store, store_1], ids=["v2", "v1"])
PATCH = "*** Begin Patch\n*** Delete File: old.py\n*** End Patch"


def by_model(name):
    kind, data = replied("Done.")
    return kind, data | {"model": {"providerID": "local", "id": name}}


TURN = [
    said("Tidy up"),
    called("shell", call="one", output="app.py", command="ls src"),
    called("read", call="two", output="print('hello')", path="src/app.py"),
    called("patch", "error", call="three", output="No such file", patchText=PATCH),
    called("shell", "running", call="four", command="make"),
    by_model("small"),
]


@pytest.fixture
def database(user):
    return user.locations.opencode_storage


def change(database, statement, *values):
    with closing(sqlite3.connect(database)) as storage, storage:
        return storage.execute(statement, values).fetchall()


async def texts(database, session="session", count=100, **where):
    return [entry.text for entry in (await read_entries(database, session, count, **where)).entries]


async def requests_in(database):
    return [request async for batch in past_requests(database) for request in batch]


@either_version
async def test_a_turn_reads_the_same_in_every_way(user, database, put):
    put(user, *TURN)

    entries, _ = await read_entries(database, "session", 10)
    assert [(each.kind, each.tool, each.text, each.status, each.output) for each in entries] == [
        ("user", "", "Tidy up", "", ""),
        ("tool", "shell", "ls src", "completed", "app.py"),
        ("tool", "read", "src/app.py", "completed", "print('hello')"),
        ("tool", "patch", "", "error", "No such file"),
        ("tool", "shell", "make", "running", ""),
        ("assistant", "", "Done.", "", ""),
    ]
    assert [(each.call, each.action, each.resources) for each in await requests_in(database)] == [
        ("one", "shell", ["ls src"]),
        ("two", "read", ["src/app.py"]),
        ("three", "edit", ["old.py"]),
        ("four", "shell", ["make"]),
    ]
    assert await count_messages(database) == len(TURN)
    assert await find_results(database, "session", lambda call, _: call != "two") == [
        ("shell", "app.py", {"command": "ls src"}),
        ("patch", "No such file", {"patchText": PATCH}),
    ]


@either_version
def test_the_command_lists_and_searches_sessions_with_titles_scrubbed(user, put):
    put(user, said("Hello"), title=f"Use {made_up_secret()}")
    put(user, said("Look"), session="helper", title="Look around", parent="session")

    listed = [(each["id"], each["depth"], each["title"]) for each in user.json_lines("sessions")]

    assert listed == [("session", 0, "Use [REDACTED:github-token]"), ("helper", 1, "Look around")]
    assert [each["id"] for each in user.json_lines("sessions", "--search", "AROUND")] == ["helper"]


def test_a_release_channels_file_is_read_if_it_is_the_one_in_use(user, database, monkeypatch):
    store(user, said("Hello"))
    channel = database.rename(database.with_name("opencode-local.db"))

    assert [each["id"] for each in user.json_lines("sessions")] == ["session"]

    user.write(database, "An older file.")
    os.utime(database, (1, 1))
    assert user.locations.opencode_storage == channel
    monkeypatch.setenv("OPENCODE_DISABLE_CHANNEL_DB", "true")
    assert user.locations.opencode_storage == database


@either_version
async def test_a_forks_copy_of_a_call_counts_once(user, database, put):
    call = called("shell", call="call_0", command="ls")
    put(user, call)
    put(user, call, called("shell", call="call_1", command="pwd"), session="fork")
    table = "session_message" if put is store else "message"
    change(database, f"UPDATE {table} SET time_created = 1")
    put(user, call, session="unrelated")

    assert [(each.session, *each.resources) for each in await requests_in(database)] == [
        ("session", "ls"),
        ("fork", "pwd"),
        ("unrelated", "ls"),
    ]


@either_version
async def test_pages_join_up_in_both_directions_past_other_sessions(user, database, put):
    for tens in range(0, 50, 10):
        put(user, *(said(f"line {number}") for number in range(tens, tens + 10)))
        put(user, said("elsewhere"), session="other")

    last = await read_entries(database, "session", 20)
    earlier = await read_entries(database, "session", 40, before=last.entries[0].place[0])
    later = await read_entries(database, "session", 20, after=earlier.entries[-1].place[0])

    assert [each.text for each in earlier.entries + last.entries] == [
        f"line {number}" for number in range(50)
    ]
    assert (last.is_full, earlier.is_full) == (True, False)
    assert later.entries == last.entries
    assert await texts(database, count=2, after=-1) == ["line 0", "line 1"]


@either_version
async def test_a_search_finds_what_was_said_or_run_and_not_opencodes_own_words(user, database, put):
    put(user, said('Name the "Type"'), called("shell", output="a type", command="ls"), *TURN * 3)

    assert await texts(database, count=2, search="TYPE") == ['Name the "Type"', "ls"]
    assert await texts(database, search='"type"') == ['Name the "Type"']
    assert await texts(database, search="ls src") == ["ls src"] * 3
    assert await texts(database, search="completed") == []


@either_version
async def test_a_search_takes_every_character_literally(user, database, put):
    lines = ["100% done!", "a_b", "a-b", "C:\\temp", "one\ntwo"]
    put(user, *map(said, lines), called("task", command="look", type="scout"))

    assert [await texts(database, search=each) for each in lines] == [[each] for each in lines]
    assert await texts(database, search="scout") == ["look"]


@either_version
async def test_a_session_on_the_default_model_has_that_of_its_last_reply(user, database, put):
    put(user, by_model("small"), by_model("large"), said("Go on."))
    change(database, f"UPDATE {'session_v2' if put is store else 'session'} SET model = NULL")

    assert [each.model for each in await list_sessions(database)] == ["large"]


@either_version
async def test_models_are_ranked_by_their_recent_replies(user, database, put):
    put(user, *map(by_model, ["stale"] * 3))
    table = "session_message" if put is store else "message"
    change(database, f"UPDATE {table} SET time_created = 1")
    put(user, said("Hello"), *map(by_model, ["small", "large", "large"]))

    assert await most_used(database) == ["local/large", "local/small"]


async def test_version_1_is_working_while_its_last_reply_is_unfinished(user, database):
    finished = {"role": "assistant", "time": {"completed": 1}}, []
    store_1(user, said("Go"), finished, replied("So"), said("Queued"), session="working")
    store_1(user, said("Go"), replied("Died"), finished, session="finished")
    store_1(user, said("Go"), replied("Died"), session="stale")
    store_1(user, session="empty")
    change(database, "UPDATE session SET time_updated = 1 WHERE id = 'stale'")

    assert [each.id for each in await list_sessions(database) if each.is_working] == ["working"]


async def test_version_1s_other_parts_show_as_events(user, database):
    parts = [
        {"type": "text", "text": "A hint", "metadata": {"jevtui": "note"}},
        {"type": "file", "mime": "image/png", "filename": "shot.png"},
        {"type": "compaction"},
        {"type": "hologram"},
        {"type": "text", "text": 7},
    ]
    interrupted = {"role": "assistant", "error": {"name": "MessageAbortedError"}}
    store_1(user, ({"role": "user"}, parts), (interrupted, []), ({"role": "critic"}, []), ([], []))

    entries, _ = await read_entries(database, "session", 10)

    assert {entry.kind for entry in entries} == {"event"}
    assert [entry.text for entry in entries] == [
        "A hint",
        "attached shot.png",
        "context compacted",
        "unknown part type: hologram",
        "a part that cannot be read",
        "turn interrupted",
        "unknown row type: critic",
        "a message row that cannot be read",
    ]


async def test_version_2s_other_rows_show_as_events(user, database):
    store(
        user,
        ("agent-switched", {"agent": "plan"}),
        ("location-switched", {"location": {"directory": "/srv"}}),
        ("skill", {"name": "review", "text": "All of the skill"}),
        ("shell", {"command": "make"}),
        ("system", {"text": "The tools have changed."}),
        ("hologram", {}),
    )

    assert await texts(database) == [
        "agent switched to plan",
        "moved to /srv",
        "skill loaded: review",
        "$ make",
        "The tools have changed.",
        "unknown row type: hologram",
    ]


@pytest.mark.parametrize(("lead", "winner"), [(-1, "two"), (0, "two"), (1, "one")])
async def test_a_session_in_both_layouts_counts_once_as_its_later_copy(
    user, database, lead, winner
):
    for put, name in ((store_1, "one"), (store, "two")):
        put(user, called("shell", output=name, command=name), by_model(name), title=name)
        put(user, said("Only here"), session=f"only-{name}")
    change(database, "UPDATE session_v2 SET time_updated = 5 WHERE id = 'session'")
    change(database, "UPDATE session SET time_updated = ? WHERE id = 'session'", 5 + lead)

    sessions = await list_sessions(database)
    assert sorted(each.id for each in sessions) == ["only-one", "only-two", "session"]
    assert sessions[-1].title == winner
    assert await list_sessions(database, limit=2) == sessions[:2]
    assert await texts(database) == [winner, "Done."]
    assert await texts(database, "only-one") == await texts(database, "only-two") == ["Only here"]
    assert [each.resources for each in await requests_in(database)] == [[winner]]
    assert await count_messages(database) == 4
    [result] = await find_results(database, "session", lambda *_: True)
    assert (result.tool, result.text) == ("shell", winner)
    assert await most_used(database) == [f"local/{winner}"]


@either_version
async def test_reading_one_session_takes_no_more_work_in_a_large_store(
    user, database, put, monkeypatch
):
    steps, connect = [], aiosqlite.connect

    class Counting(sqlite3.Connection):
        def __init__(self, *given, **options):
            super().__init__(*given, **options)
            self.set_progress_handler(lambda: steps.append(1), 10)

    monkeypatch.setattr(aiosqlite, "connect", lambda *a, **k: connect(*a, **k, factory=Counting))

    async def work():
        steps.clear()
        await list_sessions(database, directory=str(user.project), limit=20)
        for where in ({}, {"after": -1}, {"search": "absent"}):
            await texts(database, **where)
        await find_results(database, "session", lambda *_: True)
        return len(steps)

    put(user, *TURN)
    alone = await work()
    put(user, *TURN * 500, session="other")

    assert 0 < await work() < 2 * alone


JUNK = [None, True, -1, 2**70, 1.5, "", "\ud83d", "\x1b[2J\0", [], [[]], [7], {}, {"type": "new"}]
NO_JSON = ["", "{", "NaN", "[" * 5000, b"\xff\xfe{", 7, 1.5]
COLUMNS = {
    "session_v2": ["title", "directory", "model", "cost", "tokens_input", "time_updated"],
    "session": ["title", "directory", "model", "cost", "tokens_input", "time_updated"],
    "session_message": ["type", "time_created", "data"],
    "message": ["time_created", "data"],
    "part": ["data"],
}


def damaged(value, dice):
    """The same JSON with one value, at any depth, gone or replaced."""
    if not (value and isinstance(value, dict | list)) or dice.random() < 0.1:
        return dice.choice(JUNK)
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if dice.random() < 0.15:
        del value[key]
    else:
        value[key] = damaged(value[key], dice)
    return value


@pytest.mark.parametrize("seed", range(10))
async def test_no_damage_crashes_a_reader_or_hides_a_sound_row(user, database, seed):
    dice, sessions = random.Random(seed), {"one": store_1, "two": store}
    for session, put in sessions.items():
        put(user, *TURN * 25, session=session)
    with closing(sqlite3.connect(database)) as storage, storage:
        for table, columns in COLUMNS.items():
            for rowid, last in storage.execute(
                f"SELECT rowid, {columns[-1]} FROM {table}"
            ).fetchall():
                column, value = dice.choice(columns), dice.choice(NO_JSON)
                if columns[-1] == "data" and dice.random() < 0.8:
                    column, value = "data", json.dumps(damaged(json.loads(last), dice))
                if table != "message" or dice.random() < 0.3:
                    update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
                    storage.execute(update, (value, rowid))
    for session, put in sessions.items():
        put(user, called("shell", call="sound", output="whole", command="pwd"), session=session)

    listed = await list_sessions(database)
    assert sorted(each.id for each in listed) == ["one", "two"]
    assert all(
        f"{each.title.lower()} {each.cost:.2f} {each.tokens + each.updated}" for each in listed
    )
    for session in sessions:
        entries, _ = await read_entries(database, session, 200)
        shown = "\n".join(
            f"{each.tool} {each.text} {each.output} {each.time:d}" for each in entries
        )
        assert b"cannot be read" in shown.encode()
        assert "unknown " in shown
        assert entries[-1].output == "whole"
        assert await texts(database, session, search="pwd") == ["pwd"]
        results = await find_results(database, session, lambda *_: True)
        assert [each.text.encode() for each in results][-1] == b"whole"
    assert "pwd" in [each.subject for each in await requests_in(database)]
    assert "local/small" in await most_used(database)


@either_version
@pytest.mark.parametrize("word", ["status", "text", "type", "input", "put", "completed"])
async def test_a_search_finds_a_word_of_the_format_wherever_a_message_has_it(
    user, database, put, word
):
    lines = [word, f'{{"{word}": 1}}', f'{word}":', f"{word.upper()} " * 6, f'\\{word}\\":']
    calls = [called("shell", command="ls", output=line) for line in [*lines, "other"]]
    put(user, *map(said, lines), *calls)

    assert await texts(database, search=word) == [*map(str.strip, lines), *["ls"] * len(lines)]
