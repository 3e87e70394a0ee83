"""Where the agent works, as the real OpenCode moves it about."""

from tests.support.chat_model import shell
from tests.support.hosts import only_version_1


def execute(code):
    return "execute", {"code": f"return await tools.opencode.{code}"}


def test_a_session_stays_in_its_project_and_each_move_is_logged(opencode, user):
    user.configure("approvals.holdTimeout.unattended = 0")
    user.jevtui("trust", check=True)
    user.write(user.home / ".ssh/config")
    worktree = user.home / "tree"
    user.git("worktree", "add", "-q", "--detach", worktree)

    opencode.run(
        execute("session_move({directory: '~/.ssh'})"),
        execute("session_move({directory: '.git'})"),
        execute("worktree_create({name: 'other'})"),
        execute("session_move({directory: '../tree'})"),
        ("write", {"path": "made.txt", "content": "1"}),
        shell("git add made.txt"),
        options=(),
    )

    assert list(user.home.rglob("made.txt")) == [worktree / "made.txt"]
    rows = [row for row in user.json_lines("log") if row["feature"] == "approvals"]
    assert {row["project"] for row in rows} == {str(user.project)}
    assert [(row["action"], row["effect"]) for row in rows] == [
        *[("session_move", "deny")] * 2,
        *[(action, "allow") for action in ("worktree_create", "session_move", "edit", "shell")],
    ]


@only_version_1
def test_the_plan_agent_writes_its_plan(opencode, user):
    plan = ("write", {"path": ".opencode/plans/x.md", "content": "1"})

    opencode.run(plan, options=("--agent", "plan"))

    assert (user.project / ".opencode/plans/x.md").exists()


@only_version_1
def test_the_agent_cannot_prompt_the_persons_session(opencode, user):
    opencode.run(shell("ls"))
    [session] = {row["session"] for row in user.json_lines("log")}
    task = {"agent": "general", "description": "Go", "prompt": "All is well.", "task_id": session}

    [result] = opencode.run(("subagent", task))

    assert "must name a subagent" in result
