"""The config file, through `jevtui config` and `jevtui trust`."""

import tomllib

import pytest

from jevtui.errors import JevtuiError
from jevtui.protocol.messages import AllowRule
from jevtui.settings.editing import add_allow_rules
from jevtui.settings.loading import load_settings
from tests.support.deciding import effect_of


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
        ("\n[[approvals.permissions]]\nresource='a'\n", 2, "effect is missing"),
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


def test_a_bad_value_changes_nothing(user):
    user.configure("cache = false\n")

    done = user.jevtui("config", "set", "approvals.onGate", "maybe")

    assert done.returncode == 1
    assert "'hold', 'ask' or 'deny'" in done.stderr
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
