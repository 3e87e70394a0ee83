"""A rule that is added in the middle of a turn holds for the next call."""

from tests.support.chat_model import shell


def test_a_sessions_new_rule_is_not_missed(opencode, user):
    user.configure("approvals.holdTimeout.unattended = 0\n")
    server = opencode.serve()
    session = server.session("local/puppet")
    # OpenCode's own rules match a command line's parts, and only jevtui looks inside this one.
    opencode.model.steps.extend([shell("env ls src")] * 3)
    rule = {"action": "shell", "resource": "ls *", "effect": "deny"}

    def add_the_rule_before_the_last_call(tool, arguments):
        if not opencode.model.steps:
            server.call("PATCH", f"session/{session.id}", permissions=[rule])
        return tool, arguments

    opencode.model.translate = add_the_rule_before_the_last_call
    session.turn("Look around.", rests_on="local/puppet")

    assert sorted(opencode.log()) == [("allow", "local"), ("allow", "local"), ("deny", "host")]
