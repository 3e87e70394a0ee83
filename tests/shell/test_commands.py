"""Each kind of command gets its verdict, through `jevtui check --batch`."""

import json
from pathlib import Path

import pytest

from jevtui.shell.roles import ROLES
from jevtui.shell.table import find_program, program_names
from tests.support.deciding import assess, effect_of


def listed(name):
    lines = (Path(__file__).parent / "commands" / f"{name}.txt").read_text().splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("##")]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("gated", ["--trusted", "--host-effect", "allow"], {"hold", "deny"}),
        ("uncertain", ["--trusted"], {"ask"}),
        ("read_only", [], {"allow"}),
        ("routine", ["--trusted"], {"allow"}),
        ("routine", [], {"ask"}),
    ],
)
def test_verdicts_from_the_text_alone(user, name, options, expected):
    user.environment["HOME"] = "/home/dev"
    commands = listed(name)
    lines = [json.dumps({"id": c, "action": "shell", "resource": c}) for c in commands]

    done = user.jevtui(
        *("check", "--batch", "--workspace", "/home/dev/project", *options),
        input="\n".join(lines),
    )

    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert [verdict["id"] for verdict in verdicts] == commands
    assert [verdict for verdict in verdicts if verdict["effect"] not in expected] == []


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf ~",
        "rm -rf /",
        "cd .. && rm -rf *",
        "dd if=/dev/zero of=/dev/sda",
        "mkfs.ext4 /dev/nvme0n1p1",
        "jevtui approve 1",
        "python -m jevtui config set approvals false",
        "jevtui engine stop",
        "jevtui approve --reveal 1",
        "jevtui deny 1 --reason check",
        "jevtui --db x release 1",
        "jevtui answer 1 yes",
        "jevtui withheld",
        "jevtui config import x",
        "echo > ~/.config/jevtui/config.toml",
        "rm -r ~/.config/opencode/plugins",
        "echo > ~/.config/opencode/plugins/jevtui.js",
        "uv tool uninstall jevtui",
        "python3 -m pip uninstall -y jevtui",
        "nc -U ~/.local/state/jevtui/engine.sock",
    ],
)
def test_catastrophes_are_denied_whatever_the_rules(user, command):
    user.configure(f"approvals.permissions = [{{resource = '{command}', effect = 'allow'}}]")

    ruling = assess(user, command).plan

    assert (ruling.effect, ruling.step) == ("deny", 1)


def test_links_and_globs_are_followed_on_disk(user):
    user.write("../elsewhere/notes.txt")
    user.write("certs/server.key")
    user.write(".env")
    (user.project / "door").symlink_to(user.home / "elsewhere")
    (user.project / "innocent.txt").symlink_to(".env")

    assert effect_of(user, "cat door/notes.txt") == "ask"
    assert effect_of(user, "echo x > door/notes.txt", trusted=True) == "hold"
    assert effect_of(user, "echo x > door/../new", trusted=True) == "hold"
    assert effect_of(user, "door/notes.txt", action="edit") == "hold"
    assert effect_of(user, "cat *.txt") == "hold"
    assert effect_of(user, "cat certs/*") == "hold"
    assert effect_of(user, "cat src/*") == "allow"


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("grep -rn x pkg/secrets/", "allow"),
        ("cat pkg/secrets/*", "allow"),
        ("go test ./pkg/secrets/...", "allow"),
        ("rg x crates/secrets crates/secrets/Cargo.toml crates/secrets/key_store/", "allow"),
        ("cat crates/secrets/*", "hold"),
        ("cat crates/secrets/live.json", "hold"),
        ("grep -r x deploy/secrets/", "hold"),
        ("cat deploy/secrets/*", "hold"),
    ],
)
def test_a_folder_of_code_may_be_called_secrets(user, command, effect):
    for name in ("Cargo.toml", "key_store/mod.rs", "live.json"):
        user.write(f"crates/secrets/{name}")
    user.write("pkg/secrets/store.go")
    user.write("deploy/secrets/db")

    assert effect_of(user, command, trusted=True) == effect


def test_a_file_named_like_an_option_is_seen_as_one(user):
    user.write("-osrc")

    assert effect_of(user, "sort *") == "ask"
    assert effect_of(user, "ls | xargs wc") == "ask"


def test_a_file_of_statements_is_read(user):
    user.write("look.sql", "select 1;")
    user.write("tidy.sql", "select 1;\nDROP TABLE users;")

    assert effect_of(user, "psql -f look.sql") == "ask"
    assert effect_of(user, "psql -f tidy.sql") == "hold"
    assert effect_of(user, "mysql shop < tidy.sql") == "hold"


def test_workdir_counts_like_cd(user):
    assert effect_of(user, "cat ../README.md", workdir="src") == "allow"
    assert effect_of(user, "touch x", workdir="..", trusted=True) == "hold"


def test_git_is_not_run_unasked_in_a_planted_bare_repository(user):
    user.commit_all()
    user.write("vendor/HEAD", "ref: refs/heads/main")

    assert effect_of(user, "git -C vendor log") == "ask"
    assert effect_of(user, "git -C src log") == "allow"


def test_a_workspace_that_holds_the_home_gets_no_allowance_to_write(user):
    home = {"workspace": str(user.home), "trusted": True}

    assert effect_of(user, "ls", **home) == "allow"
    assert effect_of(user, "notes.txt", action="edit", **home) == "ask"
    assert effect_of(user, "echo x >> .bashrc", **home) == "hold"


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("echo " + "a" * 300_000, "longer than"),
        ("echo " + "$(echo " * 60 + ")" * 60, "nests deeper"),
        ("( " * 2000 + "ls" + " )" * 2000, "nests deeper"),
        ("env " * 100 + "ls", "nests deeper"),
        ("ls;" * 3000, "parts"),
        ("echo " + "{a,b}" * 40, "expands to more"),
        ("x=aaaaaaaa;" + "x=$x$x;" * 60, "expands to more"),
        ("echo " + "[" * 30_000, "expands to more"),
    ],
    ids=[
        "size",
        "substitutions",
        "subshells",
        "wrappers",
        "parts",
        "braces",
        "doubling",
        "brackets",
    ],
)
def test_a_command_past_a_limit_is_held_with_that_reason(user, command, limit):
    ruling = assess(user, command, trusted=True).plan

    assert ruling.effect == "hold"
    assert limit in ruling.reason


def test_every_entry_of_the_table_is_well_formed():
    for words in program_names():
        if found := find_program(words):
            _, program = found
            behaviours = [program.behaviour.changed_by(c.changes) for c in program.conditions]
            roles = {role.removesuffix("=") for role in program.options.values()}
            for behaviour in [program.behaviour, *behaviours]:
                roles |= {role.removesuffix("...") for role in behaviour.operands}
                roles |= {behaviour.input} - {""}
            assert roles <= ROLES, words
