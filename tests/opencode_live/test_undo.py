"""What the real OpenCode destroys is saved first, and comes back."""

import json
import os

import pytest

from jevtui.client.commands import stop_engine
from tests.opencode_live.test_side_by_side import wait_for_prompt
from tests.support.chat_model import shell
from tests.support.hosts import both_hosts
from tests.support.trees import git_state, sh, tree_of, write
from tests.support.user import eventually


@pytest.fixture
def mine(opencode, user):
    """Work that OpenCode's own snapshots miss, or that git does not have."""
    sh(
        user.project,
        "git branch -M main; echo '*.local' > .gitignore; git add -A; git commit -m ignore;"
        "git switch -c other; echo theirs > tuning.local; git add -f .; git commit -m tracks;"
        "git switch main",
    )
    files = {"notes.md": "my notes\n", "src/app.py": "edited\n", "tuning.local": "mine\n"}
    write(user.project, files | {"large.bin": os.urandom(3 * 2**20), "plan.md": "a plan\n"})
    user.jevtui("trust", check=True)


@both_hosts
def test_every_call_of_an_unattended_turn_can_be_undone(opencode, user, mine):
    before = tree_of(user.project), git_state(user.project)
    steps = [
        ("write", {"path": "notes.md", "content": "gone\n"}),
        ("edit", {"path": "src/app.py", "oldString": "edited", "newString": "again"}),
        ("write", {"path": "new/made.txt", "content": "made\n"}),
        shell("sed -i -n 's/a/b/' plan.md"),
        shell("rm large.bin"),
        shell("git checkout other"),
        shell("git checkout main"),
        shell("rm -r new"),
        shell("cd src > app.py"),
    ]
    opencode.run(*steps)

    assert not (user.project / "tuning.local").exists()
    changes = user.json_lines("changes")
    assert len(changes) == len(steps)
    assert (changes[-1]["subject"], changes[-1]["paths"]) == ("edit notes.md", ["notes.md"])
    for change in changes:
        done = user.jevtui("undo", change["id"], "--yes", check=True)
        assert "since" not in done.stdout
    assert (tree_of(user.project), git_state(user.project)) == before

    opencode.run(shell("ls"), options=("--auto", "--continue"), task="Go on.")
    assert "The user undid `edit notes.md`" in json.dumps(opencode.model.conversation)


@both_hosts
def test_what_is_typed_while_opencodes_own_prompt_waits_is_saved(opencode, user, mine):
    user.ask_about_markdown()
    tui = opencode.tui()
    steps = {
        "plan.md": ("write", {"path": "plan.md", "content": "gone\n"}),
        "notes.md": shell("rm notes.md"),
        "tuning.local": shell("rm tuning.local"),
    }
    opencode.prompt(tui, *steps.values())
    for name in steps:
        wait_for_prompt(tui, name)
        if name == "notes.md":
            stop_engine(user.locations)
            eventually(lambda: user.locations.socket.exists() and len(user.json_lines("log")) == 2)
        user.write(name, f"typed into {name} during the wait")
        tui.press("Escape" if name == "tuning.local" else "Enter")
    tui.wait_for("Permission required", present=False)

    changes = user.json_lines("changes")
    assert [change["paths"] for change in changes] == [["notes.md"], ["plan.md"]]
    for change in changes:
        user.jevtui("undo", change["id"], "--yes", check=True)
    for name in steps:
        assert (user.project / name).read_text() == f"typed into {name} during the wait"

    turns = opencode.model.turns_finished
    tui.type("Go on.")
    eventually(lambda: opencode.model.turns_finished > turns)
    assert "The user undid `rm notes.md`" in json.dumps(opencode.model.conversation)


@both_hosts
def test_what_cannot_be_saved_after_opencodes_prompt_is_not_lost(opencode, user, mine):
    user.ask_about_markdown("[saving]\nmaxCallMegabytes = 0.5")
    tui, grown = opencode.tui(), "typed during the wait\n" * 50_000
    steps = {
        "notes.md": shell("rm notes.md"),
        "plan.md": ("write", {"path": "plan.md", "content": "gone\n"}),
    }
    opencode.prompt(tui, *steps.values())
    for name in steps:
        wait_for_prompt(tui, name)
        user.write(name, grown)
        tui.press("Enter")
    results = opencode.finish(tui)

    assert "jevtui did not run this" in results[0]
    assert "too large" in results[0]
    assert [effect for effect, _ in opencode.log()] == ["deny", "allow"]
    user.jevtui("undo", "--yes", check=True)
    assert [(user.project / name).read_text() == grown for name in steps] == [True, True]


@both_hosts
def test_an_edit_that_is_approved_while_the_engine_is_down_loses_nothing(opencode, user, mine):
    user.ask_about_markdown()
    user.jevtui("engine", "start", check=True)
    opencode.start_engine_with("echo", str(user.locations.socket))
    tui, before = opencode.tui(), git_state(user.project)
    opencode.prompt(tui, ("write", {"path": "plan.md", "content": "gone\n"}))
    wait_for_prompt(tui, "plan.md")
    stop_engine(user.locations)
    plan = user.write("plan.md", "typed during the wait")

    tui.press("Enter")

    tui.wait_for("Not saved as usual")
    notice = tui.screen
    eventually(lambda: plan.read_text() == "gone\n")
    [kept] = user.project.glob(".jevtui-kept-*/plan.md")
    assert (kept.read_text(), git_state(user.project)) == ("typed during the wait", before)
    # The path is wrapped, so its folder's random ending stands for it.
    assert kept.parent.name.rpartition("-")[2] in notice


def test_a_command_that_runs_on_is_not_credited_with_later_work(opencode, user, mine):
    command = "sed -i d plan.md; sleep 60"
    session = opencode.serve().session("local/puppet")
    opencode.model.steps.append(("shell", {"command": command, "background": True}))
    session.prompt("Do the steps.")
    eventually(lambda: opencode.model.turns_finished and user.json_lines("changes"))
    eventually(lambda: "not seen to end" not in user.jevtui("undo", input="n\n").stdout)
    user.write("plan.md", "by the person")

    subjects = [change["subject"] for change in user.json_lines("changes")]
    assert subjects == [f"during: {command}", command]
