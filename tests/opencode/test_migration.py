"""Switching from the plugins that jevtui replaces."""

import json
import os
import tomllib
from contextlib import chdir

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jevtui.cli import main
from jevtui.jsonc import Document
from jevtui.opencode.migration.plugins import PLUGINS
from jevtui.settings.loading import load_settings
from jevtui.settings.schema import fields_of, table_at, type_at
from tests.support.deciding import effect_of
from tests.support.examples import scaled
from tests.support.user import made_up_secret

SYSTEM_ONE = "github:atvari-eu/opencode-system-one"
CLASSIFIER = "github:schemaitat/opencode-plugin-auto-classifier"
HOOKS = "@vheins/opencode-system-one"
COMPACTION = "opencode-fast-jev-compaction"
GATE = "/opt/jev-decision-gate/plugin/jev-decision-gate"
ROUTER = "https://router.example/v1/systemone"


def listing(user, *entries, key="plugins", path=None):
    path = path or user.locations.opencode_config / "opencode.json"
    return user.write(path, json.dumps({key: list(entries)}, indent=2))


def package(name, **options):
    return {"package": name, "options": options}


def run(user, *arguments, answers=None):
    with chdir(user.project):
        done = CliRunner().invoke(main, arguments, input=answers, catch_exceptions=False)
    return done.output


def imported(user, *options):
    """What was said, and the settings as they are written."""
    said = run(user, "config", "import", "--yes", *options)
    return said, written(user)


def written(user):
    def leaves(table, above=""):
        for key, value in table.items():
            if isinstance(value, dict):
                yield from leaves(value, f"{above}{key}.")
            else:
                yield above + key, value

    path = user.locations.config
    return dict(leaves(tomllib.loads(path.read_text()))) if path.exists() else {}


def under(table, **values):
    return {f"{table}.{key}": value for key, value in values.items()}


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        (SYSTEM_ONE, "opencode-system-one"),
        (f"{SYSTEM_ONE}#{'c0ffee' * 6}", "opencode-system-one"),
        ({"package": "/src/opencode-system-one"}, "opencode-system-one"),
        ({"package": "~/.config/opencode/jev-plugin"}, "opencode-system-one"),
        (CLASSIFIER, "auto-classifier"),
        (f"{CLASSIFIER}#v0.1.0", "auto-classifier"),
        ("git+ssh://git@github.com/a/opencode-plugin-auto-classifier.git#main", "auto-classifier"),
        (HOOKS, HOOKS),
        ([f"{HOOKS}@1.2.0"], HOOKS),
        (["../opencode-system-one", {"baseUrl": ROUTER}], HOOKS),
        ("./my%20fork", HOOKS),
        (COMPACTION, COMPACTION),
        (f"file:///src/{COMPACTION}/src/index.ts", COMPACTION),
        (GATE, "jev-decision-gate"),
        ("jev-decision-gateway", None),
        (f"-{COMPACTION}", None),
        ([3], None),
    ],
)
def test_a_plugin_is_known_by_any_spelling(user, entry, name):
    user.write(user.locations.opencode_config / "my fork/package.json", json.dumps({"name": HOOKS}))
    listing(user, entry)

    said, _ = imported(user)

    assert (f"Found {name} in ~/.config/opencode/opencode.json" if name else "None of") in said


def test_every_table_names_settings_that_exist():
    for plugin in PLUGINS:
        for key in [*plugin.options.values(), *plugin.implied, *plugin.defaults]:
            assert type_at(key.split(".")), key


def test_system_one_with_each_feature_on(user):
    models = ["budget/small/v2", {"providerID": "big", "id": "thinker"}]
    options = {
        "model": "jev-1.13",
        "screen": {"enabled": True, "annotation": "inline", "tools": "all"},
        "scrub": {"enabled": True},
        "tools": True,
        "commands": False,
        "cache": True,
        "auto": {
            "candidates": models,
            "minConfidence": 0.55,
            "fallback": models[0],
            "aliases": ["Jev \U0001f9ed"],
            "sources": {"favorites": True, "opencode": {"plan": "go", "popular": True}},
        },
        "effort": {"auto": True},
        "doneCheck": {"auto": True},
        "find": {"enabled": True},
        "approvals": True,
        "compaction": {"enabled": True, "mode": "clean", "auto": True},
    }
    listing(user, package(SYSTEM_ONE, **options))

    said, _ = imported(user)

    now = load_settings(user.locations.config)
    assert (now.provider, now.model) == ("opencode", "jev-1.13")
    assert (now.screen.tools, now.screen.annotation, now.commands.enabled) == (
        "all",
        "inline",
        False,
    )
    assert (now.auto.enable, now.auto.candidates) == (True, ["budget/small/v2", "big/thinker"])
    assert (now.auto.sources.opencode.enabled, now.auto.aliases) == (True, ["Jev \U0001f9ed"])
    assert (now.effort.auto, now.done_check.auto, now.find.enabled) == (True, True, True)
    assert (now.compaction.mode, now.compaction.auto.share) == ("clean", 0.5)
    assert "left out" not in said
    assert 'approvals.onNoVerdict is "ask"; its default was "allow"' in said
    assert 'compaction.summary is "transcript"; its default was "report"' in said


def test_system_one_with_a_policy_in_a_commented_file(user):
    text = """\ufeff{
      "permissions": [{"action": "shell", "resource": "*", "effect": "ask"},], // the host's half
      "plugins": [{"package": "github:atvari-eu/opencode-system-one", "options": {
        "provider": "opencode-go",
        "approvals": { /* ours */
          "onGate": "deny", "onApprove": "allow", "onRefuse": "ask", "onNoVerdict": "allow",
          "minConfidence": {"approve": 0.65, "refuse": 0.75},
          "permissions": [
            {"action": "shell", "resource": "frob *", "effect": "allow"},
            {"action": "shell", "resource": "frob --hard *", "effect": "deny", "hint": "No."},
            {"action": "edit", "resource": "*", "effect": "system-one", "context": "Routine."},
          ],
        },
      },},],
    }""".replace("\n", "\r\n")
    user.write(user.locations.opencode_config / "opencode.jsonc", text)

    said, values = imported(user)

    assert values.items() >= under("approvals", onGate="deny", onRefuse="ask").items()
    assert values["approvals.minConfidence.approve"] == 0.65
    assert values["approvals.permissions"][2]["context"] == "Routine."
    assert "onNoVerdict is" not in said
    user.configure(user.locations.config.read_text().replace('provider = "opencode-go"', ""))
    assert [effect_of(user, c) for c in ("frob it", "frob --hard it")] == ["allow", "deny"]


def test_system_one_on_a_provider_of_ones_own(user):
    listing(user, package(SYSTEM_ONE, provider="inhouse", model="inhouse/judge-2"))

    assert imported(user)[1] == {"provider": "inhouse", "model": "inhouse/judge-2"}


def test_system_ones_older_options_and_limits(user):
    rules = [{"resource": "a", "effect": "ask", "context": "x" * 500}, {"resource": "b"}]
    approvals = {"mode": "deny", "minConfidence": {"deny": 1}, "jevTimeout": 5, "colour": 1}
    listing(user, package(SYSTEM_ONE, approvals=approvals | {"permissions": rules}, screen="yes"))

    said, values = imported(user)

    assert values.items() >= under("approvals", onApprove="ask", jevTimeout=2000).items()
    assert values["approvals.minConfidence.refuse"] == 0.99
    assert [len(rule["context"]) for rule in values["approvals.permissions"]] == [400]
    for remark in ("colour has no counterpart", "[1]: effect is missing", "screen: should be"):
        assert remark in said


def test_auto_classifier_as_allow_or_deny(user):
    bars = {"escalateTo": "deny", "askRisk": 1.01, "askDestructive": 0.9, "privilegedAsk": True}
    rest = {"escalate": {"edit": {"destructive": 0.45}}, "failMode": "open", "debug": False}
    listing(user, package(CLASSIFIER, model="jev-1.13", **bars, **rest))

    said, values = imported(user)

    escalate = under("approvals.escalate", enabled=True, **bars, **{"edit.destructive": 0.45})
    assert values == {"provider": "zen", "model": "jev-1.13"} | escalate
    for remark in ("failMode has no", "debug has no", "fallbackModel is unset", "was 10000"):
        assert remark in said


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({"fallback": True}, "opencode-go/deepseek-v4.1-flash"),
        ({"fallbackModel": "a/b"}, "a/b"),
        ({"fallbackModel": "a/b", "fallback": False}, None),
    ],
)
def test_auto_classifiers_fallback(user, options, model):
    listing(user, package(CLASSIFIER, **options))

    assert imported(user)[1].get("fallbackModel") == model


def test_guardrail_hooks_from_a_tuple_and_variables(user):
    os.environ.update(JEV_BLOCK_THRESHOLD="0.5", JEV_ROUTE_THRESHOLD=" 0.6", JEV_MODEL="r/jev")
    options = {"baseUrl": ROUTER, "blockThreshold": 0.9, "severityThreshold": 7}
    listing(user, [HOOKS, options], key="plugin")

    said, values = imported(user)

    assert (values["provider"], values["model"]) == (ROUTER, "r/jev")
    assert values["approvals.escalate.denyDestructive"] == 0.9
    assert values.items() >= under("watchers.needsHuman", enabled=True, threshold=0.6).items()
    assert "watchers.errorSeverity.threshold" not in values
    assert "severityThreshold: should be less than or equal to 1" in said


def test_escalating_with_no_judge_is_warned_of(user):
    listing(user, HOOKS)
    assert "names no judge" in imported(user)[0]
    assert effect_of(user, "src/app.py", action="read", host_effect="allow") == "hold"

    os.environ["JEV_BASE_URL"] = ROUTER
    assert "names no judge" not in imported(user)[0]


def test_guardrail_hooks_from_source(user):
    os.environ["JEV_BASE_URL"] = ROUTER
    user.write(".opencode/plugins/jev.ts")

    said, values = imported(user, "--project", ".")

    assert (values["provider"], values["model"]) == (ROUTER, "oc/jev-1.13-free")
    assert (
        load_settings(user.locations.config)
        .for_project(str(user.project))
        .approvals.escalate.enabled
    )
    assert "move ~/project/.opencode/plugins/jev.ts" in said


@pytest.mark.parametrize("offline", ["", "1"])
def test_fast_compaction(user, offline):
    os.environ.update(FAST_JEV_PRESERVE_RECENT="9", FAST_JEV_GOAL="42", FAST_JEV_OFFLINE=offline)
    os.environ["LEAST"] = "0.3"
    options = {"keepThreshold": 0.4, "minReductionRatio": "{env:LEAST}"}
    listing(user, [COMPACTION, options], key="plugin")

    _, values = imported(user)

    tuned = under("compaction", keepThreshold=0.4, minReduction=0.3, preserveRecentMessages=9)
    on = {} if offline else {"provider": "typesafe", "compaction.enabled": True}
    assert values == tuned | on | {"compaction.goal": "42"}


@pytest.mark.parametrize("number", [float("nan"), float("inf"), "0.4", "n/a"])
def test_what_is_no_number_is_named_and_never_guessed(user, number):
    listing(user, [COMPACTION, {"keepThreshold": number}])

    said, values = imported(user)

    assert "compaction.keepThreshold" not in values
    assert "left out keepThreshold: should be" in said


def test_a_whole_number_may_have_a_point(user):
    listing(user, [COMPACTION, {"maxStateTokens": 20000.0, "contextTokens": 1e5}])

    wanted = under("compaction", maxStateTokens=20_000, contextTokens=100_000)
    assert imported(user)[1].items() >= wanted.items()


def test_decision_gate(user):
    listing(user, package(GATE, unattended=True, timeoutMs=9000, pythonBin="python3"))

    said, values = imported(user)

    approvals = under("approvals", onNoVerdict="deny", onFail="deny", jevTimeout=9000)
    assert values == {"provider": "typesafe"} | approvals
    assert "pythonBin has no counterpart" in said
    assert "minConfidence.approve is 0.7; its default was 0" in said


def test_several_plugins_share_one_judge_and_lose_no_guard(user):
    off = package(SYSTEM_ONE, approvals=False, compaction=False)
    listing(
        user, off, package(CLASSIFIER, model="jev-1.13"), [HOOKS, {"baseUrl": ROUTER}], COMPACTION
    )

    said, values = imported(user)

    now = load_settings(user.locations.config)
    assert (values["provider"], values["model"]) == (ROUTER, "oc/jev-1.13-free")
    assert (now.approvals.enabled, now.compaction.enabled) == (True, True)
    assert now.approvals.escalate.ask_risk == 0.7
    assert "a model of another deployment" in said


@pytest.mark.parametrize(
    "own_rule",
    [
        "approvals.permissions = [{resource = 'frob', effect = 'deny'}]\n",
        "[[approvals.permissions]]\nresource = 'frob'\neffect = 'deny'\n",
    ],
)
def test_what_the_person_has_set_stands_and_a_second_import_changes_nothing(user, own_rule):
    user.configure(f"# Mine.\nprovider = 'zen'\nscreen = false\n{own_rule}")
    approvals = {"permissions": [{"resource": "frob", "effect": "allow", "hint": {"allow": "Hm"}}]}
    screen = {"enabled": True, "tools": "all"}
    listing(user, package(SYSTEM_ONE, model="m", screen=screen, approvals=approvals))

    said, values = imported(user)
    text = user.locations.config.read_text()

    assert (values["provider"], values.get("model")) == ("zen", None)
    assert (values["screen.enabled"], values["screen.tools"]) == (False, "all")
    assert [rule["effect"] for rule in values["approvals.permissions"]] == ["allow", "deny"]
    assert 'your provider = "zen", not "opencode"' in said
    assert "nothing to add" in imported(user)[0]
    assert user.locations.config.read_text() == text
    assert text.startswith("# Mine.")


def test_a_plugins_defaults_do_not_retune_a_feature_that_is_already_on(user):
    user.configure("approvals.escalate = true\n")
    listing(user, HOOKS)

    assert [key for key in imported(user)[1] if "escalate" in key] == ["approvals.escalate"]


def test_no_key_is_copied_or_shown(user):
    os.environ["MY_API_KEY"] = "shapeless"
    token = made_up_secret()
    rules = [{"resource": f"login {token}", "effect": "allow"}]
    listing(
        user,
        package(CLASSIFIER, apiKey="shapeless", endpoint=f"{ROUTER}?k=shapeless", model="m"),
        package(GATE, typesafeKey="shapeless", timeoutMs="shapeless", enabled=False),
        [HOOKS, {"baseUrl": "https://shapeless@router.example/"}],
        [COMPACTION, {"goal": "{env:MY_API_KEY}"}],
        package(SYSTEM_ONE, approvals={"permissions": rules}),
    )

    said, _ = imported(user, "--switch-off")

    for secret in ("shapeless", token):
        assert secret not in said + user.locations.config.read_text()
    assert "apiKey: a key is never copied. Put it in OPENCODE_API_KEY." in said


def test_nothing_is_written_before_the_person_agrees(user):
    text = listing(user, COMPACTION).read_text()

    said = run(user, "config", "import", answers="n\n")

    assert "compaction.enabled = true" in said
    assert not user.locations.config.exists()
    assert (user.locations.opencode_config / "opencode.json").read_text() == text


def test_install_imports_and_offers_to_switch_the_old_plugin_off(user):
    text = f'{{"plugin": [\n  "other", // stays\n  ["{COMPACTION}", {{"goal": "g"}}],\n]}}'
    path = user.write(user.locations.opencode_config / "opencode.jsonc", text)

    assert "is still on" in run(user, "install", "--yes")
    assert written(user)["compaction.goal"] == "g"
    run(user, "install", answers="y\n")

    assert Document.read(path).value["plugin"] == ["other"]
    assert "// stays" in path.read_text()
    assert [COMPACTION in f.read_text() for f in user.locations.state.glob("*.bak")] == [True]


def test_a_projects_config_counts_only_when_asked_for_and_only_there(user):
    options = {"provider": ROUTER, "approvals": {"onGate": "ask"}, "trusted": True}
    path = listing(user, package(SYSTEM_ONE, **options), path=".opencode/opencode.json")

    run(user, "install", "--yes", "--switch-off")
    run(user, "config", "import", answers="\n")
    assert not user.locations.config.exists()
    assert SYSTEM_ONE in path.read_text()

    said, values = imported(user, "--project", str(user.project))
    assert values == under(f"projects.{user.project}.approvals", enabled=True, onGate="ask")
    assert "only be set for all projects" in said


def test_a_broken_project_config_does_not_stop_the_install(user):
    user.write("opencode.json", '{"plugin": [')

    assert "opencode.json:1: this is not valid JSON" in run(user, "install", "--yes")
    assert user.locations.has_plugin


def test_the_agent_cannot_import(user):
    listing(user, COMPACTION)
    user.environment["OPENCODE_SESSION_ID"] = "ses_1"

    assert "started by the agent" in user.jevtui("config", "import", "--yes").stderr
    assert not user.locations.config.exists()


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9999) | st.floats(-1, 2) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def value_for(keys):
    if not (table := table_at(keys)):
        return ANYTHING
    members = {name: value_for([*keys, name]) for name in fields_of(table)}
    return ANYTHING | st.fixed_dictionaries({}, optional=members)


ENTRIES = st.one_of(
    st.tuples(
        st.just(plugin.name),
        st.fixed_dictionaries(
            {}, optional={name: value_for(key.split(".")) for name, key in plugin.options.items()}
        ),
    )
    for plugin in PLUGINS
)


@settings(max_examples=scaled(50), suppress_health_check=list(HealthCheck))
@given(st.lists(ENTRIES, min_size=1, max_size=3))
def test_any_options_give_a_valid_config_that_a_second_import_leaves_alone(user, entries):
    user.configure("")
    listing(user, *entries)

    said, values = imported(user)

    assert "Error" not in said
    load_settings(user.locations.config)
    assert imported(user)[1] == values
