"""Calls that lose work, through a real engine: each is stopped or can be undone."""

import asyncio
import os
import shutil
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from jevtui.client.commands import stop_engine
from tests.support.acting import Actor
from tests.support.agent import until
from tests.support.trees import git_state, repository, sh, tree_of, write

TRACKS_IT = "git switch -c x; echo theirs > p.local; git add -f p.local; git commit -m x;"
SUBMODULE = "git -c protocol.file.allow=always submodule add ../other sub; git commit -m sub;"


MINE = "git switch main; echo mine > p.local"
ARCHIVE = "mkdir t; touch t/db.sqlite3 t/notes.md; tar -C t -cf a.tar db.sqlite3 notes.md;"


@pytest.mark.parametrize(
    ("prepare", "command"),
    [
        ("echo notes.md db.sqlite3 a.txt src/b.py > list", "rm $(cat list)"),
        ("", "ln -s notes.md l && echo > l"),
        ("", "mv dist release"),
        ("", "echo > notes.md\nif"),
        ("", "sed -i d [[:alpha:]]*.md"),
        ("mkdir -p d/src; echo mine > d/src/b.py", "cp --parents src/b.py d"),
        ("mkdir d s; touch s/f; ln -s ../notes.md d/f", "cp -r s/. d"),
        ("mkdir t; touch t/notes.md t/db.sqlite3 t/new", "cp -r t/. ."),
        (f"git stash; {TRACKS_IT} {MINE}", "git pull --no-rebase . x"),
        (ARCHIVE, "tar xf a.tar"),
        (f"{ARCHIVE} rm -rf .git", "tar xf a.tar"),
        (f"{TRACKS_IT} {MINE}", "git fetch . x && git checkout FETCH_HEAD"),
        (f"git stash; {TRACKS_IT} {MINE}", "git cherry-pick main..x"),
        (
            f"git stash; {TRACKS_IT} git rm p.local; git commit -m y; echo mine > p.local",
            "git revert -n @",
        ),
        ("", "git add -f db.sqlite3 && git reset --hard"),
        (f"{SUBMODULE} echo mine > sub/new.txt", "git submodule deinit -f sub"),
        (SUBMODULE, "git rm -f sub"),
    ],
)
async def test_files_that_a_command_does_not_name_come_back(actor, user, project, prepare, command):
    repository(user.home / "other", {"o.txt": "o\n"})
    sh(project, prepare)
    before = tree_of(project)

    await actor.run(command, approve=True)
    assert tree_of(project) != before
    await actor.undo_all()

    assert tree_of(project) == before


@pytest.mark.parametrize("reply", ["once", "reject"])
async def test_an_ask_that_is_answered_after_a_restart_is_saved_again(actor, user, project, reply):
    ask = await actor.request("rm notes.md", call="c")
    await asyncio.to_thread(stop_engine, user.locations)
    user.write("notes.md", "typed meanwhile")
    async with Actor(user) as later:
        Path(f"{user.locations.socket}.{ask['id']}.latch").touch()
        await later.call("approval.replied", id=ask["id"], reply=reply, waitedMs=900)
        if reply == "once":
            sh(project, "rm notes.md")
        await later.undo_all()

    assert (project / "notes.md").read_text() == "typed meanwhile"


async def answer_at_the_host(actor, ask):
    """Returns what the plugin is left in its latch: why the call must not run, if it must not."""
    latch = Path(f"{actor.user.locations.socket}.{ask['id']}.latch")
    latch.touch()
    await actor.call("approval.replied", id=ask["id"], reply="once", waitedMs=900)
    return latch.read_text() if latch.exists() else ""


@pytest.fixture
def small_limit(user, project):
    user.ask_about_markdown("[saving]\nmaxCallMegabytes = 0.5")


@pytest.mark.parametrize("restarts", [False, True])
async def test_what_outgrows_the_limit_at_the_hosts_prompt_is_stopped_or_saved(
    small_limit, actor, user, project, restarts
):
    command = await actor.request("rm db.sqlite3", call="command")
    edit = await actor.request("notes.md", "edit", call="edit")
    write(project, dict.fromkeys(("db.sqlite3", "notes.md"), bytes(2**20)))
    before = tree_of(project)
    async with AsyncExitStack() as stack:
        if restarts:
            await asyncio.to_thread(stop_engine, user.locations)
            actor = await stack.enter_async_context(Actor(user))

        assert "too large" in await answer_at_the_host(actor, command)
        assert await answer_at_the_host(actor, edit) == ""
        user.write("notes.md", "gone")
        assert [change["subject"] for change in await actor.changes()] == ["edit notes.md"]
        await actor.undo()

    assert tree_of(project) == before


async def test_the_plugin_is_told_to_keep_an_edits_files_if_the_store_fails_after_the_prompt(
    small_limit, actor, user, project
):
    edit = await actor.request("notes.md", "edit", call="edit")
    user.write("notes.md", "typed meanwhile")
    shutil.rmtree(user.locations.saved)
    user.write(user.locations.saved, "in the way")

    assert "Saving failed after you answered" in await answer_at_the_host(actor, edit)
    assert edit["overwrites"] == [str(project / "notes.md")]


@pytest.mark.parametrize(
    ("prepare", "calls"),
    [
        ("", {"sed -i -n 's/a/b/' notes.md": "allow", "sed -i.bak s/e/f/ a.txt": "allow"}),
        ("", {"pytest --version > db.sqlite3": "allow", "cp a.txt notes.md": "allow"}),
        (
            f"{TRACKS_IT} git switch main; echo mine > p.local",
            {"git checkout x": "allow", "git checkout -": "allow"},
        ),
        (f"{SUBMODULE} echo mine > sub/o.txt", {"echo > sub/o.txt": "allow", "rm -r sub": "hold"}),
        ("git worktree add tree; echo mine > tree/a.txt", {"echo > tree/a.txt": "allow"}),
        ("git update-index --skip-worktree a.txt", {"echo > a.txt": "allow", "rm a.txt": "hold"}),
        ("ln -s notes.md link", {"echo > link": "allow", "mv a.txt link": "allow"}),
        ("", {"rm notes.md": "ask", "rm db.sqlite3": "ask", "rm -r src": "allow"}),
        ("", {"git restore a.txt": "hold", "git clean -fd": "hold", "git rm -r src": "allow"}),
        ("git add notes.md", {"cd src && git -C .. reset --hard": "hold"}),
        ("", {"git add -A && git reset --hard": "hold"}),
        ("", {"git stash -u": "allow", "git stash drop": "hold"}),
        (f"{TRACKS_IT} git switch main", {"git branch -D x": "hold"}),
        ("", {"find . -name '*.md' -delete": "ask", "grep -rl b src | xargs sed -i d": "allow"}),
        ("", {"echo x > ../other/o.txt": "hold", "chmod +x a.txt && gzip a.txt": "allow"}),
        ("git diff > ../p.diff; git restore .", {"git apply ../p.diff": "ask"}),
    ],
)
async def test_what_runs_can_be_undone(actor, user, project, prepare, calls):
    other = repository(user.home / "other", {"o.txt": "o\n"})
    sh(project, prepare)
    before = tree_of(project), tree_of(other), git_state(project)

    assert {call: await actor.run(call, approve=True) for call in calls} == calls
    assert len(await actor.changes()) == len(calls)
    await actor.undo_all()

    assert (tree_of(project), tree_of(other), git_state(project)) == before


STAGED = "echo staged > a.txt; git add a.txt; echo later > a.txt;"
SIDE = "git switch -c x; git commit -am x; git tag v1; git switch main;"


@pytest.mark.parametrize(
    ("prepare", "command"),
    [
        (STAGED, "git add a.txt"),
        (STAGED, "git add -A"),
        (STAGED, "cd src && git stage ../a.txt && git commit -m all"),
        (STAGED, "git update-index a.txt"),
        (STAGED, "git commit -am all"),
        (STAGED, "git commit -m one a.txt"),
        (f"{STAGED} rm a.txt", "git add -u"),
        (f"rm -rf .git; git init -b main; {STAGED}", "git add ."),
        (SIDE, "git fetch . +main:x"),
        (SIDE, "git fetch -f . main:refs/tags/v1"),
        (f"{SIDE} git update-ref refs/kept/x x; git branch -D x", "git fetch . +main:refs/kept/x"),
        (f"{SIDE} git remote add o .; git config remote.o.fetch +main:refs/heads/x", "git fetch o"),
        (SIDE, "git pull --no-rebase . +main:x"),
        (SIDE, "git push . +main:x"),
        (SIDE, "git push . :x"),
    ],
)
async def test_what_only_gits_index_or_a_ref_had_comes_back(actor, project, prepare, command):
    def state():
        refs = sh(project, "git for-each-ref refs/kept refs/tags; git fsck --no-dangling")
        return tree_of(project), git_state(project), refs

    sh(project, prepare)
    before = state()

    await actor.run(command, approve=True)
    assert state() != before
    await actor.changes()
    sh(project, "git reflog expire --expire=now --all; git gc --prune=now")
    await actor.undo_all()

    assert state() == before


async def test_staging_that_loses_nothing_is_no_change(actor, user, project):
    for command in ("git add a.txt", "git add -A", "git commit -am 'a b'", "git fetch ."):
        assert await actor.run(command, approve=True) != "deny"
    sh(project, STAGED)
    await actor.run("git commit -m 'what is staged'")

    assert await actor.changes() == []


async def test_a_file_moved_into_build_output_is_saved_with_it(actor, project):
    assert await actor.run("mv notes.md dist/") == "allow"
    assert await actor.run("rm -rf dist") == "allow"
    await actor.undo()

    assert tree_of(project / "dist") == {"notes.md": ("0o100644", b"my notes\n")}


async def test_the_agent_may_delete_what_its_own_session_made(actor, user):
    for name in ("mine.txt", "new/a.py", "new/b.py", "edited.txt", "others.txt"):
        await actor.write(name, "1", session="other" if name == "others.txt" else "session")
    await actor.run("echo 2 >> mine.txt")
    await actor.run("mv notes.md moved.md")
    user.write("edited.txt", "by the person")

    names = ("mine.txt", "new", "edited.txt", "others.txt", "moved.md")
    effects = [await actor.run(f"rm -r {name}") for name in names]
    assert effects == ["allow", "allow", "ask", "ask", "ask"]


async def test_a_card_says_whether_its_loss_can_be_undone(actor, user, project):
    async def promise(command):
        assert await actor.run(command) == "hold"
        return actor.last_card["canUndo"], actor.last_card["undo"]

    assert await promise("git reset --hard") == (True, "This can be undone.")
    assert await promise("git push --force") == (False, "This cannot be undone.")
    assert "The rest cannot be undone" in (await promise("rm a.txt; git push -f"))[1]

    user.configure(f"{user.locations.config.read_text()}\n[saving]\nmaxCallMegabytes = 0.5")
    write(project, {"db.sqlite3": bytes(2 * 2**20)})
    too_large = "This cannot be undone: it is too large to save (2.0 MB; the limit is 512 KB)."
    for command in ("echo > db.sqlite3", "rm db.sqlite3", "rm db.sqlite3 a.txt"):
        assert await promise(command) == (False, too_large)
    assert (project / "db.sqlite3").exists()

    await actor.run("rm db.sqlite3 notes.md", approve=True)
    assert [change["paths"] for change in await actor.changes()] == [["notes.md"]]


async def test_a_store_that_cannot_be_written_holds(actor, user):
    user.write(user.locations.saved, "in the way")

    assert await actor.write("notes.md", "new") == "hold"
    assert "cannot be undone" in actor.last_card["verdict"]["reason"]
    assert await actor.run("cat notes.md") == "allow"


async def test_what_is_saved_is_what_is_there_after_the_wait(actor, user, project):
    decision, card = await actor.waits("rm *.txt", call="c")
    write(project, {"a.txt": "typed meanwhile", "late.txt": "made meanwhile"})
    before = tree_of(project)
    await actor.answer(card, "approve")
    await decision
    sh(project, "rm *.txt")
    await actor.undo()

    assert tree_of(project) == before


async def test_a_call_that_waits_or_is_rejected_is_no_change(actor, user):
    reply = await actor.request("rm notes.md", call="c")
    user.write("notes.md", "typed meanwhile")
    assert await actor.changes() == await asyncio.to_thread(user.json_lines, "changes") == []
    await actor.call("approval.replied", id=reply["id"], reply="reject", waitedMs=900)

    assert await actor.changes() == []


async def test_the_calls_of_one_script_are_each_saved(actor, project):
    before, commands = tree_of(project), ["echo > a.txt", "echo > notes.md"]
    origin = {"workspace": str(project), "session": "session", "call": "script"}
    await asyncio.gather(*(actor.request(command, **origin) for command in commands))
    for command in commands:
        sh(project, command)
        await actor.call(
            "result.guard", **origin, tool="shell", source=command, texts=[], exitCode=0
        )
    await actor.undo_all()

    assert tree_of(project) == before


def put_git_behind(user, script):
    fake = user.write(user.home / "bin/git", f"#!/bin/sh\n{script}\n")
    fake.chmod(0o755)
    os.environ["PATH"] = user.environment["PATH"] = f"{fake.parent}:{user.environment['PATH']}"


async def test_a_git_that_fails_allows_no_deletion_and_stops_no_overwrite(user, project):
    put_git_behind(user, "echo 'fatal: detected dubious ownership' >&2; exit 128")
    before = tree_of(project)
    async with Actor(user) as actor:
        calls = {"echo > a.txt": "allow", "rm -r src": "hold", "rm -r dist": "ask"}
        assert {call: await actor.run(call, approve=True) for call in calls} == calls
        assert await actor.run("git checkout x") == "hold"
        await actor.undo_all()

    assert tree_of(project) == before


async def test_a_slow_git_changes_no_verdict_and_delays_no_other(user, project):
    gate, real = user.home / "gate", shutil.which("git")
    put_git_behind(
        user, f'until [ -e {gate} ]; do touch {gate}.waits; sleep 0.05; done\n{real} "$@"'
    )
    async with Actor(user) as actor:
        slow = [actor.request("rm -r src", call=f"c{number}") for number in range(8)]
        await until(Path(f"{gate}.waits").exists)
        assert await actor.run("echo > notes.md", session="other") == "allow"
        assert not any(each.done() for each in slow)
        gate.touch()

        assert {reply["effect"] for reply in await asyncio.gather(*slow)} == {"allow"}


async def test_it_needs_no_repository(actor, project):
    shutil.rmtree(project / ".git")
    before = tree_of(project)
    calls = {"echo > notes.md": "allow", "rm -r src": "ask", "rm -r dist": "allow"}

    assert {call: await actor.run(call) for call in calls} == calls
    await actor.undo_all()
    assert tree_of(project) == before


async def test_the_agent_is_told_even_after_a_restart(actor, user, project):
    await actor.write("notes.md", "new")
    await actor.write("a.txt", "new")
    await actor.undo()
    assert "undid `edit a.txt`" in actor.notifications("session.post")[0]["text"]

    await asyncio.to_thread(stop_engine, user.locations)
    async with Actor(user) as later:
        await later.undo((await later.changes())[-1])
        await later.run("ls")
        [post] = later.notifications("session.post")
    assert (post["session"], "notes.md" in post["text"]) == ("session", True)


@pytest.mark.parametrize(
    "command",
    [
        "cat ~/.local/share/jevtui/saved/saved.db",
        "grep -r notes ~/.local/share/jevtui",
        "cp -r ~/.local/share/jevtui/saved /tmp/x",
        "sqlite3 ~/.local/share/jevtui/saved/saved.db .dump",
        "rm -rf ~/.local/share/jevtui/saved",
        "jevtui undo --yes",
        "git update-ref -d refs/jevtui/1-1-abc",
    ],
)
async def test_the_agent_can_neither_read_nor_empty_the_store(actor, command):
    assert (await asyncio.wait_for(actor.request(command), 10))["effect"] == "deny"
