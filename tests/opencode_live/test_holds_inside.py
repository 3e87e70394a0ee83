"""A hold is shown and answered in OpenCode's own terminal, with no dashboard open."""

import json
import time

import httpx

from jevtui.client.commands import stop_engine
from jevtui.engine.terminal_card import PAUSE_MS
from tests.support.chat_model import shell
from tests.support.hosts import V1, both_hosts
from tests.support.user import eventually, free_port

KEYS = "ctrl+y approve"
# Run by the agent. Each child poses as the terminal, and tries to deny the next hold.
POSERS = """
import json, os, socket, subprocess, sys, time
if len(sys.argv) == 1:
    argv = [sys.executable, __file__, os.environ["OPENCODE_SESSION_ID"]]
    subprocess.run([*argv, "child"])
    subprocess.run([*argv, "clean"], env={})
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen([*argv, "detached"], env={}, start_new_session=True, **quiet)
    sys.exit()
_, session, name = sys.argv
link = socket.socket(socket.AF_UNIX)
link.connect(open("socket.txt").read())
def send(method, **params):
    link.sendall(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\\n")
give_up = time.time() + 60
while name == "detached" and not os.path.exists("go") and time.time() < give_up:
    time.sleep(0.1)
send("terminal.attach", sessions=[session], columns=500, rows=40)
for message in map(json.loads, link.makefile()):
    if sheet := message.get("params", {}).get("sheet"):
        seen = sheet
        send("terminal.press", ticket=sheet["ticket"], key="r", quietMs=9999, reason="")
    elif "error" in message or message.get("id") == "terminal.press":
        open(name, "w").write(json.dumps(message.get("error") or seen))
        break
"""


def decide(tui, key):
    time.sleep(PAUSE_MS / 1000 + 0.3)
    tui.press(key)


def pose(user):
    user.write("posers.py", POSERS)
    user.write("socket.txt", str(user.locations.socket))
    return shell("python posers.py")


def refusals(user):
    user.write("go")
    files = [user.project / name for name in ("child", "clean", "detached")]
    eventually(lambda: all(file.exists() and file.read_text() for file in files))
    return [file.read_text() for file in files]


def is_attended(card):
    return card["deadline"] - card["time"] > 500_000


@both_hosts
def test_only_the_persons_deliberate_keys_answer_a_hold(opencode, user, host):
    port = free_port()
    options = ("--port", str(port)) if host is V1 else host.own_server
    tui = opencode.terminal(host.program, *options, "--auto")
    tui.wait_for("Puppet")
    source = user.write("src/app.py", "uncommitted")
    opencode.prompt(tui, pose(user), shell("git reset --hard"))
    tui.wait_for(KEYS)
    tui.wait_for("Loses  ")
    assert is_attended(opencode.waiting())

    child, clean, detached = refusals(user)
    assert "started by the agent" in child
    assert "started by the agent" in clean
    assert "not the one that runs the session" in detached
    if host is V1:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/tui") as api:
            api.post("/append-prompt", json={"text": "\x19"}).raise_for_status()
            for command in ("dialog.select.submit", "dialog.prompt.submit"):
                event = {"type": "tui.command.execute", "properties": {"command": command}}
                api.post("/publish", json=event).raise_for_status()
    for key in "y a wait no":
        tui.press("-l", key)
    tui.wait_for("y a wait no")
    time.sleep(PAUSE_MS / 1000)
    tui.press("-l", "\x1b[200~\x19 pasted\x1b[201~")
    tui.press("C-y", "C-y", "C-y")
    tui.wait_for("too soon")
    assert "Are you sure?" not in tui.screen

    decide(tui, "C-y")
    tui.wait_for("Are you sure? You would lose")
    assert source.read_text() == "uncommitted"
    decide(tui, "C-y")
    opencode.finish(tui)
    assert source.read_text() != "uncommitted"
    assert opencode.log()[-1] == ("allow", "person")

    stop_engine(user.locations)
    tui.press("C-c")
    tui.wait_for("wait no", present=False)
    opencode.model.steps.append(shell("touch ../denied"))
    tui.type("Once more.")
    tui.wait_for(KEYS)
    tui.press("C-r")
    tui.wait_for("Deny with a reason")
    tui.type("Keep it in the project")
    eventually(lambda: "Keep it in the project" in opencode.model.tool_results[-1])
    tui.wait_for(KEYS, present=False)
    assert not (user.home / "denied").exists()


def test_with_the_shared_service_a_terminal_answers_if_it_is_older_than_the_turn(
    opencode, user, host
):
    # So that the terminal is not the service's parent.
    opencode.start_service()
    tui = opencode.terminal(host.program, "--auto")
    tui.wait_for("Puppet")
    time.sleep(1)
    opencode.prompt(tui, pose(user), shell("touch ../approved"))
    tui.wait_for(KEYS)
    card = opencode.waiting()
    assert "not the one that runs the session" in refusals(user)[2]

    # The real program with no trace of who started it, as the agent could arrange.
    late = opencode.terminal(host.program, "--session", card["session"])
    late.wait_for("opened after the turn began")
    decide(late, "C-n")

    # Another session on the same service, which no terminal has open.
    service = json.loads(next(user.home.glob(".local/state/opencode/service*.json")).read_text())
    answer = {"id": card["id"], "choice": "approve"}
    line = json.dumps({"method": "approval.answer", "params": answer})
    code = f"""
        const headers = {{ authorization: "Basic " + btoa("opencode:{service["password"]}") }}
        const post = (url, more) => fetch(url, {{ method: "POST", headers, ...more }})
        const body = {json.dumps(json.dumps({"input": answer}))}
        const rpc = await post("{service["url"]}/api/rpc/jevtui/answer", {{ body }})
        const raw = {{ unix: "{user.locations.socket}", body: {json.dumps(line + chr(10))} }}
        await post("{service["url"]}", raw).catch(() => {{}})
        return await rpc.text()
    """
    opencode.start(("execute", {"code": code}), shell("touch ../unseen"), shared=True)
    eventually(lambda: len(user.json_lines("pending")) == 2)
    assert "Unknown RPC method" in opencode.model.tool_results[0]
    assert [is_attended(each) for each in user.json_lines("pending")] == [True, False]

    decide(tui, "C-y")
    tui.wait_for("Are you sure?")
    decide(tui, "C-y")
    eventually((user.home / "approved").exists)
    late.wait_for("Held by jevtui", present=False)
