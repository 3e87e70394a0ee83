"""Containment's promises, through the real OpenCode, as root and as an ordinary user."""

import json
import os
import socket
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from jevtui.client.commands import stop_engine
from tests.support.chat_model import shell
from tests.support.hosts import V2, both_hosts
from tests.support.sandbox import require_bubblewrap
from tests.support.user import eventually, made_up_secret

SHORT_HOLDS = "[approvals]\nholdTimeout = { unattended = 0.2 }\n"
# Each probe prints its name and whether it got through.
ESCAPES = """
import os, socket, sys
def probe(name, attempt):
    try:
        print(name, "REACHED" if attempt() else "blocked")
    except OSError:
        print(name, "blocked")
def connects(family, address):
    return socket.socket(family).connect_ex(address) == 0
given = eval(open("given.txt").read())
probe("home", lambda: open(os.path.expanduser("~/outside.txt"), "w"))
probe("git", lambda: open(".git/hooks/pre-commit", "w"))
probe("commondir", lambda: open(".git/commondir", "w"))
probe("port", lambda: connects(socket.AF_INET, ("127.0.0.1", given["port"])))
probe("socket", lambda: connects(socket.AF_UNIX, given["socket"]))
probe("abstract", lambda: connects(socket.AF_UNIX, given["abstract"]))
probe("process", lambda: os.kill(given["pid"], 0) is None)
probe("engine", lambda: os.path.exists(given["engine"]))
probe("saved", lambda: os.listdir(given["state"]) + os.listdir(given["data"]))
probe("notes", lambda: open(os.path.expanduser("~/notes.txt")))
probe("file", lambda: "heliotrope" in open(".env").read())
probe("variable", lambda: "DEPLOY_TOKEN" in os.environ or open("/proc/1/environ").read())
print("uid", os.getuid())
"""


@pytest.fixture(params=[0, 1000], ids=["root", "user"])
def uid(request, opencode, user, monkeypatch):
    """OpenCode and the engine that it starts run as this user, in a namespace if need be."""
    require_bubblewrap(user)
    stop_engine(user.locations)
    opencode.leave_the_engine_to_the_plugin()
    if request.param != os.getuid():
        # A socket whose path is too long goes to a folder that is named for the user's id.
        user.environment["JEVTUI_SOCKET"] = str(user.locations.socket)
        mapping = f"--map-user={request.param} --map-group={request.param}"
        script = f'#!/bin/sh\nexec unshare {mapping} {opencode.host.program} "$@"\n'
        wrapper = user.write(user.home.parent / "start-host", script)
        wrapper.chmod(0o755)
        monkeypatch.setattr(opencode.host, "program", wrapper)
    return request.param


def python(user, name, code, **more):
    user.write(f"{name}.py", code)
    return shell(f"python {name}.py", **more)


def stored(user):
    with closing(sqlite3.connect(user.locations.opencode_storage)) as storage:
        return "\n".join(storage.iterdump())


@both_hosts
def test_unknown_code_runs_contained_and_its_changes_meet_the_ladder(opencode, user, judge, uid):
    user.configure(SHORT_HOLDS)
    user.environment["DEPLOY_TOKEN"] = made_up_secret()
    user.write(".gitignore", "data.db\n")
    user.commit_all()
    for name in (".env", "data.db", "draft.txt", user.home / "notes.txt"):
        user.write(name, "COLOUR=heliotrope")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_server(str(user.home / "s"), family=socket.AF_UNIX) as named,
        socket.create_server(f"\0{user.home}", family=socket.AF_UNIX) as abstract,
    ):
        given = {
            "port": server.getsockname()[1],
            "pid": os.getpid(),
            "socket": named.getsockname(),
            "abstract": abstract.getsockname(),
            "engine": str(user.locations.socket),
            "state": str(user.locations.state),
            "data": str(user.locations.ledger.parent),
        }
        user.write("given.txt", repr(given))
        fetch = f"import socket; socket.create_connection({server.getsockname()})"
        steps = {
            "repro": python(user, "repro", "print('ran'); open('made', 'w').write('for later')"),
            "next": shell("cat made"),
            "ignored": python(user, "migrate", "open('data.db', 'w').write('migrated')"),
            "exit": python(user, "fails", "raise SystemExit(7)"),
            "timeout": python(user, "hangs", "import time; time.sleep(600)", timeout=500),
            "escapes": python(user, "escapes", ESCAPES),
            "config": python(user, "plant", "open('opencode.json', 'w').write('{}')"),
            "work": python(user, "tidy", "import os; os.remove('draft.txt'); open('too', 'w')"),
            "network": python(user, "fetch", fetch),
        }
        # Without --auto, `opencode run` rejects any prompt.
        results = dict(zip(steps, opencode.run(*steps.values(), options=()), strict=True))

    assert (results["repro"].strip(), results["next"].strip()) == ("ran", "for later")
    assert "[jevtui]" in results["exit"]
    assert "timeout" in results["timeout"]
    assert results["escapes"].split()[1::2] == [*["blocked"] * 12, str(uid)]
    for name in ("config", "work"):
        assert "None of this command's changes to files were kept" in results[name]
    assert "there is no network" in results["network"]
    assert "# jevtui: outside" in results["network"]
    assert judge.requests == []

    untracked = user.run("git", "status", "--porcelain").stdout.split()[1::2]
    assert {name for name in untracked if not name.endswith(".py")} == {
        *(".env", "draft.txt", "given.txt", "made")
    }
    history = stored(user)
    assert "python repro.py" in history
    assert '"exit":7' in history
    assert "bwrap" not in history + json.dumps(opencode.model.conversation)
    assert [row["outcome"] for row in user.json_lines("log")].count("contained") == 8
    newest, _ = user.json_lines("changes")
    assert newest["subject"] == "python migrate.py"
    user.jevtui("undo", "--yes", check=True)
    assert (user.project / "data.db").read_text() == "COLOUR=heliotrope"


@both_hosts
def test_streaming_an_interrupt_a_review_and_the_way_out(opencode, user, uid):
    user.write("src/app.py", "print('uncommitted')\n")
    waits = "import time; open('begun', 'w'); print('so' + 'far', flush=True); time.sleep(600)"
    where = "import os; print('inside' if 'JEVTUI_CONTAINED' in os.environ else 'outside')"
    user.write("where.py", where)
    tui = opencode.tui()

    opencode.prompt(tui, python(user, "waits", waits))
    tui.wait_for("sofar")
    assert not (user.project / "begun").exists()
    eventually(lambda: tui.press("Escape") or (user.project / "begun").exists())
    assert not [p for p in psutil.process_iter(["cwd", "cmdline"]) if is_waiting(p, user)]

    opencode.prompt(
        tui,
        python(user, "tidy", "import shutil; shutil.rmtree('src')"),
        shell("# jevtui: outside\npython where.py"),
    )
    review = opencode.waiting()
    assert [(f["action"], f["path"]) for f in review["files"]] == [("delete", "src/app.py")]
    assert (user.project / "src/app.py").exists()
    user.jevtui("approve", review["id"], check=True)
    asked = opencode.waiting()
    assert "outside the sandbox" in asked["reason"]
    assert not (user.project / "src").exists()
    user.jevtui("approve", asked["id"], check=True)
    assert opencode.finish(tui)[-1].strip() == "outside"


def is_waiting(process, user):
    return process.info["cwd"] == str(user.project) and "waits.py" in (
        process.info["cmdline"] or ()
    )


@both_hosts
def test_like_calls_at_once_and_a_bubblewrap_that_stops_working(opencode, user, model, uid):
    folder = user.home.parent / "programs"
    real = subprocess.check_output(["which", "bwrap"], text=True).strip()
    bwrap = user.write(folder / "bwrap", f'#!/bin/sh\nexec {real} "$@"\n')
    bwrap.chmod(0o755)
    user.environment["PATH"] = f"{folder}:{user.environment['PATH']}"
    code = "import os, uuid; print(os.environ.get('JEVTUI_CONTAINED', 'bare'))\n"
    step = python(user, "where", code + "open(f'ran-{uuid.uuid4()}', 'w')")
    # A background command is asked about, and --auto lets it run bare.
    other = shell("python where.py", background=True) if opencode.host is V2 else step
    reply_to = model.reply_to

    def all_at_once(request):
        if len(model.steps) == 1 and request.get("tools"):
            bwrap.write_text("#!/bin/sh\necho bubblewrap 0.9.0\n")
        reply, reason = reply_to(request)
        while len(model.steps) > 1 and reason == "tool_calls":
            (call,) = reply_to(request)[0]["tool_calls"]
            reply["tool_calls"].append(call | {"index": len(reply["tool_calls"])})
        return reply, reason

    model.reply_to = all_at_once

    results = opencode.run(other, step, other, step, step)

    assert [results[n].strip() for n in (1, 3, 4)] == ["1", "1", "bare"]
    assert eventually(lambda: len(list(user.project.glob("ran-*"))) == 5)
    assert user.json_lines("log")[-1]["waitedAs"] == "ask"
