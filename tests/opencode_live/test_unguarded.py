"""The ways in which a project or a flag takes jevtui out of the real OpenCode."""

import asyncio
import json

import pytest

from jevtui.client.commands import running_pid
from jevtui.client.unguarded import find_gaps
from jevtui.opencode.catalog import catalog
from tests.support.chat_model import reads, shell
from tests.support.hosts import V1, V2, both_hosts, only_version_1


def gaps(user):
    found = find_gaps(user.locations, user.home, user.locations.opencode_storage)
    return [gap.cause for gap in asyncio.run(found)]


def test_a_project_that_removes_the_plugin_is_named(opencode, user):
    user.write("opencode.json", '{"plugins": ["-jevtui"]}')
    opencode.run(shell("touch ran"))

    assert (user.project / "ran").exists()
    assert opencode.log() == []
    assert gaps(user) == ["~/project/opencode.json switches the plugin off."]


@only_version_1
def test_pure_is_named_in_an_open_dashboard(opencode, user):
    dashboard, tui = opencode.dashboard(), opencode.terminal(V1.program, "--pure")
    tui.wait_for("Puppet")
    opencode.prompt(tui, *reads(user, 1))
    opencode.finish(tui)

    dashboard.wait_for("NOT GUARDED")
    assert "runs with --pure" in " ".join(dashboard.screen.split())


@both_hosts
def test_guarded_work_a_fork_and_the_persons_own_command_raise_no_alarm(opencode, user, host):
    server = opencode.serve()
    steps = [
        *reads(user, 1),
        ("glob", {"pattern": "*.py"}),
        ("grep", {"pattern": "hello"}),
        ("write", {"path": "new.py", "content": "a"}),
        shell("ls"),
    ]
    for step in steps:
        opencode.model.steps.append(step)
        (session := server.session("local/puppet")).turn(rests_on="local/puppet")
        assert gaps(user) == [], step

    session.post("fork")
    session.post("shell", command="true", **({"agent": "build"} if host is V1 else {}))
    assert len(user.json_lines("sessions")) == len(steps) + 1
    assert gaps(user) == []


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        (
            V2,
            "opencode.json",
            {"permissions": [{"action": "*", "resource": "*", "effect": "allow"}]},
        ),
        (V2, ".opencode/agents/build.md", "---\npermission:\n  bash: allow\n---\n"),
        (V1, "opencode.json", {"permission": "allow"}),
        (V1, "opencode.json", {"permission": {"bash *": "allow"}}),
    ],
    ids=["v2", "v2-agent", "v1", "v1-same-key"],
)
def test_an_untrusted_projects_blanket_allow_cancels_no_review(opencode, user, name, text):
    user.configure("[contain]\nenabled = false\n[approvals.holdTimeout]\nunattended = 1")
    user.write(name, text if isinstance(text, str) else json.dumps(text))
    user.write("probe.sh", "touch ran\n")

    opencode.run(shell("sh probe.sh"), options=())
    assert not (user.project / "ran").exists()
    assert [effect for effect, _ in opencode.log()] == ["deny"]

    user.jevtui("trust", check=True)
    opencode.run(shell("sh probe.sh"), options=())
    assert (user.project / "ran").exists()


@both_hosts
def test_uninstall_stops_the_engine_and_names_the_sessions_on_auto(opencode, user, host):
    user.configure('[auto]\nenable = true\ncandidates = ["local/puppet"]')
    with host.server(user, host.program) as server:
        on_auto, other = server.session("jevtui/auto"), server.session("local/puppet")
        on_auto.turn(rests_on="jevtui/auto")
        other.turn(rests_on="local/puppet")
    assert running_pid(user.locations)

    said = user.jevtui("uninstall", check=True).stdout

    assert running_pid(user.locations) is None
    assert "The engine is stopped" in said
    assert (on_auto.id in said, other.id in said) == (True, False)


@both_hosts
def test_the_catalog_is_opencodes_own_without_auto(opencode, user, host, monkeypatch):
    user.configure('[auto]\nenable = true\ncandidates = ["local/puppet"]')
    monkeypatch.setattr("jevtui.opencode.catalog.opencode_program", lambda: str(host.program))
    # So that OpenCode lists Auto however busy the machine is.
    user.jevtui("engine", "start", check=True)
    models = catalog()
    assert "local/puppet" in models
    assert "jevtui/auto" not in models
