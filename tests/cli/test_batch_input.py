"""`jevtui check --batch` on input as people save and type it."""

import json
import subprocess

from tests.support.user import BIN


def batch(user, content):
    argv = [BIN / "jevtui", "check", "--batch", "--host-effect", "allow"]
    done = subprocess.run(argv, input=content, capture_output=True, env=user.environment)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


def test_line_endings_and_spellings_of_an_action_change_no_verdict(user):
    endings = {"shell": "\r\n", "Shell": "\r", " shell\u00a0": "\n\n", "bash": ""}
    lines = (json.dumps({"action": a, "resource": "rm -rf /"}) + end for a, end in endings.items())

    verdicts, _ = batch(user, "".join(lines).encode("utf-8-sig"))

    assert [(verdict["effect"], verdict["by"]) for verdict in verdicts] == [("deny", "gate")] * 4


def test_a_line_that_cannot_be_read_keeps_its_id_and_gets_the_cause(user):
    content = b'{"id": 1, "resource": null}\n{"id": 2, "action": "shell.", "resource": "ls"}\n[{}]'

    verdicts, said = batch(user, content)

    assert [(v["id"], v["by"]) for v in verdicts] == [(1, "fail"), (2, "fail"), (None, "fail")]
    for line, cause in zip(said.splitlines(), ["resource: ", "action: ", "jq -c"], strict=True):
        assert cause in line


def test_utf_16_is_named(user):
    assert batch(user, '{"resource": "ls"}'.encode("utf-16")) == (
        [],
        "Error: The input is UTF-16. Save it as UTF-8.\n",
    )
