"""`jevtui install`, `uninstall` and `doctor`."""

import json
from pathlib import Path

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.jsonc import Document
from jevtui.opencode.config import unreviewed_actions, with_rules_first, without_rules
from jevtui.opencode.install import REVIEW_RULES, plan_install, uninstall
from tests.support.judge_double import Canned
from tests.support.sandbox import require_bubblewrap
from tests.support.user import made_up_secret

OWN_RULE = {"action": "shell", "resource": "git push *", "effect": "deny"}
BOTH_VERSIONS = dict.fromkeys(["bash *", "shell *", "edit *", "external_directory *"], "ask")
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
    ("text", "key", "rules"),
    [
        (COMMENTED, "permissions", [*REVIEW_RULES, OWN_RULE]),
        ("\ufeff" + COMMENTED.replace("\n", "\r\n"), "permissions", [*REVIEW_RULES, OWN_RULE]),
        ('{"a":1}', "permission", BOTH_VERSIONS),
        ('// Mine\r{"a":1}\r', "permission", BOTH_VERSIONS),
        (
            '{\n\t"permission": {"*": "deny", "bash": {"ls": "allow"}}\n}\n',
            "permission",
            BOTH_VERSIONS | {"*": "deny", "bash": {"ls": "allow"}},
        ),
    ],
)
def test_install_puts_its_rules_first_and_uninstall_undoes_exactly_that(user, text, key, rules):
    path = user.write(config_of(user, "opencode.jsonc"))
    path.write_bytes(text.encode())

    for _ in range(2):
        user.jevtui("install", "--yes", check=True)

    config = json5.loads(path.read_text("utf-8-sig"))
    assert json.dumps(config[key]) == json.dumps(rules)
    assert config.keys() & {"permission", "permissions"} == {key}
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [text.encode()]
    user.jevtui("uninstall", check=True)
    assert path.read_bytes() == text.encode()
    assert not list(user.locations.plugin.parent.iterdir())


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


def test_uninstall_finds_its_rules_in_a_config_that_was_renamed(user):
    path = user.write(config_of(user), '{"model": "m"}')
    plan_install(user.locations, review=True).apply()
    renamed = path.rename(config_of(user, "opencode.jsonc"))

    uninstall(user.locations)

    assert renamed.read_text() == '{"model": "m"}'


@pytest.mark.parametrize(
    ("config", "unreviewed"),
    [
        ({}, []),
        ({"permission": "deny"}, []),
        ({"permission": {"bash": {"ls *": "allow"}}}, []),
        ({"permission": {"bash": {"*": "allow", "rm *": "ask"}}}, ["shell"]),
        ({"permission": {"*": "allow", "bash": "ask"}}, ["edit", "external_directory"]),
        ({"permissions": [{"action": "edit", "resource": "*", "effect": "allow"}]}, ["edit"]),
    ],
)
def test_review_rules_that_the_users_own_override_do_not_count(user, config, unreviewed):
    user.write(config_of(user), json.dumps(config))

    plan_install(user.locations, review=True).apply()

    assert unreviewed_actions(user.locations.opencode_config) == unreviewed


def test_a_config_that_install_made_is_removed_again(user):
    user.jevtui("install", "--yes", check=True)
    assert json.loads(config_of(user).read_text()) == {"permission": BOTH_VERSIONS}
    # As OpenCode 1 does when it starts.
    schema = '{\n  "$schema": "https://opencode.ai/config.json",'
    config_of(user).write_text(config_of(user).read_text().replace("{", schema, 1))

    user.jevtui("uninstall", check=True)

    assert not config_of(user).exists()


def test_install_shows_the_change_and_does_nothing_if_declined(user):
    keys = {"a": made_up_secret("sk-"), "apiKey": "shapeless", "url": "https://h/?k=shapeless"}
    text = json.dumps(keys | {"proxy": "https://shapeless@h/"})
    user.write(config_of(user), text)

    done = user.jevtui("install", input="n\n")

    assert "external_directory" in done.stdout
    assert made_up_secret("sk-") not in done.stdout
    assert "shapeless" not in done.stdout
    assert config_of(user).read_text() == text
    assert not user.locations.plugin.exists()


@pytest.mark.parametrize("text", ["", "\ufeff", "// Nothing yet.\r\n"])
def test_a_blank_config_is_blank_again_after_uninstall(user, text):
    path = user.write(config_of(user))
    path.write_bytes(text.encode())

    plan_install(user.locations, review=True).apply()
    assert Document.read(path).value == {"permission": BOTH_VERSIONS}
    uninstall(user.locations)

    assert path.read_bytes() == text.encode()


def test_no_review_leaves_the_config_alone(user):
    user.jevtui("install", "--no-review", check=True)

    assert user.locations.has_plugin
    assert not config_of(user).exists()


@pytest.mark.parametrize("added_since", [{}, {"model": "m"}])
def test_no_review_takes_back_a_config_that_install_made_unless_it_has_grown(user, added_since):
    path = config_of(user)
    plan_install(user.locations, review=True).apply()
    path.write_text(json.dumps(json.loads(path.read_text()) | added_since))

    plan_install(user.locations, review=False).apply()

    assert (json.loads(path.read_text()) if path.exists() else None) == (added_since or None)


def test_one_word_for_every_permission_is_left_alone_and_named(user):
    user.write(config_of(user), '{"permission": "allow"}')

    done = user.jevtui("install", "--yes", check=True)

    assert "gets no review rules" in done.stdout
    assert config_of(user).read_text() == '{"permission": "allow"}'


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (b'{\n"a": 1\n"b": 2}', 0o644, "opencode.json:3: this is not valid JSON"),
        (b"```json\n{}\n```", 0o644, "opencode.json:1: "),
        (b'{\n"a": [1,\n', 0o644, "opencode.json:3: "),
        ("{}".encode("utf-16"), 0o644, "Save it as UTF-8"),
        (b'{"permission": {}, "permission": {}}', 0o644, "twice"),
        (b"{\n'a': 1}", 0o644, "opencode.json:2: this is not valid JSON: Expecting property"),
        (b'{"permission": []}', 0o644, "should be an object"),
        (b"{}", 0o444, "read-only"),
    ],
)
def test_a_config_that_cannot_be_changed_is_named_and_nothing_is_left(user, content, mode, cause):
    path = user.write(config_of(user))
    path.write_bytes(content)
    path.chmod(mode)

    done = user.jevtui("install", "--yes")

    assert cause in done.stderr
    assert [file for file in path.parent.rglob("*") if file.is_file()] == [path]
    assert path.read_bytes() == content


def test_a_linked_config_in_a_folder_with_spaces_stays_a_link(user):
    real = user.write("../my dotfiles/open code.json", "{}")
    folder = user.home / "open code"
    folder.mkdir()
    (folder / "opencode.json").symlink_to(real)
    user.environment["OPENCODE_CONFIG_DIR"] = str(folder)

    user.jevtui("install", "--yes", check=True)

    assert json.loads(real.read_text()) == {"permission": BOTH_VERSIONS}
    assert (folder / "opencode.json").is_symlink()


GAP = st.sampled_from(["", " ", "\n  ", "\r\n", "/* ] */", " // },\n"])
VALUE = st.sampled_from(["-1", '"permissions"', "[1, {}]", '{"permissions": []}'])
FORM = st.sampled_from([("permissions", "[]", json.dumps(OWN_RULE)), ("permission", "{}", '"*":1')])


@given(
    st.lists(GAP, min_size=8, max_size=8), VALUE, FORM, st.sampled_from([None, 0, 1]), st.booleans()
)
def test_adding_and_removing_rules_keeps_every_byte(gaps, value, form, own_rules, trailing_comma):
    key, (opening, closing), own_rule = form
    members = [f'"a"{gaps[0]}:{value}']
    if own_rules is not None:
        members += [f'"{key}":{gaps[1]}{opening}{gaps[2]}{own_rule * own_rules}{gaps[3]}{closing}']
    text = f"{gaps[4]}{{{gaps[5]}{f',{gaps[6]}'.join(members)}{',' * trailing_comma}{gaps[7]}}}"

    added = with_rules_first(Document(Path("opencode.json"), text), key, REVIEW_RULES)
    removed = without_rules(added, key, REVIEW_RULES)

    first = REVIEW_RULES if key == "permissions" else [rule["action"] for rule in REVIEW_RULES]
    assert list(added.value[key])[:3] == first
    assert len(added.value[key]) == 3 + (own_rules or 0)
    assert (removed.without_empty(key) if own_rules is None else removed).text == text


TEXT = st.text(st.sampled_from('\\xu01"/*,]\n\u2028\U0001f9ed'), max_size=6)


@given(st.dictionaries(TEXT, TEXT | st.floats(allow_nan=False) | st.lists(TEXT)), st.booleans())
def test_any_json_is_read_as_it_was_meant(value, escaped):
    text = f"/* {{ */ {json.dumps(value, ensure_ascii=escaped)} // }}"

    assert Document(Path("opencode.json"), text).value == value


@pytest.fixture
def healthy(user):
    stand_in = user.write("../bin/opencode", "#!/bin/sh\necho opencode v2.2.5\n")
    stand_in.chmod(0o755)
    user.environment["PATH"] = f"{stand_in.parent}:/usr/bin:/bin"
    user.jevtui("install", "--yes", check=True)
    return user


def test_doctor_passes_every_link_of_a_healthy_setup(healthy, judge):
    require_bubblewrap(healthy)

    done = healthy.jevtui("doctor")

    links = [line.split()[:2] for line in done.stdout.splitlines()]
    names = ("OpenCode", "plugin", "engine", "config", "sandbox", "judge", "input")
    assert links == [["✓", name] for name in names]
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


def test_install_names_each_file_of_opencodes_before_it_asks(user):
    shown = user.jevtui("install", input="n\n").stdout.partition("Install?")[0]

    assert "~/.config/opencode/tui.jsonc" in shown
    assert "~/.config/opencode/opencode.json" in shown
