"""What the chat model really receives when compaction is on."""

import json
import re
import sqlite3
import threading
from collections import deque
from contextlib import closing
from itertools import pairwise

import pytest

from jevtui.client.commands import stop_engine
from jevtui.features.compaction.history import handle_of
from jevtui.features.compaction.stubs import STUB
from jevtui.features.compaction.summary import REMINDER
from jevtui.protocol import MAX_MESSAGE_BYTES
from tests.support.chat_model import LAST_WORDS, reads, shell
from tests.support.hosts import V1, both_hosts
from tests.support.judge_double import Canned
from tests.support.user import eventually, made_up_secret

ON = "[compaction]\nenabled = true\npreserveRecentMessages = 2\n"
# Six of the files below pass the trigger.
LIVE = ON + "contextTokens = 14_000\n"
HOST_SUMMARY = "## Objective\n- Written by the summarizer."


def outputs(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def turns(model):
    return [request for request in model.requests if request.get("tools")]


def passes(user):
    rows = [row for row in user.json_lines("log") if row["feature"] == "compaction"]
    return sorted(rows, key=lambda row: row["time"])


@pytest.fixture
def summarized(opencode):
    """The requests that OpenCode's own summarizer makes."""
    requests, usual = [], opencode.model.reply_to

    def reply_to(request):
        if "<template>" not in str(request["messages"][-1]["content"]):
            return usual(request)
        requests.append(request)
        return {"content": HOST_SUMMARY}, "stop"

    opencode.model.reply_to = reply_to
    return requests


class Session:
    """A conversation in OpenCode's terminal."""

    def __init__(self, opencode):
        self.model, self.user, self.tui = opencode.model, opencode.user, opencode.tui()

    def say(self, text, *steps):
        """Returns all that the model read in the turn's last request."""
        finished, idle = self.model.turns_finished, self._rows("idle")
        self.model.steps.extend(steps)
        self.tui.type(text)
        eventually(lambda: self.model.turns_finished > finished and self._rows("idle") > idle)
        return "\n".join(str(message["content"]) for message in self.model.conversation[1:])

    def command(self, name):
        idle = self._rows("idle")
        self.tui.press("-l", name)
        # Its description shows that the list of commands has caught up with the typing.
        eventually(lambda: re.search(rf"┃ {name}  +\w", self.tui.screen))
        # The first Enter may only complete the name, and one on an empty prompt does nothing.
        eventually(lambda: self._rows("idle") > idle or self.tui.press("Enter"))

    def _rows(self, kind):
        if not self.user.locations.opencode_storage.exists():
            return 0
        with closing(sqlite3.connect(self.user.locations.opencode_storage)) as storage:
            query = "SELECT count(*) FROM session_message WHERE type = ?"
            return storage.execute(query, (kind,)).fetchone()[0]


@both_hosts
def test_live_pruning_is_one_sticky_step_that_outlives_restarts_and_loses_nothing(opencode, user):
    user.configure(LIVE)
    steps = [shell("seq 1000 1400; ls missing"), *reads(user, 7)]

    opencode.run(*steps)

    seen = [outputs(request) for request in turns(opencode.model)]
    changes = [now for before, now in pairwise(seen) if now[: len(before)] != before]
    assert len(changes) == 1
    assert [bool(STUB.match(text)) for text in changes[0][-3:]] == [True, False, False]
    assert seen[-1][0].startswith("[pruned, failed;")
    [row] = passes(user)
    assert row["outcome"] == "pruned"
    assert row["facts"]["tokensAfter"] < 0.75 * row["facts"]["tokensBefore"]

    stop_engine(user.locations)
    # With the whole window, no new pass is due.
    user.configure(ON)
    stub = STUB.match(seen[-1][1])
    user.write("notes.txt", f"token {made_up_secret()}\n")
    notes = ("read", {"path": "notes.txt"})
    *_, scrubbed, scrubbed_again, recalled, edited, written = opencode.run(
        notes,
        ("jev_recall", {"id": handle_of(f"call_{len(steps)}", opencode.host.step(*notes)[1])}),
        ("jev_recall", {"id": stub[1]}),
        ("edit", {"path": "src/app.py", "oldString": "print('hello')", "newString": stub[0]}),
        shell("cat > src/app.py <<'END'\nx = 1\n[…12]\nEND"),
        options=("--auto", "--continue"),
    )

    assert outputs(turns(opencode.model)[len(seen)]) == seen[-1]
    assert recalled == f"[recalled from read]\n{seen[2][1]}"
    assert "[REDACTED" in scrubbed
    assert scrubbed_again == f"[recalled from read]\n{scrubbed}"
    assert "stands for pruned text" in edited
    assert "stands for pruned text" in written
    assert (user.project / "src/app.py").read_text() == "print('hello')\n"


@both_hosts
def test_a_judge_that_is_down_leaves_the_history_whole_and_the_turn_running(opencode, user, judge):
    user.configure(LIVE)
    judge.canned.extend([Canned(402, {"detail": "no funds"})] * 20)

    results = opencode.run(*reads(user, 7))

    assert opencode.model.turns_finished == 1
    assert len(results) == 7
    assert not any(map(STUB.match, results))
    assert {row["outcome"] for row in passes(user)} == {"failed"}


def test_a_slow_judge_is_not_waited_for_and_an_unsure_one_is_no_obstacle(opencode, user, judge):
    user.configure(LIVE + "jevTimeout = 1000\n")
    judge.may_answer.clear()
    assert not any(map(STUB.match, opencode.run(*reads(user, 6))))
    assert "in time" in passes(user)[0]["reason"]

    judge.may_answer.set()
    user.configure(LIVE)
    results = opencode.run(*reads(user, 2, "more"), options=("--auto", "--continue"))

    assert STUB.match(results[0])
    assert "judged 0.50" in json.dumps(passes(user)[-1]["facts"])


def test_two_sessions_at_once_keep_their_own_cuts(opencode, user):
    user.configure(LIVE)
    scripts = {"north": deque(reads(user, 7, "north")), "south": deque(reads(user, 3, "south"))}
    together, last = threading.Barrier(2, timeout=60), {}

    def reply_to(request):
        if not request.get("tools"):
            return {"content": "Title"}, "stop"
        name = re.search("north|south", str(request["messages"][1]))[0]
        last[name] = outputs(request)
        if not scripts[name]:
            together.wait()
            return {"content": LAST_WORDS}, "stop"
        tool, arguments = scripts[name].popleft()
        function = {"name": tool, "arguments": json.dumps(arguments)}
        # As some providers do, it gives every call the same id.
        call = {"index": 0, "id": "call_0", "type": "function", "function": function}
        return {"tool_calls": [call]}, "tool_calls"

    opencode.model.reply_to = reply_to
    first = opencode.start(task="Read north.")
    # Two that start together race to create OpenCode's storage.
    eventually(lambda: last)
    opencode.start(task="Read south.").wait(90)
    first.wait(90)

    assert len({STUB.match(text)[1] for text in last["north"][:4]}) == 4
    assert "south" not in str(last["north"])
    assert [text.count("south_") for text in last["south"]] == [120] * 3


def test_compacting_keeps_every_word_however_often_it_is_repeated(opencode, user, summarized):
    user.configure(ON)
    session = Session(opencode)
    session.say("Keep the heliotrope rule.", *reads(user, 5))
    [original, *_] = opencode.model.tool_results
    session.command("/compact")
    session.say("Now the second half.", *reads(user, 5, "late"))
    session.command("/jev-compact")

    read = session.say("Go on.")

    assert summarized == []
    assert read.count("Keep the heliotrope rule.") == read.count("Now the second half.") == 1
    assert read.count(LAST_WORDS) == 2
    assert read.count("<conversation-checkpoint>") == 1
    assert read.count("[Assistant tool call]: read") == 10
    assert len(STUB.findall(read)) == 9
    assert read.count("late_4_setting") == 120
    session.say("Look back.", ("jev_recall", {"id": STUB.search(read)[1]}))
    assert opencode.model.tool_results == [f"[recalled from read]\n{original}"]

    session.command("/compact")
    session.tui.wait_for("pruned old tool output")
    assert summarized == []
    session.say("Only talk.")
    session.command("/compact")
    assert "Keep the heliotrope rule." in session.say("Go on.")
    assert summarized == []


def test_clean_mode_gives_the_summarizer_a_pruned_history_and_a_reminder(
    opencode, user, judge, summarized
):
    user.configure(ON + 'mode = "clean"\n')
    judge.scores["decisions"] = 0.9
    session = Session(opencode)
    session.say("Read them.", *reads(user, 5))

    session.command("/jev-compact")

    [request] = summarized
    assert [bool(STUB.match(text)) for text in outputs(request)] == [True] * 4 + [False]
    assert REMINDER in str(request["messages"])
    session.tui.wait_for("[jev-compact] Kept all 7 messages")
    assert opencode.model.turns_finished == 1


def test_the_command_fails_visibly_where_plain_compaction_falls_back(
    opencode, user, judge, summarized
):
    user.configure(ON)
    judge.canned.extend([Canned(402, {"detail": "no funds"})] * 20)
    session = Session(opencode)
    session.say("Read them.", *reads(user, 5))
    whole = opencode.model.tool_results

    session.command("/jev-compact")

    session.tui.wait_for("Nothing was compacted. The judge's account has no funds")
    session.say("Go on.")
    assert (summarized, opencode.model.tool_results) == ([], whole)
    session.command("/compact")
    assert outputs(summarized[0]) == whole


def test_an_idle_session_past_its_target_is_compacted_once(opencode, user, summarized):
    user.configure(ON + "auto = { tokens = 6000 }\n")
    session = Session(opencode)
    session.say("Read them.", *reads(user, 5))
    session.tui.wait_for("pruned old tool output")

    assert STUB.search(session.say("Go on."))
    assert [row["outcome"] for row in passes(user)] == ["pruned"]
    assert summarized == []


def test_a_turn_that_fills_the_window_goes_on_from_the_pruned_conversation(
    opencode, user, summarized
):
    user.configure(ON + "live = false\n")
    config = opencode.model.opencode_config
    config["providers"]["local"]["models"]["puppet"]["limit"]["context"] = 40_000
    opencode.install(**config)

    opencode.run(*reads(user, 20), task="Keep the heliotrope rule.")

    checkpoint = opencode.model.conversation[1]["content"]
    assert (summarized, opencode.model.turns_finished) == ([], 1)
    assert "[User]: Keep the heliotrope rule." in checkpoint
    assert STUB.search(checkpoint)
    assert "part_19_setting_119" in str(opencode.model.conversation)


def served(opencode, **config):
    """A session on OpenCode's server, and a function that runs a turn and returns what was read."""
    if opencode.host is V1:
        config["compaction"] = {"tail_turns": 0}
    opencode.install(**config)
    session = opencode.serve().session("local/puppet")

    def turn(text, *steps):
        opencode.model.steps.extend(steps)
        session.prompt(text)
        session.wait()
        return json.dumps(opencode.model.conversation)

    return session, turn


@both_hosts
def test_a_long_editing_session_keeps_its_words_and_instructions_and_sheds_the_rest(
    opencode, user, summarized
):
    user.configure(LIVE)
    user.write("lib/AGENTS.md", "Indent with heliotrope tabs.")
    user.write("lib/deep/AGENTS.md", "Quote with ochre marks.")
    user.write("lib/deep/d.py", "d = 1")
    for name in "abc":
        user.write(f"lib/{name}.py", "\n".join(f"{name}_{n} = 'some padding'" for n in range(200)))
    body = "\n".join(f"written_{n} = compute({n}, 'some padding')" for n in range(150))
    session, turn = served(opencode)
    write = ("write", {"path": str(user.project / "new.py"), "content": body})

    read = turn("Begin.", ("read", {"path": "lib/a.py"}), write, *reads(user, 5))

    assert STUB.match(opencode.model.tool_results[0])
    assert read.count("heliotrope tabs") == 1
    calls = [call for each in opencode.model.conversation for call in each.get("tool_calls", ())]
    given = json.loads(calls[1]["function"]["arguments"])
    assert "content" not in given
    assert len(given["pruned"]) < len(body) / 2

    user.configure(ON)
    recall = ("jev_recall", {"id": STUB.match(given["pruned"])[1]})
    turn("Look back.", recall, ("write", given), ("write", write[1] | {"content": given["pruned"]}))
    recalled, _, copied = opencode.model.tool_results[-3:]
    assert recalled.endswith(body)
    assert "stands for pruned text" in copied
    assert (user.project / "new.py").read_text() == body

    # So much talk that no later compaction can save a quarter.
    turn("A long brief. " * 5000, *reads(user, 10, "more"))
    sizes = []
    for name in "bc":
        session.compact()
        sizes.append(len(read := turn("Go on.")))
        assert read.count("heliotrope tabs") == 1
        read = turn(f"Read {name}.", ("read", {"path": f"lib/{name}.py"}))
        assert read.count("heliotrope tabs") == 1
    assert summarized == []
    assert read.count("A long brief.") == 5000
    assert read.count("Begin.") == read.count("Read b.") == 1
    assert sizes[1] < sizes[0]

    # The known file is loaded again in one piece with a new one.
    session.compact()
    read = turn("Read d.", ("read", {"path": "lib/deep/d.py"}))
    assert read.count("heliotrope tabs") == read.count("ochre marks") == 1


@both_hosts
def test_a_history_too_long_for_one_message_is_pruned(opencode, user):
    user.configure(ON + "contextTokens = 3_700_000\n")
    batches = deque(range(start, start + 50) for start in range(0, 200, 50))
    for number in range(200):
        user.write(f"{number}.txt", f"{number} {'some padding ' * 25}\n" * 140)

    def reply_to(request):
        if not (request.get("tools") and batches):
            return usual(request)
        steps = [(n, *opencode.host.step("read", {"path": f"{n}.txt"})) for n in batches.popleft()]
        calls = [
            {
                "index": n % 50,
                "id": f"c{n}",
                "function": {"name": tool, "arguments": json.dumps(to)},
            }
            for n, tool, to in steps
        ]
        return {"tool_calls": calls}, "tool_calls"

    usual, opencode.model.reply_to = opencode.model.reply_to, reply_to
    config = opencode.model.opencode_config
    config["providers"]["local"]["models"]["puppet"]["limit"]["context"] = 20_000_000
    opencode.install(**config)

    results = opencode.run()

    [row] = passes(user)
    assert row["facts"]["tokensBefore"] * 4 > MAX_MESSAGE_BYTES
    assert (row["outcome"], len(results)) == ("pruned", 200)
    assert STUB.match(results[0])
