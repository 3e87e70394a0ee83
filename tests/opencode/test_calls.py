"""What the engine makes of an OpenCode 1 tool call."""

import os

import pytest

from jevtui.errors import JevtuiError
from jevtui.opencode.calls import MAX_DETAIL_LENGTH, request_for
from jevtui.protocol.messages import ApprovalRequest, ToolCall

OUTSIDE = "external_directory"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "repository/package").mkdir(parents=True)
    return tmp_path / "repository/package"


@pytest.fixture
def ask(project):
    def ask(tool, about=None, **arguments):
        place = {"workspace": str(project), "worktree": str(project.parent)}
        return request_for(ToolCall(tool=tool, input=arguments, **place, **about or {}))

    return ask


def test_a_command_is_sent_whole_and_split_for_the_rules(ask, tmp_path):
    line = "cd src && ls -l 2>&1 | wc; (echo `date`) &> log"

    request = ask("bash", command=line, workdir=str(tmp_path))

    assert (request.action, request.subject, request.workdir) == ("shell", line, str(tmp_path))
    assert request.host_patterns == {
        "shell": ["ls -l 2>&1", "wc", "echo", "date", "&> log"],
        OUTSIDE: [f"{tmp_path}/*"],
    }
    assert ask("bash", {"will_evaluate": False}, command="ls").host_patterns == {}


def test_a_path_is_resolved_as_opencode_resolves_it(ask, project):
    assert ask("read", filePath="../a").host_patterns == {"read": ["a"], OUTSIDE: []}
    assert ask("read", filePath="../../a").host_patterns[OUTSIDE] == [f"{project.parents[1]}/*"]
    assert ask("read", filePath=f"/{project}/b/../a").subject == f"{project}/a"


@pytest.mark.parametrize(
    ("include", "globs"),
    [("*.{env,js}", ["*.env", "*.js"]), ("*.env", ["*.env"]), ("{a", ["{a"]), ("!*.js", [])],
)
def test_a_search_names_each_kind_of_file_that_it_includes(ask, project, include, globs):
    sent = ApprovalRequest(workspace="/", action="grep", resources=[str(project)], include=include)

    for request in (sent, ask("grep", pattern="a", include=include)):
        assert request.resources == [str(project), *(f"{project}/**/{each}" for each in globs)]


def test_a_diff_shows_what_is_really_replaced(ask, project):
    (project / "a").write_bytes(b"one\r\n  two\r\nhidden\r\nfour\r\n")

    written = ask("write", filePath="a", content="one\nnew\nfour\n")
    edited = ask("edit", filePath="a", oldString="two\nguess\nfour", newString="")

    assert written.detail.endswith("@@\n-  two\n-hidden\n+new\n")
    assert "-hidden\n" in edited.detail


def test_a_pipe_is_not_read_and_a_long_diff_is_cut_between_words(ask, project):
    os.mkfifo(project / "pipe")

    detail = ask("write", filePath="pipe", content="word " * MAX_DETAIL_LENGTH).detail

    assert detail.splitlines()[-2].endswith(" word")
    assert detail.endswith("more characters are left out]")


def test_a_patch_names_every_file_and_what_it_overwrites(ask, project):
    (project / "a").write_text("lost\n")
    heads = ["Add File: a", "Update File: b", "Move to:\ufeffc\r", "Delete File: d"]

    request = ask("apply_patch", patchText="".join(f"*** {head}\n" for head in heads))

    assert request.resources == [f"{project}/{name}" for name in "abcd"]
    assert request.removes == (f"{project}/d",)
    assert request.host_patterns["edit"] == [f"package/{name}" for name in "abd"]
    assert "-lost" in request.detail


def test_a_prompt_is_expected_only_of_tools_that_meet_the_rules(ask):
    assert ask("task", subagent_type="explore").host_patterns["subagent"] == ["explore"]
    assert ask("tracker_close", {"is_registered": False}).host_patterns["tracker_close"] == ["*"]
    assert ask("custom", name="a").host_patterns["custom"] == []


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("bash", {"command": ["ls"]}), ("read", {}), ("apply_patch", {"patchText": "nothing"})],
)
def test_a_malformed_call_is_refused(ask, tool, arguments):
    with pytest.raises(JevtuiError, match=r"as a string|names no file"):
        ask(tool, **arguments)


def rules_of(version, rules, installed=()):
    def spelled(texts):
        return [dict(zip(("action", "resource", "effect"), t.split(), strict=True)) for t in texts]

    given = {"version": version, "rules": spelled(rules), "installed": spelled(installed)}
    request = ApprovalRequest(workspace="/", action="read", resources=["a"], host_rules=given)
    return [(rule.action, rule.resource, rule.stock) for rule in request.host_rules]


def test_a_rule_of_the_persons_that_repeats_an_installed_one_is_still_theirs():
    rules = ["read *.env ask", "read *.env deny", "shell * ask", "shell * ask"]

    assert [stock for *_, stock in rules_of(2, rules, ["shell * ask"])] == [True, False] * 2


def test_the_rules_of_version_1_get_their_newer_names():
    rules = ["bash * ask", "shell * allow", "shell rm* deny", "task * deny"]

    assert rules_of(1, rules, ["bash * ask"]) == [
        ("shell", "*", True),
        ("shell", "rm*", False),
        ("subagent", "*", False),
    ]
