"""The config file, through `jevtui config` and `jevtui trust`."""

import re
import signal
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jevtui.errors import JevtuiError
from jevtui.protocol.messages import AllowRule
from jevtui.settings.editing import add_allow_rules, remove_rule, set_value
from jevtui.settings.loading import load_settings
from jevtui.settings.schema import fields_of, spelled_out, table_at
from tests.support.deciding import effect_of
from tests.support.examples import scaled


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("cache = true\n[approvals\n", 2, "not valid TOML"),
        ("\n[aprovals]\nonGate = 'ask'\n", 2, "Did you mean approvals?"),
        ("[approvals]\n# note\nongate = 'ask'\n", 3, "Did you mean onGate?"),
        ("onGate = 'ask'\n", 1, "belongs under [approvals]"),
        ("[approvals]\nonGate = 'hodl'\n", 2, "Did you mean hold?"),
        ("[approvals]\nmode = 'auto'\n", 2, "Use onApprove and onRefuse"),
        ("[approvals]\njevTimeout = 5\n", 2, "2000"),
        ("[approvals]\nsandbox = 3\n", 2, "approvals.sandbox"),
        ("[approvals]\nreadonlyAllow = 'no'\n", 2, "boolean"),
        ("cache = true\napprovals.minConfidence = 70\n", 2, "0.99"),
        (
            "[approvals]\npermissions = [\n{resource='a',effect='ask'},\n{resource='b'},\n]",
            4,
            "effect is missing",
        ),
        ("[[approvals.permissions]]\nresource='a'\neffect='ask'\naction='bash'\n", 4, '"shell"'),
        ("[[approvals.permissions]]\nresource='a'\neffect='deny'\naction='Read'\n", 4, '"read"'),
        ("[approvals]\nsandbox = 'False'\n", 2, "For none, write false"),
        ("\n[[approvals.permissions]]\nresource='a'\n", 2, "effect is missing"),
        ("[approvals]\nminConfidence = '0.8'\n", 2, "a number or a table"),
        ("\ndoneCheck = true\n", 2, "a table with any of auto, notifyBelow"),
        ("[approvals]\nprovider = 'zen'\n", 2, "top of the file"),
        ("[compaction.auto]\ntokns = 5\n", 2, "Did you mean tokens?"),
        ("\nprovider =\u00a0'zen'\n", 2, "no-break space"),
        ("provider = \u201czen\u201d\n", 1, "left double quotation mark"),
        ("# Mine.\rcache = true\r", 1, "line endings"),
        ("cache = true\n[projects.relative]\ntrusted = true\n", 2, "starts with / or ~"),
        (
            "[projects.'/a']\n[approvals]\n[projects.'/b']\ntrustd = true\n",
            4,
            "Did you mean trusted?",
        ),
    ],
)
def test_a_broken_config_gets_its_file_line_and_cause(user, text, line, cause):
    user.configure(text)

    with pytest.raises(JevtuiError) as raised:
        load_settings(user.locations.config)

    assert str(raised.value).startswith(f"{user.locations.config}:{line}: ")
    assert cause in str(raised.value)


def test_set_keeps_comments_line_endings_and_links(user):
    real = user.write("../dotfiles/jevtui.toml")
    real.write_bytes("\ufeff# Mine.\r\n[approvals]\r\nminConfidence = 0.8\r\n".encode())
    user.locations.config.parent.mkdir(parents=True)
    user.locations.config.symlink_to(real)

    user.jevtui("config", "set", "approvals.onGate", "deny", check=True)
    user.jevtui("config", "set", "approvals.minConfidence.refuse", "0.9", check=True)

    shown = tomllib.loads(user.jevtui("config", "show").stdout)["approvals"]
    assert (shown["onGate"], shown["minConfidence"]) == ("deny", {"approve": 0.8, "refuse": 0.9})
    assert user.locations.config.is_symlink()
    assert real.read_bytes().startswith(b"# Mine.\r\n")
    assert b"\n" not in real.read_bytes().replace(b"\r\n", b"")


ANNOTATED = """\
# 1
screen = false # 2
projects."/p".approvals.permissions = [ # 3
  # 4
  { resource = "a#b", effect = "deny" }, # 5
]

# 6
[approvals]
minConfidence = 0.8 # 7

# 8
[[approvals.permissions]]
resource = "c" # 9
effect = "deny"

# 10
[compaction.auto] # 11
tokens = 5 # 12
# 13
"""


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("screen.tools", "all"),
        ("approvals.minConfidence.refuse", "0.9"),
        ("approvals.permissions", "[]"),
        ("compaction.auto", "false"),
    ],
)
def test_no_comment_goes_with_a_value_that_is_replaced(user, key, value):
    user.configure(ANNOTATED)

    change = set_value(user.locations.config, key, value)

    assert re.findall(r"# \d+", change.after) == re.findall(r"# \d+", ANNOTATED)


@pytest.mark.parametrize("project", [None, "/p"])
def test_no_comment_goes_with_a_rule_that_is_removed(user, project):
    user.configure(ANNOTATED)
    before = load_settings(user.locations.config)
    [rule] = (before.projects[project] if project else before).approvals.permissions

    change = remove_rule(user.locations.config, project, rule)

    assert f'"{rule.resource}"' not in change.after
    assert re.findall("#.*", change.after.replace("a#b", "")) == re.findall(r"# \d+", ANNOTATED)


@pytest.mark.parametrize("position", [0, 1])
def test_a_rule_is_removed_although_another_table_stands_between_the_rules(user, position):
    rule = "[[approvals.permissions]]\nresource = '{}'\neffect = 'allow'\n"
    user.configure(f"{rule.format('a')}[screen]\n{rule.format('b')}")
    rules = list(load_settings(user.locations.config).approvals.permissions)

    remove_rule(user.locations.config, None, rules.pop(position))

    assert load_settings(user.locations.config).approvals.permissions == rules


@pytest.mark.parametrize(("key", "value"), [("cache", "false"), ("approvals.onGate", "ask")])
def test_a_new_key_does_not_part_a_header_from_its_comment(user, key, value):
    user.configure(ANNOTATED)

    after = set_value(user.locations.config, key, value).after

    assert "# 6\n[approvals]" in after
    assert "# 8\n[[approvals" in after


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("approvals.onGate", "maybe", "'hold', 'ask' or 'deny'"),
        ("approvals.sandbox", "off", "write false"),
        ("model", b"caf\xe9", "not UTF-8"),
    ],
)
def test_a_bad_value_changes_nothing(user, key, value, cause):
    user.configure("cache = false\n")

    done = user.jevtui("config", "set", key, value)

    assert done.returncode == 1
    assert cause in done.stderr
    assert user.locations.config.read_text() == "cache = false\n"


def test_what_show_prints_is_a_config_that_means_the_same(user):
    user.configure(
        "approvals.permissions = [{resource = 'a', effect = 'ask', hint = 'b'}]\n"
        "[projects.'/p']\napprovals.onGate = 'ask'\n"
    )
    before = load_settings(user.locations.config).for_project("/p").model_dump()

    user.configure(user.jevtui("config", "show").stdout)

    assert load_settings(user.locations.config).for_project("/p").model_dump() == before


def test_trust_is_kept_outside_the_project_and_can_be_revoked(user):
    user.jevtui("trust", check=True)
    assert effect_of(user, "pytest") == "allow"
    assert [path.name for path in user.project.iterdir()] == ["src"]

    user.jevtui("trust", "--revoke", check=True)
    assert effect_of(user, "pytest") == "ask"


def test_the_home_directory_cannot_be_trusted(user):
    assert "cannot be trusted" in user.jevtui("trust", "..").stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[projects.'~/project']\ntrusted = false\n[approvals]\nonGate = 'ask'\n",
        "[[projects.'~/project'.approvals.permissions]]\nresource = 'x'\neffect = 'ask'\n",
        "[[projects.'~/project'.approvals.permissions]]\nresource = 'x'\neffect = 'ask' # No LF",
        "[[projects.'~/project'.approvals.permissions]]\nresource = 'x'\neffect = 'ask'\n[screen]\n"
        "[[projects.'~/project'.approvals.permissions]]\nresource = 'y'\neffect = 'ask'\n",
        "projects = { '~/project' = { trusted = false } }\n",
        "projects.'~/project'.trusted = false\ncache = true\n",
        "[projects.'/a']\n[approvals]\n[projects.'~/project']\napprovals = true\n",
    ],
)
def test_a_rule_can_be_added_however_the_tables_are_written(user, text):
    user.configure(text)

    for resource in ("frob 'a \"b\"'", "twiddle"):
        rule = AllowRule(action="shell", resource=resource)
        add_allow_rules(user.locations.config, str(user.project), [rule])

    assert effect_of(user, "frob 'a \"b\"' && twiddle") == "allow"


@pytest.mark.parametrize("text", ["[[projects]]\ntrusted = true\n", "projects = 3\n", "a = ["])
def test_trust_names_what_is_wrong_with_the_config(user, text):
    user.configure(text)

    done = user.jevtui("trust")

    assert done.stderr.startswith(f"Error: {user.locations.config}:1: ")
    assert user.locations.config.read_text() == text


def test_a_link_to_nothing_is_not_taken_for_an_empty_config(user):
    user.locations.config.parent.mkdir(parents=True)
    user.locations.config.symlink_to(user.home / "moved.toml")

    with pytest.raises(JevtuiError, match=r"moved\.toml, which is not there"):
        load_settings(user.locations.config)


@pytest.mark.parametrize(
    ("text", "key", "value", "expected"),
    [
        ("screen = false", "screen.tools", "all", {"screen": {"enabled": False, "tools": "all"}}),
        ("screen.tools = 'all'", "screen", "false", {"screen": {"enabled": False, "tools": "all"}}),
        ("compaction.auto.tokens = 9", "compaction.auto", "false", {"compaction": {"auto": False}}),
        ("find = true", "find", "false", {"find": False}),
        ("", "model", "1.13", {"model": "1.13"}),
        ("cache = 'maybe'", "cache", "false", {"cache": False}),
    ],
)
def test_set_changes_only_what_it_names(user, text, key, value, expected):
    user.configure(text)

    set_value(user.locations.config, key, value)

    assert tomllib.loads(user.locations.config.read_text()) == expected


def switches(keys=()):
    """Every key that takes true or false, and the key that it stands for."""
    for name, field in fields_of(table_at(keys)).items():
        here = (*keys, name)
        if field.annotation is bool:
            yield here, here
        elif table_at(here):
            if spelled_out(here, True) == {"enabled": True}:
                yield here, (*here, "enabled")
            yield from switches(here)


@settings(max_examples=scaled(40), suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(list(switches())), st.booleans()), max_size=8))
def test_any_run_of_sets_leaves_each_value_as_it_was_last_set(user, changes):
    user.configure("# Mine.\nscreen = true\nwatchers.needsHuman = true\n[approvals]\n")

    for (keys, _), value in changes:
        set_value(user.locations.config, ".".join(keys), str(value).lower())

    for keys, value in {meant: value for (_, meant), value in changes}.items():
        found = load_settings(user.locations.config).model_dump(by_alias=True)
        for key in keys:
            found = found[key]
        assert found is value
    assert "# Mine." in user.locations.config.read_text()


def test_writers_at_the_same_time_lose_nothing(user):
    def add(number):
        rule = AllowRule(action="shell", resource=f"frob {number}")
        add_allow_rules(user.locations.config, "/p", [rule])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(16)))

    assert len(load_settings(user.locations.config).projects["/p"].approvals.permissions) == 16


def test_a_writer_that_dies_leaves_the_config_whole_and_unlocked(user):
    user.configure("cache = false\n")
    dying = (
        "import os, signal; from jevtui.cli import main\n"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)\n"
        "main(['config', 'set', 'model', 'lost'])"
    )

    assert user.run(sys.executable, "-c", dying).returncode == -signal.SIGKILL

    set_value(user.locations.config, "model", "kept")
    assert user.locations.config.read_text() == 'cache = false\nmodel = "kept"\n'
