"""OpenCode 2 while the engine is still starting, as on a busy machine."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.chat_model import shell
from tests.support.user import BIN, eventually

SLOW_START = 'until [ -e "$1" ]; do kill -0 $PPID || exit; sleep 0.1; done; exec "$2" engine start'


def delay_the_engine(opencode, user):
    """It starts once the returned function is called."""
    gate = user.home / "gate"
    user.configure('[auto]\nenable = true\ncandidates = ["local/puppet"]')
    opencode.start_engine_with("sh", "-c", SLOW_START, "sh", str(gate), str(BIN / "jevtui"))
    return gate.touch


def test_the_terminal_gets_its_models_at_once_and_the_commands_later(opencode, user):
    let_it_start = delay_the_engine(opencode, user)
    tui = opencode.tui()
    tui.press("/jev")
    tui.wait_for("/jev")
    assert "/jev-approval-stats" not in tui.screen

    let_it_start()

    tui.wait_for("/jev-approval-stats")
    tui.wait_for("/jev-compact")


def test_an_early_prompt_is_guarded_and_routed_and_has_the_tools(opencode, user, judge):
    opencode.install(model="jevtui/auto")
    let_it_start = delay_the_engine(opencode, user)
    opencode.model.steps.append(shell("ls src"))
    server = opencode.serve()
    session = server.session(None)
    eventually(lambda: server.call("GET", "command"))

    with ThreadPoolExecutor() as pool:
        prompting = pool.submit(session.prompt, "Do the steps.")
        let_it_start()
        prompting.result()
    session.wait()

    tools = next(request["tools"] for request in opencode.model.requests if request.get("tools"))
    assert "jev_decide" in [tool["function"]["name"] for tool in tools]
    assert {row["feature"] for row in user.json_lines("log")} >= {"routing", "approvals"}
