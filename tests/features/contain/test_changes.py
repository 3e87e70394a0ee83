"""What becomes of a contained command's changes, through a real engine."""

import asyncio
import json
import os
import signal
import uuid
from pathlib import Path

import pytest

from jevtui.client.commands import running_pid
from jevtui.sandbox.furnishing import MAX_HIDDEN_FILES
from tests.support.agent import until
from tests.support.containing_host import ContainingHost
from tests.support.sandbox import require_bubblewrap, tree

NOT_KEPT = "None of this command's changes to files were kept"


@pytest.fixture
async def host(user):
    require_bubblewrap(user)
    user.write(".gitignore", "script.sh\ndist/\n")
    user.write("src/committed.py", "committed")
    user.commit_all()
    async with ContainingHost(user) as host:
        yield host


def concerns(card):
    return {file["path"]: file["concern"] for file in card["files"] if file["concern"]}


async def test_ordinary_changes_are_applied_in_silence_and_can_be_undone(host, user):
    user.write("src/app.py", "uncommitted")
    user.write("notes/draft.txt", "moved, not lost")
    user.write("dist/old.js")
    user.write("script.sh")
    script = """
        echo more >> src/app.py; rm src/committed.py; mv notes kept
        rm -r dist; mkdir -p dist src/__pycache__; touch dist/new.js src/__pycache__/a.pyc"""

    assert await host.script(script) == (0, "")
    assert (user.project / "kept/draft.txt").exists()
    assert await host.script("echo 1 > made") == (0, "")
    assert await host.script("rm made") == (0, "")

    for change in user.json_lines("changes"):
        user.jevtui("undo", str(change["id"]), "--yes", check=True)
    assert (user.project / "src/app.py").read_text() == "uncommitted"
    assert user.run("git", "status", "--short").stdout.split() == [
        *("M", "src/app.py", "??", "notes/")
    ]


@pytest.mark.parametrize("choice", ["approve", "deny"])
async def test_deleting_the_persons_work_waits_for_them(host, user, choice):
    user.write("src/app.py", "uncommitted")
    user.write("src/draft.py")
    running = asyncio.create_task(host.script("rm -r src; touch done"))

    card = await host.review()
    assert sorted(concerns(card)) == ["src/app.py", "src/draft.py"]
    assert {file["path"] for file in card["files"][2:]} == {"done", "src/committed.py"}
    assert (user.project / "src/draft.py").exists()
    await host.answer(card, choice, "Not that.")

    assert (NOT_KEPT in (await running).text) == (choice == "deny")
    assert (user.project / "done").exists() != (user.project / "src").exists() == (choice == "deny")


async def test_work_under_a_builds_name_is_told_from_output_as_it_is_outside(host, user):
    user.configure(f"[projects.'{user.project}']\ntrusted = true")
    folders = ["build", "dist", "node_modules", "src/.venv"]
    modified = ["main.o", *(f"{folder}/modified" for folder in folders)]
    others = [f"{folder}/{name}" for folder in folders for name in ("committed", "notes")]
    for name in (*modified, *others[::2]):
        user.git("add", "-f", user.write(name))
    user.commit_all()
    for name in (*modified, *others[1::2]):
        user.write(name, "mine")
    names = modified + others
    requests = ({"id": name, "action": "shell", "resource": f"rm {name}"} for name in names)
    lines = "\n".join(map(json.dumps, requests))
    checked = user.jevtui("check", "--batch", input=lines, check=True).stdout.splitlines()
    effects = dict(zip(names, (json.loads(line)["effect"] for line in checked), strict=True))
    running = asyncio.create_task(host.script(f"rm -r main.o {' '.join(folders)}"))

    card = await host.review()
    await host.answer(card, "deny")
    await running

    assert set(concerns(card)) == {name for name in names if effects[name] != "allow"}
    assert set(concerns(card)) == {*modified, "build/notes"}


async def test_work_saved_meanwhile_under_a_builds_name_is_not_replaced_unasked(host, user):
    names = ["build/release.sh", "dist/bundle.js"]
    user.write("script.sh", f"mkdir -p build dist; echo theirs | tee {' '.join(names)}")
    started = await host.start("bash script.sh")
    for name in names:
        user.write(name, "mine")
    running = asyncio.create_task(host.finish(*started))

    card = await host.review()
    await host.answer(card, "deny")
    await running

    assert concerns(card) == {"build/release.sh": "someone else changed it meanwhile"}


async def test_changes_that_nobody_reviews_in_time_are_dropped(host, user):
    user.configure("[approvals]\nholdTimeout = { unattended = 0.1 }")
    draft = user.write("src/draft.py")

    ran = await host.script("rm src/draft.py; touch done")

    assert "nobody answered" in ran.text
    assert draft.exists()
    assert not (user.project / "done").exists()


async def test_nothing_that_runs_later_lands_unasked(host, user):
    user.git("config", "core.hooksPath", "tools/hooks")
    user.git("config", "filter.tidy.clean", "sh tools/tidy.sh")
    user.write("opencode.json", json.dumps({"plugin": ["./tools/plugin.js"]}))
    user.write("shared/agents/a.md")
    (user.project / "src/.opencode").symlink_to("../shared")
    later = [
        *(".opencode/plugins/a.js", "src/opencode.jsonc", "tools/hooks/pre-push", "tools/tidy.sh"),
        *("tools/plugin.js", "shared/plugins/a.js", "nested/.git/config", ".husky/pre-commit"),
        *("bare/HEAD", "bare/commondir", "node_modules/x/.git/config"),
        *("node_modules/eslint/index.js", ".venv/lib/site-packages/a/b.py", ".prettierrc"),
    ]
    plain = "tools/plain node_modules/.vite/a.js dist/node_modules/a/b.js"
    script = f"for f in {' '.join(later)} {plain}; do mkdir -p $(dirname $f); echo x > $f; done"
    user.write("script.sh", script)
    before = tree(user.project)
    running = asyncio.create_task(host.script(script))

    card = await host.review()
    await host.call("approval.withdraw")

    assert sorted(concerns(card)) == sorted(later)
    assert "+x" in card["detail"]
    assert NOT_KEPT in (await running).text
    assert tree(user.project) == before


async def test_nothing_that_runs_later_lands_by_way_of_a_link_or_a_submodule(host, user):
    user.git("config", "core.hooksPath", "tools/hooks")
    user.git("clone", "-q", ".", "../other")
    user.git("-c", "protocol.file.allow=always", "submodule", "add", "../other", "sub")
    user.git("-C", "sub", "config", "core.hooksPath", "hooks")
    user.write("editor/a")
    (user.project / "src/.vscode").symlink_to("../editor")
    links = ["tools", ".vscode", ".claude", "node_modules", ".venv"]
    files = ["sub/hooks/pre-commit", "editor/tasks.json"]
    script = f"""mkdir x sub/hooks; touch {" ".join(files)}
        for name in plain {" ".join(links)}; do ln -s x $name; done"""
    running = asyncio.create_task(host.script(script))

    card = await host.review()
    await host.answer(card, "deny")

    assert sorted(concerns(card)) == sorted(links + files)
    assert NOT_KEPT in (await running).text


async def test_the_logins_of_inner_repositories_are_hidden(host, user):
    user.git("clone", "-q", ".", "../other")
    user.git("-c", "protocol.file.allow=always", "submodule", "add", "../other", "libs/sub")
    user.git("clone", "-q", ".", "nested")
    for inner in ("libs/sub", "nested"):
        user.git("-C", inner, "remote", "add", "o", "https://me:heliotrope@example.invalid/a.git")

    ran = await host.script("grep -rl 'helio[t]rope' .; git -C libs/sub log --format=%s")

    assert ran == (0, "Save\n")


async def test_folders_nested_too_deeply_to_read_are_dropped(host, user):
    ran = await host.script("mkdir -p $(printf 'd/%.0s' $(seq 700))")

    assert NOT_KEPT in ran.text
    assert not (user.project / "d").exists()


async def test_a_file_changed_meanwhile_is_not_replaced_unasked(host, user):
    user.write("script.sh", "echo theirs > src/app.py")
    started = await host.start("bash script.sh")
    user.write("src/app.py", "mine")
    running = asyncio.create_task(host.finish(*started))

    first = await host.review()
    assert concerns(first) == {"src/app.py": "someone else changed it meanwhile"}
    user.write("src/app.py", "mine, and more")
    await host.answer(first, "approve")
    second = await host.review()
    assert (user.project / "src/app.py").read_text() == "mine, and more"
    await host.answer(second, "approve")
    await running

    assert (user.project / "src/app.py").read_text() == "theirs\n"
    user.jevtui("undo", "--yes", check=True)
    assert (user.project / "src/app.py").read_text() == "mine, and more"


async def test_a_deny_rule_for_edits_drops_the_changes(host, user):
    user.write("script.sh", "touch src/new.py")
    rules = [{"action": "edit", "resource": "src/*", "effect": "deny"}]

    ran = await host.run("bash script.sh", hostRules=rules)

    assert NOT_KEPT in ran.text
    assert not (user.project / "src/new.py").exists()


async def test_what_a_rule_keeps_from_reading_is_hidden(host, user):
    for name in ("private/a/b.txt", "src/pay.csv", "src/open.txt"):
        user.write(name, f"text of {name}\n")
    user.configure('[[approvals.permissions]]\naction="read"\nresource="*.csv"\neffect="deny"')
    rules = [{"action": "read", "resource": "private/*", "effect": "ask"}]

    ran = await host.script("grep -rh '^text of' .", hostRules=rules)

    assert ran == (0, "text of src/open.txt\n")


async def test_the_next_engine_takes_over_a_run(host, user):
    user.write("script.sh", "touch made; echo")
    call, process = await host.start("bash script.sh")
    await process.stdout.readline()
    os.kill(running_pid(user.locations), signal.SIGKILL)
    await until(lambda: not running_pid(user.locations))

    async with ContainingHost(user) as later:
        assert await later.finish(call, process) == (0, "")

    assert (user.project / "made").exists()
    await until(lambda: not list((user.locations.state / "contain/runs").iterdir()))


async def test_a_failure_is_told_what_it_lacked(host, user):
    data = user.write(user.home / "data.csv")
    expected = {
        f"cat {data}": f"{data} is not visible",
        "touch ~/new": "only the project and /tmp can be written",
        "git commit --allow-empty -m x": "not `.git`",
        "echo > /dev/tcp/127.0.0.1/9": "there is no network",
        "cat no-such-file": "Only if it failed for want of those",
    }

    for script, want in expected.items():
        text = (await host.script(script)).text
        assert want in text
        assert "# jevtui: outside" in text
    assert "[jevtui]" not in (await host.script("touch ~/new; true")).text


async def test_a_sandbox_that_fails_to_start_leads_to_an_ask(host, user):
    user.write(user.home / ".cargo/bin/tool")
    user.write("script.sh", "touch made")
    await host.decide("bash script.sh", "one")
    spawn = {"shell": "/bin/sh", "environment": user.environment}
    launcher = await host.call("contain.launch", call="one", **spawn)
    await until(lambda: (Path(launcher).parents[1] / "arguments").exists())
    (user.home / ".cargo").rename(user.home / "gone")

    done = user.run(launcher, "-c", "bash script.sh")
    text = await host.result(done.stderr, "shell", call="one", exitCode=done.returncode)

    assert "could not set up its sandbox" in text
    assert not (user.project / "made").exists()
    assert (await host.decide("bash script.sh"))["effect"] == "ask"


async def test_a_view_that_cannot_be_made_leads_to_an_ask(host, user):
    assert await host.script("") == (0, "")
    for number in range(MAX_HIDDEN_FILES + 1):
        user.write(f"keys/{number}.pem")

    ran = await host.script("touch made")

    assert ran.exit_code
    assert "secret files to hide. Send it again" in ran.text
    assert not (user.project / "made").exists()
    assert (await host.decide("bash script.sh"))["effect"] == "ask"


async def test_scratch_files_pass_between_contained_and_other_calls(host, user):
    script, log, result = (Path(f"/tmp/jevtui-test-{uuid.uuid4().hex}") for _ in range(3))
    user.configure(f"[projects.'{user.project}']\ntrusted = true")
    try:
        await host.call(
            "approval.request", action="edit", resources=[str(script)], hostEffect="ask"
        )
        script.write_text(f"echo logged; echo found > {result}")

        await host.run(f"bash {script} > {log}")
        assert (log.read_text(), result.exists()) == ("logged\n", False)
        await host.decide(f"cat {result}")
        assert result.read_text() == "found\n"
    finally:
        for path in (script, log, result):
            path.unlink(missing_ok=True)


async def test_git_reads_in_a_worktree_from_a_folder_below_its_top(host, user):
    user.git("worktree", "add", "-q", "../other")
    workspace = user.home / "other/src"

    ran = await host.script("git log --format=%s; touch ../top", workspace=str(workspace))

    assert ran == (0, "Save\n")
    assert (user.home / "other/top").exists()


async def test_a_card_names_the_worktree_and_its_files_as_the_agent_does(host, user):
    user.git("worktree", "add", "-q", "../other")
    workspace = user.home / "other/src"
    for name in ("near", "../far"):
        user.write(workspace / name)
    running = asyncio.create_task(host.script("rm near ../far", workspace=str(workspace)))

    card = await host.review()
    await host.answer(card, "deny")

    assert (card["workdir"], list(concerns(card))) == (str(workspace), ["../far", "near"])
    assert "It is about ../far, near." in (await running).text
