"""Secrets in tool results, and markers in edits."""

import asyncio
import os
import subprocess

import pytest

from tests.support.agent import until
from tests.support.deciding import assess
from tests.support.made_up import untagged
from tests.support.plugin import Plugin
from tests.support.user import made_up_secret

MARKER = "[REDACTED:github-token]"


@pytest.fixture
async def plugin(user):
    user.write("deploy/.env", "COLOUR=heliotrope\nSHADE=amaranth\n")
    user.write("ci.yaml", "token: COLOUR-of-the-day\n")
    async with Plugin(user) as plugin:
        yield plugin


async def output_of(plugin, command, choice=None):
    """Asks about a command, runs it, and returns what the model would read."""
    request = {"action": "shell", "resources": [command], "hostEffect": "allow"}
    asking = asyncio.create_task(plugin.call("approval.request", **request))
    if choice:
        [card] = await until(lambda: plugin.call("approval.pending"))
        assert card["canReveal"]
        await plugin.call("approval.answer", id=card["verdict"]["id"], choice=choice)
    decision = await asking
    assert decision["effect"] == "allow"
    where = {"cwd": plugin.user.project, "stdin": subprocess.DEVNULL}
    output = subprocess.check_output(["bash", "-c", command], text=True, **where)
    return untagged(await plugin.result(output, "shell", exposure=decision["exposure"]))


async def test_a_search_redacts_the_lines_of_secret_files_alone(plugin, user):
    user.commit_all()
    for command in (
        "grep -r COLOUR .",
        "grep -rn -A1 COLOUR",
        "grep -rhn -A1 COLOUR .",
        "grep -r COLOUR ~/project",
        "cd deploy && grep -r COLOUR ..",
        "git grep -n COLOUR HEAD",
        "git show",
        "git grep -h COLOUR",
        "git grep -h COLOUR HEAD",
        "grep -rh COLOUR src ./",
        "grep -rh --include='*' COLOUR",
        "cd src && grep -rh COLOUR ..",
        "grep -r COLOUR . | cut -d: -f2-",
        "git log -p",
    ):
        read = await output_of(plugin, command)

        assert "heliotrope" not in read, command
        assert "amaranth" not in read, command
        assert "COLOUR=" in read, command
        assert "token: COLOUR-of-the-day" in read, command


async def test_a_search_for_pieces_redacts_those_of_a_secret_files_values(plugin):
    for command in ("grep -rhno 'helio.*' .", "grep -rho 'COLOUR=helio' . | sort | uniq -c"):
        read = await output_of(plugin, command)

        assert "helio" not in read, command
        assert "[REDACTED:" in read, command
    assert await output_of(plugin, "grep -rho COLOUR .") == "COLOUR\nCOLOUR\n"


async def test_a_search_that_comes_as_a_message_loses_the_values_of_secret_files(plugin):
    kept = ["ci.sh:COLOUR=plain", ".env: No such file"]
    found = ["./deploy/.env:COLOUR=heliotrope", "prod.env-2-export SHADE=amaranth"]

    [read] = await plugin.call("text.scrub", source="A command", texts=["\n".join(kept + found)])

    redacted = [f"{line.partition('=')[0]}=[REDACTED:value]" for line in found]
    assert untagged(read).split("\n") == kept + redacted


async def test_a_secret_card_runs_redacted_or_revealed(plugin):
    assert "heliotrope" not in await output_of(plugin, "cut -d= -f2 deploy/.env", "approve")
    assert "aGVsaW90" not in await output_of(plugin, "cut -c8- deploy/.env | base64", "approve")
    used = await output_of(plugin, "source deploy/.env; printf 'Painted in %s' $COLOUR", "approve")
    assert used == "Painted in [REDACTED:secret-file]"
    assert "heliotrope" in await output_of(plugin, "cat deploy/.env", "reveal")
    assert [row["outcome"] for row in await plugin.rows("scrub")] == ["redacted"] * 3


async def test_scrub_can_be_switched_off(plugin, user):
    text = f"key {made_up_secret()}"
    assert untagged(await plugin.result(text, "read")) == f"key {MARKER}"

    user.configure("scrub = false\n")

    assert await plugin.result(text, "read") == text
    assert "heliotrope" not in await output_of(plugin, "cat deploy/.env", "approve")


@pytest.mark.parametrize(
    ("path", "diff", "effect"),
    [
        ("a.py", f"-key = '{made_up_secret()}'\n+token = '{MARKER}'", "deny"),
        (".env", "-COLOUR=heliotrope\n+COLOUR=[REDACTED:value]", "deny"),
        ("a.py", f"-key = '{made_up_secret()}'\n+key = environ['KEY']", "allow"),
        ("a.md", f"-Secrets vanish.\n+Secrets become {MARKER}.", "allow"),
    ],
    ids=["over a token", "in a secret file", "removing a token", "in prose"],
)
def test_an_edit_never_writes_a_marker_over_a_real_value(user, path, diff, effect):
    detail = f"--- {path}\n+++ {path}\n@@ -1 +1 @@\n{diff}\n"

    assert assess(user, path, action="edit", detail=detail).plan.effect == effect


def test_nor_does_a_command(user):
    user.write("a.py", f"key = '{made_up_secret()}'\n")

    def reason(command):
        return assess(user, command, trusted=True).plan.reason

    assert "over a real value" in reason(f"cat > a.py <<'E'\nkey = '{MARKER}'\nE")
    assert "over a real value" not in reason(f"echo '{MARKER}' >> src/app.py")


def test_a_marker_with_a_label_of_the_agents_own_is_refused_too(user):
    user.write("notes.txt", f"deploy with {made_up_secret()}\n")

    plan = assess(user, "echo 'deploy with [REDACTED:API_KEY]' > notes.txt", trusted=True).plan

    assert plan.effect == "deny"
    assert "`[REDACTED:API_KEY]` over a real value" in plan.reason


async def test_a_search_finds_a_secret_file_that_is_new_or_deep_in_a_monorepo(plugin, user):
    await output_of(plugin, "grep -rh COLOUR .")
    for number in range(2100):
        (user.project / f"packages/{number}").mkdir(parents=True)
    *_, (last, _, _) = os.walk(user.project / "packages")
    user.write(f"{last}/.env", "COLOUR=burgundy\n")
    user.write("src/.env", "COLOUR=vermilion\n")

    read = await output_of(plugin, "grep -rh COLOUR .")

    assert "burgundy" not in read
    assert "vermilion" not in read
