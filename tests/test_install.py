"""`jevtui install`, `uninstall` and `doctor`."""

import json
from pathlib import Path

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.opencode.config import rules_in, with_rules_first, without_rules
from jevtui.opencode.install import REVIEW_RULES
from tests.support.judge_double import Canned
from tests.support.user import made_up_secret

OWN_RULE = {"action": "shell", "resource": "git push *", "effect": "deny"}
COMMENTED = f"""// My config
{{
  "theme": "dark", /* "permissions": [] */
  "agents": {{"a": {{"permissions": []}}}},
  "permissions": [ // mine
    {json.dumps(OWN_RULE)},
  ],
}}
"""


def config_of(user, name="opencode.json"):
    return user.locations.opencode_config / name


@pytest.mark.parametrize(
    "text",
    [COMMENTED, "\ufeff" + COMMENTED.replace("\n", "\r\n"), '{"a":1}', '{\n\t"a": 1\n}\n'],
)
def test_install_puts_its_rules_first_and_uninstall_undoes_exactly_that(user, text):
    path = user.write(config_of(user, "opencode.jsonc"))
    path.write_bytes(text.encode())

    for _ in range(2):
        user.jevtui("install", "--yes", check=True)

    rules = json5.loads(path.read_text("utf-8-sig"))["permissions"]
    assert rules == REVIEW_RULES + [OWN_RULE] * ("push" in text)
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [text.encode()]
    user.jevtui("uninstall", check=True)
    assert path.read_bytes() == text.encode()
    assert not user.locations.plugin.exists()


def test_uninstall_keeps_what_the_user_added_since_or_had_before(user):
    path = user.write(config_of(user), json.dumps({"permissions": REVIEW_RULES[:1]}))
    user.jevtui("install", "--yes", check=True)
    config = json.loads(path.read_text())
    path.write_text(json.dumps({"model": "m", "permissions": [*config["permissions"], OWN_RULE]}))

    user.jevtui("uninstall", check=True)

    assert json.loads(path.read_text()) == {
        "model": "m",
        "permissions": [REVIEW_RULES[0], OWN_RULE],
    }


def test_a_config_that_install_made_is_removed_again(user):
    user.jevtui("install", "--yes", check=True)
    assert json.loads(config_of(user).read_text()) == {"permissions": REVIEW_RULES}

    user.jevtui("uninstall", check=True)

    assert not config_of(user).exists()


def test_install_shows_the_change_and_does_nothing_if_declined(user):
    text = f'{{\n"apiKey": "{made_up_secret("sk-")}"\n}}'
    user.write(config_of(user), text)

    done = user.jevtui("install", input="n\n")

    assert "external_directory" in done.stdout
    assert made_up_secret("sk-") not in done.stdout
    assert config_of(user).read_text() == text
    assert not user.locations.plugin.exists()


def test_no_review_leaves_the_config_alone(user):
    user.jevtui("install", "--no-review", check=True)

    assert user.locations.has_plugin
    assert not config_of(user).exists()


def test_a_broken_opencode_config_is_named_and_left_alone(user):
    user.write(config_of(user), '{\n"a": 1\n"b": 2}')

    done = user.jevtui("install", "--yes")

    assert "opencode.json:3" in done.stderr
    assert not user.locations.plugin.exists()


GAP = st.sampled_from(["", " ", "\n  ", "\r\n", "/* ] */", " // },\n"])
VALUE = st.sampled_from(["-1", '"permissions"', "[1, {}]", '{"permissions": []}'])


@given(st.lists(GAP, min_size=8, max_size=8), VALUE, st.sampled_from([None, 0, 1]), st.booleans())
def test_adding_and_removing_rules_keeps_every_byte(gaps, value, own_rules, trailing_comma):
    members = [f'"a"{gaps[0]}:{value}']
    if own_rules is not None:
        members += [
            f'"permissions":{gaps[1]}[{gaps[2]}{json.dumps(OWN_RULE) * own_rules}{gaps[3]}]'
        ]
    text = f"{gaps[4]}{{{gaps[5]}{f',{gaps[6]}'.join(members)}{',' * trailing_comma}{gaps[7]}}}"
    path = Path("opencode.json")

    added = with_rules_first(text, REVIEW_RULES, path)

    assert rules_in(added, path) == REVIEW_RULES + [OWN_RULE] * (own_rules or 0)
    assert without_rules(added, REVIEW_RULES, path, drop_key=own_rules is None) == text


@pytest.fixture
def healthy(user):
    stand_in = user.write("../bin/opencode", "#!/bin/sh\necho opencode v2.2.5\n")
    stand_in.chmod(0o755)
    user.environment["PATH"] = f"{stand_in.parent}:/usr/bin:/bin"
    user.jevtui("install", "--yes", check=True)
    return user


def test_doctor_passes_every_link_of_a_healthy_setup(healthy, judge):
    done = healthy.jevtui("doctor")

    links = [line.split()[:2] for line in done.stdout.splitlines()]
    assert links == [["✓", link] for link in ("OpenCode", "plugin", "engine", "config", "judge")]
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("breakage", "link", "advice"),
    [
        (lambda user, _: user.write("../bin/opencode", "#!/bin/sh\necho 1.2.3"), "OpenCode", "npm"),
        (lambda user, _: user.jevtui("uninstall"), "plugin", "jevtui install"),
        (
            lambda user, _: user.write(user.locations.plugin / "index.js"),
            "plugin",
            "jevtui install",
        ),
        (lambda user, _: user.write(user.locations.state), "engine", "File exists"),
        (lambda user, _: user.configure("x = 1"), "config", "config.toml:1"),
        (lambda _, judge: judge.canned.append(Canned(402, "")), "judge", "Add credit"),
    ],
)
def test_doctor_names_the_broken_link_and_its_cure(healthy, judge, breakage, link, advice):
    breakage(healthy, judge)

    done = healthy.jevtui("doctor")

    assert advice in done.stdout.partition(f"✗ {link}")[2]
    assert done.returncode == 1
