"""What a contained command can and cannot reach."""

import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from jevtui.sandbox.furnishing import Site
from jevtui.sandbox.sandbox import Sandbox
from tests.support.user import made_up_secret


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_secret_files_are_hidden_wherever_they_are(contained, user):
    secret = made_up_secret()
    for name in (".env", "apps/web/.env.local", "deploy/.ssh/config", "shared/values"):
        user.write(name, "value=plain-words")
    (user.project / "apps/.env").symlink_to("../shared/values")
    user.write(user.home / "notes.txt", "plain-words")
    user.write(".env.example", "value=example")
    user.write(".npmrc", f"node-linker=hoisted\n//example.invalid/:_authToken={secret}\n")
    user.commit_all()
    user.git("remote", "add", "origin", f"https://me:{secret}@example.invalid/a.git")
    git_folders = (str(user.project / ".git"),)

    contained.run("grep -rI '' ~ ; git log --format=%s", git_folders=git_folders)

    assert "plain-words" not in contained.output
    assert secret not in contained.output
    for kept in ("value=example", "node-linker=hoisted", "Save"):
        assert kept in contained.output


def test_a_secret_file_made_after_an_earlier_command_is_hidden(contained, user, monkeypatch):
    monkeypatch.setattr("jevtui.sandbox.hiding._SETTLED_NS", 0)
    contained.run("true")
    user.write("src/.env", "plain-words")

    contained.run("cat src/.env")

    assert contained.output == "# jevtui hides this file from contained commands.\n"


def test_secret_variables_are_in_no_process(contained):
    variables = {"API_TOKEN": "plain-words", "ODD": made_up_secret(), "COLOUR": "green"}
    variables["SERVICE"] = "postgres://me:Xk29fjq81Lp@example.invalid/db"

    contained.run("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", environment=variables)

    assert [name for name, value in variables.items() if value in contained.output] == ["COLOUR"]


def test_the_kernels_settings_and_roots_files_are_out_of_reach(contained):
    contained.run("find /proc/sys /sys -type f -writable; grep -c '^root:' /etc/shadow 2>&-")

    assert contained.output.strip() in ("", "0")


def test_a_socket_in_a_shown_folder_takes_no_connection(contained, user, monkeypatch):
    (shared := user.home / "s").mkdir()
    paths = [shared / "a", user.project / "a"]
    probe = "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]) != 0)"
    with socket.socket(socket.AF_UNIX) as first, socket.socket(socket.AF_UNIX) as second:
        for server, path in zip((first, second), paths, strict=True):
            server.bind(str(path))
            server.listen()
        command = "; ".join(f"python3 -c '{probe}' {path}" for path in paths)
        contained.run(command, readable=(str(shared),))

    assert contained.output.split() == ["True", "True"]


def test_a_server_works_inside_but_no_socket_to_a_virtual_machines_host(contained):
    contained.run("""python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
print("connected", flush=True)
socket.socket(socket.AF_VSOCK)'""")

    assert contained.output.startswith("connected")
    assert "Address family not supported" in contained.output


def test_toolchains_are_shown_and_the_logins_beside_them_are_not(contained, user):
    program(user.home / ".cargo/bin/one", "echo one")
    program(user.home / "real/node/bin/two", 'cat "$(dirname "$0")/../lib/node_modules/data"')
    user.write(user.home / "real/node/lib/node_modules/data", "two\n")
    (user.home / "current").symlink_to(user.home / "real/node")
    program(user.home / "bin/three", "echo three")
    for name in (".cargo/credentials.toml", "bin/.env", "real/diary"):
        user.write(user.home / name, "plain-words")
    folders = [user.home, *(user.home / name for name in (".cargo/bin", "current/bin", "bin"))]
    path = ":".join([*map(str, folders), "/usr/bin", "/bin"])

    contained.run("one; two; three; grep -r plain-words ~", environment={"PATH": path})

    assert contained.output.split() == ["one", "two", "three"]


def test_an_environments_interpreter_is_shown_but_not_whatever_its_link_names(contained, user):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", user.project / ".venv"])
    program(user.home / "private/bin/python", "echo plain-words")
    (user.project / "venv/bin").mkdir(parents=True)
    (user.project / "venv/bin/python").symlink_to(user.home / "private/bin/python")

    command = ".venv/bin/python -c 'import sys; print(sys.base_prefix)'; venv/bin/python 2>&-"
    contained.run(command, environment={"PATH": "/usr/bin:/bin"})

    assert contained.output.split() == [sys.base_prefix]


def test_the_cache_lasts_and_is_private_and_the_rest_of_home_is_read_only(contained, user):
    contained.run_and_apply("echo kept > ~/.cache/a; echo scratch > /tmp/b")

    contained.run("cat ~/.cache/a /tmp/b; touch ~/c")

    assert contained.output.startswith("kept\nscratch\n")
    assert "Read-only file system" in contained.output
    assert not (user.home / ".cache/a").exists()


def test_the_person_can_open_more(contained, user):
    user.write(user.home / "data/a", "read")
    user.write(user.home / "data/.env", "plain-words")
    user.write(".env.test", "chosen")
    (user.home / "out").mkdir()
    readable = (str(user.home / "data"), str(user.project / ".env.test"))

    command = "cat ~/data/a .env.test ~/data/.env > ~/out/b; touch ~/data/c"
    contained.run(command, readable=readable, writable=(str(user.home / "out"),))

    assert (user.home / "out/b").read_text().startswith("readchosen# jevtui hides")
    assert not (user.home / "data/c").exists()


@pytest.fixture
def in_tmp():
    made = [Path(f"/tmp/jevtui-test-{uuid.uuid4().hex}") for _ in range(3)]
    yield made
    for path in made:
        path.unlink(missing_ok=True)


def test_of_the_real_tmp_it_has_what_its_session_wrote(contained, in_tmp):
    own, others, result = in_tmp
    scratch = contained.sandbox.scratch("one")
    others.write_text("others")
    scratch.claim(map(str, in_tmp))
    own.write_text("own")

    command = f"cat {own} {others} > {result}; rm {own}; echo changed > {others}"
    contained.run_and_apply(command, scratch_paths=[own, result])

    assert (result.read_text(), others.read_text(), own.exists()) == ("own", "others", False)
    assert not scratch.can_lend(str(others))


def test_a_launcher_works_once(contained, user):
    _, launcher = contained.prepare()

    outputs = [user.run(launcher, "-c", "echo ran").stdout for _ in range(2)]

    assert outputs == ["ran\n", ""]


def test_a_launcher_waits_for_its_view_and_runs_nothing_without_one(contained, user):
    project, outputs = str(user.project), []
    for is_furnished in (True, False):
        run, launcher = contained.sandbox.begin(project, "/bin/sh", "one", {})
        process = subprocess.Popen(
            [launcher, "-c", "echo $JEVTUI_CONTAINED"], cwd=project, stdout=subprocess.PIPE
        )
        if is_furnished:
            contained.sandbox.furnish(run, Site(project, str(user.home)), "/bin/sh", {})
        else:
            with run.furnishing():
                pass
        outputs.append((process.communicate()[0], process.returncode))

    assert outputs == [(b"1\n", 0), (b"", 126)]


def test_nothing_outlives_the_command(contained, user):
    run = contained.run("(sleep 600; touch late) & echo started")

    assert (contained.output, run.is_running, run.changes()) == ("started\n", False, [])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "is not installed"),
        ("echo bubblewrap 0.9.0", "0.9.0 is too old"),
        (
            '[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit\n'
            "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
            "does not let bubblewrap",
        ),
        (
            '[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit; exit 0',
            "cannot hold an overlay",
        ),
    ],
)
def test_the_self_test_names_the_cause(user, script, cause):
    os.environ["PATH"] = str(user.home / "bin")
    if script:
        program(user.home / "bin/bwrap", script)

    assert cause in Sandbox(user.locations.state, str(user.home)).problem(str(user.project))


def test_a_project_that_takes_no_overlay_fails_its_self_test(contained, user):
    (user.project / "mounted").mkdir()
    test = (
        "import sys, pathlib; from jevtui.sandbox.sandbox import Sandbox;"
        f"sandbox = Sandbox(pathlib.Path('{user.locations.state}'), '{user.home}');"
        "print(sandbox.problem(sys.argv[1]))"
    )
    script = f'mount -t tmpfs none {user.project}/mounted && python -c "{test}" {user.project}'

    printed = subprocess.check_output(["unshare", "-rm", "sh", "-c", script], text=True)

    assert contained.sandbox.problem(str(user.project)) is None
    assert "takes no overlay" in printed
