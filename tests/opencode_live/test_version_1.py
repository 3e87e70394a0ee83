"""What only the OpenCode 1 adapter has to work out."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from jevtui.features.compaction.stubs import STUB
from jevtui.features.compaction.summary import REMINDER
from tests.support.chat_model import LAST_WORDS, reads, shell
from tests.support.deciding import set_rules
from tests.support.hosts import only_version_1
from tests.support.made_up import untagged
from tests.support.opencode_server import SUMMARY, ChatModels
from tests.support.user import eventually, made_up_secret

SHORT_HOLDS = "[approvals]\nholdTimeout = { unattended = 0.3 }\n"
MCP_SERVER = """
import json, sys
for message in map(json.loads, sys.stdin):
    result = {
        "protocolVersion": "2025-03-26",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "files", "version": "1"},
        "tools": [{"name": "notes", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": open("notes.txt").read()}],
    }
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


@pytest.fixture
def model():
    with ChatModels() as models:
        yield models


def stored_parts(user):
    with closing(sqlite3.connect(user.locations.opencode_storage)) as storage:
        return [json.loads(data) for (data,) in storage.execute("SELECT data FROM part")]


@only_version_1
def test_an_ask_never_runs_for_want_of_a_prompt(opencode, user):
    rules = [
        f'{{ action = "{each}", resource = "*", effect = "ask" }}' for each in ("glob", "shell")
    ]
    user.configure(f"{SHORT_HOLDS}permissions = [{', '.join(rules)}]\n")
    opencode.install(permission={"bash": {"touch *": "allow"}})

    # The adapter expects a prompt for the last, since it splits inside the quotes.
    commands = ["> a", "touch b", "touch 'c;d'"]
    listed, *_ = opencode.run(("glob", {"pattern": "*.py"}), *map(shell, commands))

    assert "app.py" not in listed
    assert not any((user.project / name).exists() for name in ("a", "b", "c;d"))


@only_version_1
def test_no_copy_of_a_result_keeps_its_secrets(opencode, user):
    secret = made_up_secret()
    user.write("notes.txt", f"one\ntoken {secret}\nthree\n")
    user.write("local/.env", "COLOUR=heliotrope\n")
    user.write("long.txt", "COLOUR is a word\n" * 4000)
    marked = "one\ntoken [REDACTED:github-token]\nthree"

    mcp = {"type": "local", "command": [sys.executable, "-c", MCP_SERVER]}
    opencode.install(mcp={"files": mcp})
    session = opencode.serve().session("local/puppet")

    steps = [
        shell("cat notes.txt"),
        ("read", {"path": "notes.txt"}),
        # OpenCode drops what it has not read of a command's output when the command ends.
        shell("grep -r COLOUR local; cat long.txt; sleep 2"),
        # OpenCode would find this inexact text by its first and last lines.
        ("edit", {"path": "notes.txt", "oldString": marked, "newString": f"{marked}\nfour"}),
        ("files_notes", {}),
    ]
    opencode.model.steps.extend(steps)
    session.turn(rests_on="local/puppet")
    results = opencode.model.tool_results

    [saved] = (user.locations.opencode_storage.parent / "tool-output").iterdir()
    assert str(saved) in results[2]
    assert "COLOUR=[REDACTED" in saved.read_text()
    assert "over a real value" in results[3]
    kept = json.dumps(stored_parts(user)) + saved.read_text()
    assert secret not in kept
    assert "heliotrope" not in kept
    assert marked in untagged(results[4])

    session.post("shell", agent="build", command="cat notes.txt")
    session.turn(rests_on="local/puppet")

    assert marked in untagged(opencode.model.tool_results[5])


@only_version_1
def test_a_patch_is_judged_by_every_file_that_it_touches(opencode, user):
    user.configure(SHORT_HOLDS)
    config = opencode.model.opencode_config
    models = config["providers"]["local"]["models"]
    # OpenCode gives the patch tool only to models with such a name.
    models["gpt-puppet"] = models["puppet"]
    opencode.install(**config | {"model": "local/gpt-puppet"})
    added = "*** Add File: src/new.py\n+x = 1"
    moved = "*** Update File: src/app.py\n*** Move to: ../app.py\n@@\n-print('hello')\n+pass"

    opencode.run(
        *(("patch", {"patchText": f"*** Begin Patch\n{x}\n*** End Patch"}) for x in (added, moved))
    )

    assert (user.project / "src/new.py").exists()
    assert not (user.home / "app.py").exists()
    assert opencode.log() == [("allow", "local"), ("deny", "gate")]


@only_version_1
def test_pruning_is_sticky_and_compacting_keeps_every_word(opencode, user):
    settings = "[compaction]\nenabled = true\npreserveRecentMessages = 2\n"
    user.configure(f"{settings}contextTokens = 14_000\n")
    opencode.install(compaction={"tail_turns": 0})
    model = opencode.model

    pruned = opencode.run(*reads(user, 7), task="Keep the heliotrope rule.")
    assert STUB.match(pruned[0])
    assert not STUB.match(pruned[-1])

    user.configure(settings)
    server = opencode.serve()
    [stored] = server.call("GET", "session")
    session = server.session("local/puppet")
    session.id = stored["id"]

    def turn(text, *steps):
        model.steps.extend(steps)
        session.turn(text, rests_on="local/puppet")
        return json.dumps(model.conversation)

    turn("Now the second half.", *reads(user, 5, "late"))
    assert model.tool_results[:7] == pruned
    session.compact()
    assert "setting" not in json.dumps(model.requests[-1])
    turn("And the third.", *reads(user, 5, "last"))
    session.compact()

    read = turn("Go on.", *reads(user, 5, "more"))
    assert read.count("Keep the heliotrope rule.") == read.count("And the third.") == 1
    assert read.count(LAST_WORDS) == 3
    assert "Scripted session" not in read

    user.configure(f'{settings}mode = "clean"\n')
    session.compact()
    asked = model.requests[-1]["messages"][-1]["content"]
    assert REMINDER in asked
    assert "more_0_setting_20 " not in asked


@only_version_1
def test_the_command_compacts_or_says_why_not(opencode, user):
    user.configure("[compaction]\nenabled = true\npreserveRecentMessages = 2\n")
    opencode.install(compaction={"tail_turns": 0})
    tui = opencode.tui(rows=60)
    opencode.prompt(tui)
    opencode.finish(tui)

    tui.type("/jev-compact now")
    tui.wait_for("Nothing was compacted")
    opencode.prompt(tui, *reads(user, 5))
    eventually(lambda: opencode.model.turns_finished == 2)
    tui.type("/jev-compact now")

    eventually(lambda: "every message word for word" in json.dumps(stored_parts(user)))
    assert [part["type"] for part in stored_parts(user)].count("compaction") == 1
    assert opencode.model.turns_finished == 2


@only_version_1
@pytest.mark.parametrize(
    ("setting", "tokens"), [("auto = { tokens = 6000 }", 5000), ("", 499_000)], ids=["idle", "full"]
)
def test_a_compaction_that_nobody_asked_for_keeps_every_word(opencode, user, setting, tokens):
    user.configure(f"[compaction]\nenabled = true\npreserveRecentMessages = 2\n{setting}")
    opencode.install(compaction={"tail_turns": 0})
    model, session = opencode.model, opencode.serve().session("local/puppet")
    usual = model.reply_to

    def reply_to(request):
        # OpenCode goes by the usage that a reply reports.
        model.prompt_tokens = tokens if len(model.steps) == 1 else 5000
        return usual(request)

    model.reply_to = reply_to
    model.steps.extend(reads(user, 5))
    session.turn("Keep the heliotrope rule.", rests_on="local/puppet")
    eventually(lambda: "every message word for word" in json.dumps(stored_parts(user)))
    session.wait()
    session.turn("Go on.", rests_on="local/puppet")

    read = json.dumps(model.conversation)
    assert read.count("Keep the heliotrope rule.") == 1
    assert STUB.search(read)
    assert SUMMARY not in str(session.messages)
    assert [part["type"] for part in stored_parts(user)].count("compaction") == 1


@only_version_1
def test_an_ask_that_no_prompt_can_carry_is_held(opencode, user):
    set_rules(user, ("read", "*/app.py", "ask"))
    turn = opencode.start(("read", {"path": "src/app.py"}))

    held = opencode.waiting()
    user.jevtui("approve", held["id"], check=True)
    turn.wait(60)

    assert held["effect"] == "hold"
    assert "hello" in opencode.model.tool_results[0]
