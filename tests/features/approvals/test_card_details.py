"""The scripts, commits and packages that a card shows."""

import json
import random
import subprocess

import pytest

from jevtui.features.approvals.card_details.gathering import (
    MAX_EVIDENCE_CHARACTERS,
    gather_evidence,
)
from tests.support.deciding import assess, set_rules

TOKEN = "ghp_" + "x7Kq2mWz9RtB4vNc8LdY3sHf6JpG1aUe5TiO"


def git(folder, *arguments):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def write(user, files):
    for name, text in files.items():
        (user.project / name).parent.mkdir(parents=True, exist_ok=True)
        (user.project / name).write_text(text if isinstance(text, str) else json.dumps(text))


def commit(user, subject, files={}):  # noqa: B006
    write(user, files)
    git(user.project, "init", "-b", "main")
    git(user.project, "add", "-A")
    git(user.project, "commit", "--allow-empty", "-m", subject)


def shown(user, command, kind=None):
    items = gather_evidence(assess(user, command).facts)
    kept = (item for item in items if kind in (None, item.kind))
    return "\n".join(line for item in kept for line in (item.title, *item.lines, item.cut) if line)


def test_a_script_is_opened_however_it_is_run(user):
    write(user, {"repro.py": f"print('hi')\r\nkey = '{TOKEN}'\r\n", "sub/x": ""})
    for command in (
        *("python repro.py", "./repro.py", "timeout 5 python3 repro.py -v", "python -m repro"),
        *("uv run repro.py", "uv run python repro.py", "python < repro.py"),
        *("cd sub && python ../repro.py", "bash -c 'python repro.py'"),
    ):
        assert shown(user, command).startswith("repro.py\nprint('hi')\nkey = '"), command
        assert TOKEN not in shown(user, command)
    assert "before this command changes it" in shown(user, "echo 1 > repro.py; python repro.py")
    assert shown(user, "python gone.py") == "gone.py is not shown: it is not there now"


def test_a_tasks_body_is_shown_with_its_redirects_and_its_script(user):
    write(user, {"package.json": {"scripts": {"seed": "node a.js > out.txt"}}, "a.js": "go()"})
    assert shown(user, "npm run seed") == "`npm run seed` runs\nnode a.js > out.txt\na.js\ngo()"


def test_secret_and_denied_files_are_never_quoted(user):
    write(user, {".env": "hush=1", "private/a.sh": "hush", "Makefile": "x:\n\thush\n"})
    (user.project / "link.sh").symlink_to(".env")
    set_rules(user, ("read", "private/*", "deny"), ("read", "Makefile", "deny"))
    for command in (
        *("source .env", "bash link.sh", "bash private/a.sh", "bash < .env", "make x"),
        *("pip install -r .env", "pip install -r private/a.sh"),
    ):
        assert (text := shown(user, command)), command
        assert "hush" not in text, command


def test_a_long_script_is_cut_with_a_mark(user):
    write(user, {"big.py": "print(1)\n" * 100_000})
    [item] = gather_evidence(assess(user, "python big.py").facts)
    assert 1000 < len("\n".join(item.lines)) <= MAX_EVIDENCE_CHARACTERS
    assert "more lines" in item.cut


@pytest.fixture
def diverged(user):
    """The remote's main has a commit that ours lacks, and its `old` one that no other has."""
    commit(user, "Start")
    git(user.project, "remote", "add", "origin", str(user.home / "nowhere.git"))
    for branch, subject in (("main", "Theirs"), ("old", "Only on old")):
        commit(user, subject)
        git(user.project, "update-ref", f"refs/remotes/origin/{branch}", "HEAD")
        git(user.project, "reset", "--hard", "HEAD~")
    commit(user, "Ours")
    return user


def test_a_push_lists_its_commits_and_a_forced_one_its_loss(diverged):
    for command in ("git push", "git push -u origin HEAD", "git push -f --no-force -o f origin"):
        assert "Pushes 1 commit to main on origin. It will be refused" in shown(diverged, command)
        assert "Ours" in shown(diverged, command)
        assert not shown(diverged, command, "loss")
    for arguments in (
        *("-f", "-uf origin main", "origin main --force", "--force-with-lease", "--force-w"),
        *(
            "--force-with-lease=main:abc origin main",
            "origin +main",
            "origin +HEAD:main",
            "-f --all",
        ),
        *("origin +@:refs/heads/main", "--mirror", "origin '+refs/heads/*:refs/heads/*'"),
        *("origin +:", '-f origin "$(git branch --show-current)"', "--repo origin -f"),
    ):
        loss = shown(diverged, f"git push {arguments}", "loss")
        assert "origin loses 1 commit from main, as last fetched" in loss, arguments
        assert "Theirs" in loss
    for arguments in ("origin :old", "-d origin old", "origin --delete old", "--prune --all"):
        loss = shown(diverged, f"git push {arguments}", "loss")
        assert loss.startswith("origin loses old: 1 commit"), arguments
        assert "Only on old" in loss
    assert "The branch is new there" in shown(diverged, "git push origin HEAD:fresh")
    assert "never fetched" in shown(diverged, "git push -f elsewhere main", "loss")
    assert "depends on `git reset`" in shown(diverged, "git reset HEAD~ && git push -f", "loss")
    assert TOKEN not in shown(diverged, f"git push https://u:{TOKEN}@example.invalid/a main")
    assert not shown(diverged, "git push -fn")


def test_a_push_follows_the_repositorys_settings(diverged):
    git(diverged.project, "config", "branch.main.merge", "refs/heads/old")
    assert "Only on old" in shown(diverged, "git -c push.default=upstream push -f", "loss")
    git(diverged.project, "config", "remote.origin.push", "+refs/heads/main:refs/heads/main")
    assert "Theirs" in shown(diverged, "git push", "loss")


def test_gathering_runs_nothing_that_the_repository_configures(diverged):
    commit(diverged, "More", {".gitattributes": "* diff=x filter=x", "package.json": {}})
    write(diverged, {"package.json": {"dependencies": {"a": "1"}}})
    ran, probe = diverged.home / "ran", diverged.home / "probe"
    probe.write_text(f"#!/bin/sh\ntouch {ran}\n")
    probe.chmod(0o755)
    for key in (
        *("core.pager", "pager.rev-list", "core.fsmonitor", "gpg.program", "diff.external"),
        *("diff.x.textconv", "filter.x.clean", "filter.x.smudge"),
    ):
        git(diverged.project, "config", key, str(probe))
    git(diverged.project, "config", "log.showSignature", "true")

    text = shown(diverged, "npm install && git push -f")

    assert "Theirs" in text
    assert "1 new package" in text
    assert not ran.exists()


def test_any_push_or_install_is_described_without_an_error(diverged):
    words = ["-f", "-d", "-o", "--", "-", "+", ":", "''", "origin", "main", "+main", "a:b", "'*'"]
    words += ["'*:'", "tag", "--repo", "--no-", "-r", "@", ".", "$X"]
    starts = ["git push", "git push origin", "npm i", "pip install", "go get", "cargo add", "uv"]
    chance = random.Random(1)
    for _ in range(40):
        command = " ".join([chance.choice(starts), *chance.sample(words, 3)])
        for item in gather_evidence(assess(diverged, command).facts):
            assert item.title, command


PROJECT = {
    "package.json": {"dependencies": {"react": "^18"}},
    "package-lock.json": {"packages": {"node_modules/react": {}, "node_modules/@a/deep": {}}},
    "yarn.lock": '"@y/one@^1":\n  version "1"\n',
    "pnpm-lock.yaml": "packages:\n  '@p/one@1.0.0':\n    resolution: {}\n",
    "bun.lock": '{\n  "packages": {\n    "bone": ["bone@1.0.0", ""],\n  }\n}',
    "node_modules/there/package.json": {},
    "pyproject.toml": '[project]\ndependencies = ["Flask_Login>=1"]',
    "uv.lock": '[[package]]\nname = "idna"\n',
    "requirements.txt": "six==1.0  # old\n",
    ".venv/lib/python3.11/site-packages/py_yaml-6.dist-info/RECORD": "",
    "Cargo.toml": '[dependencies]\nserde_json = "1"',
    "go.mod": "module m\nrequire (\n\texample.com/a v1.0.0\n)\n",
}


def test_an_install_names_the_packages_that_are_new(user):
    commit(user, "Start", PROJECT)
    for command, new in {
        "npm i -D react@19 @a/deep there left-pad": "left-pad",
        "npm install --registry https://r.invalid react@npm:other": "react@npm:other",
        "yarn add @y/one @y/two": "@y/two",
        "pnpm add -w @p/one two": "two",
        "bun add bone two": "two",
        "python -m pip install -U -i https://r.invalid flask-login PyYAML py.yaml": "PyYAML",
        "uv add --group dev idna 'httpx[socks]>=1'": "httpx[socks]>=1",
        "uv pip install six 'six @ https://r.invalid/six.zip'": "six @ https://r.invalid/six.zip",
        "poetry add idna@^3 rich": "rich",
        "cargo add serde-json tokio -F full": "tokio",
        "go get example.com/a/sub@latest example.com/b": "example.com/b",
    }.items():
        title, first, *_ = shown(user, command, "install").split("\n")
        assert (title.partition(",")[0], first) == ("Installs 1 new package", new), command
    assert shown(user, "npm i -g react") == "Installs 1 package outside the project\nreact"
    for command in ("npm ci", "pip install -r requirements.txt", "uv sync", "pip install -e ."):
        assert shown(user, command, "install").startswith("No new package, compared with"), command


def test_a_bare_install_names_what_changed_since_the_last_commit(user):
    commit(user, "Start", PROJECT)
    write(
        user,
        {
            "package.json": {"dependencies": {"react": "github:x/y", "added": "^1"}},
            "apps/web/package.json": {"devDependencies": {"inner": "2"}},
            "requirements.txt": "six==1.0\n-r more.txt\n",
            "more.txt": "rich>=14\n",
            "pyproject.toml": "[project",
        },
    )
    lines = shown(user, "npm install", "install").split("\n")
    assert lines[1:] == ["added ^1", "inner 2", "Changed: react ^18 → github:x/y"]
    assert "1 new package" in shown(user, "npm install added")
    assert shown(user, "pip install -qr requirements.txt").split("\n")[1] == "rich >=14"
    assert "pyproject.toml was not read" in shown(user, "uv sync")
