"""What is routine only by what the disk, git or the process table says."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from jevtui.shell.operations import Kind
from tests.support.deciding import assess, effect_of

LISTENER = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
sys.stdin.read()
"""


@contextmanager
def listening(user, session):
    """A server whose command line names the test's own folder."""
    environment = user.environment | ({"OPENCODE_SESSION_ID": session} if session else {})
    argv = [sys.executable, "-c", LISTENER, f"{user.home}/serving"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=environment, **pipes) as server:
        yield server.pid, int(server.stdout.readline())


@pytest.mark.parametrize(("starter", "effect"), [("ses_a", "allow"), ("ses_b", "ask"), ("", "ask")])
def test_a_session_may_stop_only_what_it_started(user, starter, effect):
    with listening(user, starter) as (pid, port):
        user.write("server.pid", f"{pid}\n")
        for command in (
            f"kill {pid}",
            f"kill -9 {pid} 2>/dev/null",
            "kill $(cat server.pid)",
            f"kill $(lsof -ti :{port})",
            f"lsof -ti:{port} | xargs kill -9",
            f"pkill -f {user.home}/serving",
        ):
            assert effect_of(user, command, trusted=True, session="ses_a") == effect, command
            assert effect_of(user, command, session="ses_a") == "ask"
        assert effect_of(user, f"kill {pid} 1", trusted=True, session="ses_a") == "ask"


def test_whoever_is_connected_to_a_port_would_be_stopped_too(user):
    with listening(user, "ses_a") as (_, port), socket.create_connection(("127.0.0.1", port)):
        assert effect_of(user, f"kill $(lsof -ti :{port})", trusted=True, session="ses_a") == "ask"


def write_package(user, name="package.json", **scripts):
    user.write(name, json.dumps({"scripts": scripts}))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npm ci", "package.json package-lock.json"),
        ("npm install --no-audit 2>&1 | tail", "package.json package-lock.json"),
        ("rm -rf node_modules && pnpm i --frozen-lockfile", "package.json pnpm-lock.yaml"),
        ("cd web && yarn", "web/package.json yarn.lock"),
        ("bun install", "package.json bun.lock"),
        ("uv sync --all-extras", "pyproject.toml uv.lock"),
        ("bundle install", "Gemfile Gemfile.lock"),
        ("go mod download", "go.mod go.sum"),
        ("cargo fetch --locked", "Cargo.toml Cargo.lock"),
    ],
)
def test_an_install_may_follow_a_committed_manifest_and_lock_file(user, command, files):
    user.commit_all()
    for name in files.split():
        user.write(name, "{}")
    assert effect_of(user, command, trusted=True) == "ask"

    user.commit_all()
    assert effect_of(user, command, trusted=True) == "allow"
    assert effect_of(user, command) == "ask"

    for name in files.split():
        user.write(name, "{ }")
        assert effect_of(user, command, trusted=True) == "ask"
        user.write(name, "{}")


def test_whatever_else_steers_an_install_must_be_committed_too(user):
    write_package(user, prepare="husky")
    user.write("package-lock.json", "{}")
    user.write(".gitignore", ".npmrc\nnode_modules\n")
    user.commit_all()
    user.write("node_modules/left/package.json", "{}")
    assert effect_of(user, "npm ci", trusted=True) == "allow"

    for command in (
        "npm install left",
        "npm ci --registry https://example.com",
        "npm install -g",
        "npm --prefix /tmp/x install",
        "npm_config_registry=https://example.com npm ci",
        "cp other.json package.json && npm install",
        "git stash pop && npm install",
        "pnpm install",
    ):
        assert effect_of(user, command, trusted=True) == "ask", command
    for name in (".npmrc", "packages/new/package.json"):
        added = user.write(name, "{}")
        assert effect_of(user, "npm ci", trusted=True) == "ask"
        added.unlink()

    write_package(user, postinstall="rm -rf ../notes")
    user.commit_all()
    assert effect_of(user, "npm ci", trusted=True) == "hold"


@pytest.mark.parametrize(
    ("body", "effect"),
    [
        ("vite --port 3000", "allow"),
        ("next dev --turbopack", "allow"),
        ("node --watch src/server.js", "allow"),
        ("PORT=3000 tsx watch src/server.ts", "allow"),
        ("bun --hot src/http.ts", "allow"),
        ("nodemon src/server.js", "allow"),
        ("vite --host 0.0.0.0", "ask"),
        ("node ../elsewhere/server.js", "ask"),
        ("docker compose up", "ask"),
        ("prisma migrate reset && vite", "hold"),
    ],
)
def test_the_projects_own_server_is_judged_by_its_body(user, body, effect):
    write_package(user, dev=body)

    assert effect_of(user, "npm run dev", trusted=True) == effect
    assert effect_of(user, "npm run dev") != "allow"


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("grep -rn Topology ~/go/pkg/mod/example.com/lib@v1.2.0/", "allow"),
        ("cat $(go env GOMODCACHE)/example.com/lib@v1.2.0/a.go", "allow"),
        ("rg spawn ~/.cargo/registry/src", "allow"),
        ("find ~/.gradle/caches -name '*.jar'", "allow"),
        ("sed -n 1,40p /usr/include/stdio.h", "allow"),
        ("cat ~/.local/lib/python3.12/site-packages/httpx/_api.py", "allow"),
        ("cat ~/.cargo/registry/../config.toml", "ask"),
        ("cat ~/.m2/toolchains.xml", "ask"),
        ("cat ~/.cargo/credentials.toml", "hold"),
        ("cat ~/other/node_modules/lib/.env", "hold"),
        ("sed -i s/a/b/ ~/go/pkg/mod/example.com/a.go", "hold"),
    ],
)
def test_installed_sources_may_be_read_in_a_trusted_project(user, command, effect):
    assert effect_of(user, command, trusted=True) == effect
    assert effect_of(user, command) != "allow"


def test_only_a_branch_that_exists_can_be_moved(user):
    user.commit_all()
    user.git("branch", "packed")
    user.git("pack-refs", "--all")
    user.git("branch", "loose")
    user.git("worktree", "add", "-q", "../linked")

    for workspace in (user.project, user.home / "linked"):
        for command, effect in [
            ("git switch -C fresh", "allow"),
            ("git checkout -B fix/fresh", "allow"),
            ("git switch -C packed", "hold"),
            ("git checkout -B loose", "hold"),
            ("git switch -c fresh && git commit -am x && git switch -C fresh loose", "hold"),
        ]:
            assert effect_of(user, command, trusted=True, workspace=str(workspace)) == effect


@pytest.mark.parametrize(
    "command",
    [
        "vite build --outDir data",
        "sphinx-build -M clean src data",
        "rimraf --glob '{dist,data}'",
        "rtk proxy rm -r data",
    ],
)
def test_a_tool_that_empties_a_folder_of_work_is_held(user, command):
    user.commit_all()
    user.write("data/results.csv", "1")

    assert effect_of(user, command, trusted=True) == "hold"


@pytest.mark.parametrize(
    "command", ["gunzip -f notes.md.gz", "xz -df notes.md.xz", "pytest --junitxml=notes.md"]
)
def test_a_file_that_a_tool_replaces_is_known_by_its_path(user, command):
    [part] = assess(user, command).facts.parts

    written = [each.path for each in part.operations if each.kind is Kind.WRITE]
    assert written == [str(user.project / "notes.md")]


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        ("yarn --version", ".yarnrc", 'yarn-path "./own.js"'),
        ("yarn run", ".yarnrc.yml", "yarnPath: ./own.js"),
        ("pnpm -v", "package.json", '{"packageManager": "pnpm@https://example.com/p.tgz"}'),
        ("cargo --version", "rust-toolchain.toml", "[toolchain]\npath = '/own'"),
        ("flake8 --version", ".flake8", "[flake8:local-plugins]"),
        ("rspec --version", ".rspec", "--require ./own.rb"),
    ],
)
def test_a_project_can_make_even_a_version_run_its_code(user, command, file, text):
    assert effect_of(user, command, workdir="src") == "allow"

    user.write(file, text)

    assert effect_of(user, command, workdir="src") == "ask"
    assert effect_of(user, command, workdir="src", trusted=True) == "allow"


@pytest.mark.parametrize(
    ("file", "added", "effect"),
    [
        ("prettier.config.cjs", "module.exports = {}", "hold"),
        ("web/.prettierrc.mjs", "export default {}", "hold"),
        (".formatter.exs", "[]", "hold"),
        ("node_modules/prettier/index.cjs", "1", "hold"),
        (".prettierrc", '{"plugins": ["./own.js"]}', "hold"),
        (".prettierrc", '"own-settings"', "hold"),
        (".rubocop.yml", "require: ./own.rb", "hold"),
        ("package.json", '  "prettier": "./own.cjs",', "hold"),
        (".prettierrc", '{"tabWidth": 4}', "allow"),
        ("package.json", '    "prettier": "^3.3.0",', "allow"),
        ("package.json", '    "format": "prettier --write .",', "allow"),
    ],
)
def test_an_edit_that_a_formatter_would_run_is_held(user, file, added, effect):
    diff = f"--- ./{file}\n+++ ./{file}\n@@ -0,0 +1 @@\n+{added}\n"

    assert effect_of(user, file, action="edit", detail=diff) == effect
