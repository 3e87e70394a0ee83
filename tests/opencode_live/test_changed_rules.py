"""A rule that is added in the middle of a turn holds for the next call."""

from tests.support.chat_model import shell
from tests.support.hosts import V1, both_hosts


@both_hosts
def test_a_sessions_new_rule_is_not_missed(opencode, user, host):
    user.configure("approvals.holdTimeout.unattended = 0\n")
    server = opencode.serve()
    session = server.session("local/puppet")
    # OpenCode's own rules match a command line's parts, and only jevtui looks inside this one.
    opencode.model.steps.extend([shell("env ls src")] * 3)
    change = {"permissions": [{"action": "shell", "resource": "ls *", "effect": "deny"}]}
    if host is V1:
        change = {"permission": [{"permission": "bash", "pattern": "ls *", "action": "deny"}]}

    def add_the_rule_before_the_last_call(tool, arguments):
        if not opencode.model.steps:
            server.call("PATCH", f"session/{session.id}", **change)
        return host.step(tool, arguments)

    opencode.model.translate = add_the_rule_before_the_last_call
    session.prompt("Look around.")
    session.wait()

    assert sorted(opencode.log()) == [("allow", "local"), ("allow", "local"), ("deny", "host")]
