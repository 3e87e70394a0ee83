"""The judge here is the test double: these tests show the plumbing, not how well Jev judges."""

import os
import re

import pytest

from jevtui.errors import JevtuiError
from jevtui.features.find.cascade import search
from jevtui.features.find.readable import by_the_rules
from jevtui.settings.models import Project
from tests.support.agent import Agent, until
from tests.support.deciding import set_rules
from tests.support.judge_double import Canned
from tests.support.user import made_up_secret

FILLER = "".join(f"value_{number} = {number}\n" for number in range(100))


async def found(user, query="walrus", folder="", workspace=None):
    workspace = str(workspace or user.project)
    result = await search(
        query, workspace, folder, None, by_the_rules(user.locations, Project(), workspace)
    )
    return [*dict.fromkeys(hit.path for hit in result.hits)]


def likes(judge, *words):
    def answer(state, name, question):
        item = state[name]
        is_liked = any(word in (item if isinstance(item, str) else item["lines"]) for word in words)
        return 3 * is_liked if question.type == "score" else 0.05 + 0.9 * is_liked

    judge.answer_with = answer


def test_with_no_judge_it_ranks_by_words_and_says_so(user):
    user.write("src/net.py", f"{FILLER}def nextRetryDelay(attempt):\n    return 2**attempt\n")
    user.write("src/clock.py", "def delay(): ...\n")

    output = user.jevtui("find", "where are retries delayed?").stdout

    assert "Lexical ranking only" in output
    assert re.findall(r"^(\S+):\d+-(\d+)", output, re.M) == [
        ("src/net.py", "102"),
        ("src/clock.py", "1"),
    ]
    assert "101: def nextRetryDelay(attempt):" in output


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("where is the walrus fed?", "src/zoo.py"),
        ("which test checks that the walrus is fed?", "tests/test_zoo.py"),
        ("how do I get the walrus fed?", "docs/zoo.md"),
    ],
)
async def test_source_comes_first_unless_the_question_asks_for_tests_or_docs(user, query, first):
    for name in ("docs/zoo.md", "src/zoo.py", "tests/test_zoo.py"):
        user.write(name, "The walrus is fed at noon.\n")

    assert (await found(user, query))[0] == first


def test_a_file_that_a_rule_keeps_from_the_agent_reaches_no_judge(user, judge):
    likes(judge, "walrus")
    user.write("private/plan.md", "walrus takeover")
    user.write("src/zoo.py", "walrus = 1")
    set_rules(user, ("read", "private/*", "ask"))

    output = user.jevtui("find", "walrus").stdout

    assert "src/zoo.py" in output
    assert "private" not in output + "".join(judge.requests)


@pytest.mark.parametrize("is_repository", [True, False])
async def test_ignored_secret_binary_and_linked_files_are_left_out(user, is_repository):
    if is_repository:
        user.commit_all()
    user.write(".gitignore", "\ufeff*.log\r\n/build/\r\n")
    user.write("src/.gitignore", "local/\n!kept.log\n")
    kept = ["src/kept.log", "src/build/a.py", ".github/a.yml", "local/a.py", "inner/a.py"]
    left = ["a.log", "src/a.log", "build/a.py", "src/local/a.py", ".env", "tls/a.key", "inner/a.o"]
    for name in kept + left:
        user.write(name, "walrus\n")
    user.write("inner/.gitignore", "*.o\n")
    user.git("init", "-q", "inner")
    user.write("image.bin", "walrus\0")
    user.write("huge.txt", "walrus " * 200_000)
    outside = user.write("../outside/a.py", "walrus\n")
    for name, target in ("file.py", outside), ("folder", outside.parent), ("env.py", ".env"):
        (user.project / name).symlink_to(target)
    os.mkfifo(user.project / "pipe.py")

    assert sorted(await found(user)) == sorted(kept)
    assert sorted(await found(user, folder="src")) == ["src/build/a.py", "src/kept.log"]
    assert await found(user, folder="build") == []


async def test_a_repository_above_the_workspace_lends_its_rules_unless_they_hide_all(user):
    user.commit_all()
    for name in "src/a.py", "src/a.log", "scratch/b.py":
        user.write(name, "walrus\n")
    user.write(".git/info/exclude", "*.log\nscratch\n")

    assert await found(user, workspace=user.project / "src") == ["a.py"]
    assert await found(user, workspace=user.project / "scratch") == ["b.py"]


async def test_nothing_of_the_project_is_run(user, monkeypatch):
    user.commit_all()
    trace = user.home / "ran"
    user.write("monitor", f"#!/bin/sh\ntouch {trace}\n").chmod(0o755)
    user.git("config", "core.fsmonitor", user.project / "monitor")
    user.write("re2.py", f"open('{trace}', 'w')  # walrus\n")
    monkeypatch.chdir(user.project)

    assert await found(user) == ["re2.py"]
    assert not trace.exists()


async def test_a_large_project_is_read_to_the_end_of_every_file(user):
    for number in range(3100):
        user.write(f"{number % 7}/{number}.txt", "seal\n")
    user.write("6/z.txt", FILLER * 300 + "walrus\n")

    assert await found(user) == ["6/z.txt"]


async def test_odd_names_and_bytes_stay_text(user):
    user.write("a\x1b[2J\nb.txt").write_bytes(b"\xef\xbb\xbf\xff walrus \x1b[2J\r\n")

    output = user.jevtui("find", "walrus").stdout

    assert "a\\x1b[2J ⏎ b.txt:1-1" in output
    assert "    1: \ufffd walrus \\x1b[2J\n" in output
    assert await found(user, "x") == []


@pytest.mark.parametrize(
    ("query", "folder", "complaint"),
    [
        (" ? ", "", "empty"),
        ("a" * 1001, "", "over 1,000"),
        ("a", "..", "outside the project"),
        ("a", "src/app.py", "not a folder"),
        ("a", "\0", "not a folder"),
    ],
)
async def test_bad_arguments_are_explained(user, query, folder, complaint):
    with pytest.raises(JevtuiError, match=complaint):
        await found(user, query, folder)


def test_the_judge_finds_what_shares_no_word_in_few_calls_of_a_size_that_it_takes(user, judge):
    for number in range(60):
        user.write(f"src/part_{number}.py", "# The waiting time, in some other sense.\n" * 400)
    user.write("src/backoff.py", f"{FILLER}pause = 2**attempt\n")
    likes(judge, "backoff", "2**attempt")

    output = user.jevtui("find", "how long is the waiting time?").stdout

    assert re.findall(r"^\S+:\d+-\d+.*", output, re.M) == ["src/backoff.py:81-101  heat 0.95"]
    assert len(judge.requests) <= 7
    assert max(len(request.encode()) for request in judge.requests) < 32_000


def test_no_secret_reaches_the_judge_and_line_numbers_stay_true(user, judge):
    body = made_up_secret("") * 2
    key = "\n".join(["-----BEGIN PRIVATE" + " KEY-----", *[body] * 90, "-----END PRIVATE KEY-----"])
    user.write("src/keys.py", f'KEY = """\n{key}"""\nwalrus = "{made_up_secret()}"\n')
    user.write(".env", "WALRUS=heliotrope\n")
    likes(judge, "walrus")

    output = user.jevtui("find", f"walrus {made_up_secret()}").stdout

    assert '94: walrus = "[REDACTED:github-token]"' in output
    assert judge.requests
    assert not re.search("Zq7|heliotrope", output + "".join(judge.requests))


def test_a_failed_judgment_leaves_a_ranking_marked_as_lexical(user, judge):
    judge.canned.append(Canned(402, {"detail": "No funds"}))

    output = user.jevtui("find", "hello").stdout

    assert re.search("Lexical ranking only.*no funds", output)
    assert "src/app.py:1-1  match" in output


async def test_the_tool_is_opt_in_recorded_and_free_to_repeat(user, judge):
    user.write("src/greeting.py", "hello = 1\n")
    likes(judge, "hello")
    origin = {"workspace": str(user.project), "session": "session"}
    call = origin | {"name": "jev_find", "arguments": {"query": "hello"}}

    async with Agent(user) as agent:

        async def is_offered():
            offers = await agent.link.call("offers.list", origin)
            return "jev_find" in [tool["name"] for tool in offers["tools"]]

        assert not await is_offered()
        user.configure("[find]\nenabled = true\n")
        await until(is_offered)
        first = await agent.link.call("tool.call", call)
        calls = len(judge.requests)

        assert await agent.link.call("tool.call", call) == first
        assert "src/greeting.py:1-1  heat 1.00" in first
        assert len(judge.requests) == calls == 2
        await until(lambda: len(user.json_lines("log")) == 2)

    rows = user.json_lines("log")
    assert {(row["feature"], row["by"]) for row in rows} == {("find", "judge"), ("find", "cache")}


def test_a_judge_that_reads_little_is_asked_about_fewer_passages_at_a_time(user, judge):
    for number in range(12):
        user.write(f"src/part_{number}.py", f"walrus = {number}\n" * 10)
    judge.token_limit = 256
    judge.answer_with = lambda state, name, question: 1 if name in state else 0

    assert "ranked by the judge" in user.jevtui("find", "walrus").stdout


async def test_a_worktree_shares_the_exclusions_and_does_not_repeat_the_main_tree(user):
    user.write("a.py", "walrus\n")
    user.commit_all()
    user.write(".git/info/exclude", "notes.md\n")
    user.git("worktree", "add", "-q", "trees/inner")
    user.write("trees/inner/notes.md", "walrus\n")

    assert await found(user) == ["a.py"]
    assert await found(user, workspace=user.project / "trees/inner") == ["a.py"]
    assert await found(user, folder="trees/inner") == ["trees/inner/a.py"]
