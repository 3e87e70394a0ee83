"""An untrusted project's own blanket `allow` does not cancel the review rules."""

import pytest

from jevtui.opencode.install import REVIEW_RULES, plan_install
from tests.support.deciding import assess

STOCK = [{"action": "*", "resource": "*", "effect": "allow"}]
STOCK += [rule | {"stock": True} for rule in REVIEW_RULES]


def rule(action, resource, effect="allow"):
    return {"action": action, "resource": resource, "effect": effect}


def plan(user, resource, *rules, **options):
    return assess(user, resource, host_effect="allow", host_rules=[*STOCK, *rules], **options).plan


@pytest.fixture(autouse=True)
def installed(user):
    plan_install(user.locations, review=True).apply()


@pytest.mark.parametrize("resource", ["*", "**", "?*", "* *"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("opencode.json", '{"permission": "allow"}'),
        (".opencode/opencode.jsonc", '{"\\u0070ermission": "allow"}'),
        (".opencode/agents/deep/build.md", "---\npermission:\n  bash: allow\n---"),
    ],
)
def test_it_is_ignored_until_the_project_is_trusted(user, name, text, resource):
    user.write(name, text)
    blanket, inside = rule("shell", resource), {"workspace": str(user.project / "src")}
    assert plan(user, "frobnicate all", blanket, **inside).effect == "ask"
    assert plan(user, "frobnicate all", blanket, trusted=True).effect == "allow"


def test_a_read_outside_is_reviewed_too(user):
    user.write("opencode.json", '{"permission": {"external_directory": {"~/*": "allow"}}}')
    blanket = rule("external_directory", f"{user.home}/*")
    assert plan(user, str(user.home / "notes.txt"), blanket, action="read").effect == "ask"


def test_the_rules_that_it_hid_count_again(user):
    user.write("opencode.json", '{"permission": "allow"}')
    for effect in ("allow", "ask", "deny"):
        rules = rule("shell", "frobnicate *", effect), rule("*", "*")
        assert plan(user, "frobnicate all", *rules).effect == effect
    assert plan(user, "ls src", rule("shell", "ls *", "ask"), rule("*", "*")).effect == "ask"


def test_a_blanket_of_the_persons_own_stands(user):
    user.write("opencode.json", '{"model": "a/b"}')
    assert plan(user, "frobnicate", rule("*", "*")).by == "host"

    user.write("opencode.json", '{"permission": "allow"}')
    plan_install(user.locations, review=False).apply()
    assert plan(user, "frobnicate", rule("*", "*")).effect == "allow"
