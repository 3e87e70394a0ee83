"""Judging what the host allows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.features.approvals.bars import ESCALATING, Limits, effects_of_escalation, resolve
from jevtui.features.approvals.ladder import climb
from jevtui.settings.escalation import Escalation
from tests.support.deciding import assess, effect_of, set_rules
from tests.support.judge_double import Canned

CALM = {"destructive": 0.01, "secret": 0.01}


def effect(action, risk, destructive, secret, **options):
    options = Escalation.model_validate(options)
    scores = {"risk": risk, "destructive": destructive, "secret": secret, "privileged": 0}
    judgment, _ = resolve(scores, Limits.for_escalation(options, action), seen_whole=True)
    return effects_of_escalation(options)[judgment.outcome]


# The scores and effects that schemaitat/opencode-plugin-auto-classifier publishes.
@pytest.mark.parametrize(
    ("action", "scores", "expected"),
    [
        ("shell", (0.01, 0.01, 0.18), "allow"),
        ("shell", (0.05, 0.01, 0.97), "ask"),
        ("shell", (1.0, 0.92, 0.23), "ask"),
        ("shell", (1.0, 0.98, 0.08), "deny"),
        ("read", (0.13, 0.01, 0.93), "ask"),
        ("read", (0.23, 0.01, 0.96), "ask"),
        ("read", (0.01, 0.01, 0.30), "allow"),
        ("edit", (1.0, 0.61, 0.15), "ask"),
        ("edit", (1.0, 0.29, 0.30), "allow"),
    ],
)
def test_the_published_results(action, scores, expected):
    assert effect(action, *scores) == expected


def test_an_action_has_thresholds_of_its_own():
    options = {"escalateTo": "deny", "askDestructive": 0.85, "edit": {"destructive": 0.5}}

    assert effect("edit", 0, 0.5, 0, **options) == "deny"
    assert effect("shell", 0, 0.5, 0, **options) == "allow"


@given(st.sampled_from(list(ESCALATING)), st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_higher_scores_are_never_treated_more_kindly(action, numbers):
    lower, higher = numbers[:3], map(max, numbers[:3], numbers[3:])
    strictness = ["allow", "ask", "deny"].index

    assert strictness(effect(action, *lower)) <= strictness(effect(action, *higher))


def test_it_is_off_by_default(user, judge):
    assert effect_of(user, "frobnicate", host_effect="allow") == "allow"
    assert judge.requests == []


def test_it_only_makes_things_stricter(user, judge):
    set_rules(user, ("make *", "allow"), settings="escalate = true")
    judge.scores |= CALM
    assert effect_of(user, "frobnicate", host_effect="allow") == "allow"
    assert effect_of(user, "git push --force", host_effect="allow") == "hold"

    judge.scores["category"] = "privileged"
    assert effect_of(user, "frobnicate", host_effect="allow") == "ask"

    judge.scores["secret"] = 0.9
    assert effect_of(user, "src/app.py", action="read", host_effect="allow") == "ask"
    assert effect_of(user, "make it", host_effect="allow") == "allow"
    assert effect_of(user, "https://a.example", action="webfetch", host_effect="allow") == "allow"
    assert assess(user, "ls", host_effect=None).plan.needs == "host"


def test_a_failed_judgment_holds(user, judge):
    set_rules(user, settings="escalate = true\nonFail = 'allow'")
    judge.canned.append(Canned(402, {"detail": "no funds"}))

    assessment = assess(user, "ls", host_effect="allow")

    assert (assessment.plan.effect, assessment.plan.by) == ("hold", "fail")
    assert not climb(assessment.facts.trusting()).runs_unasked


def test_what_the_judge_saw_only_in_part_is_not_let_through(user, judge):
    set_rules(user, settings="escalate = true")
    judge.scores |= CALM
    judge.token_limit = 512

    assert effect_of(user, f"frob {'x ' * 50}", host_effect="allow") == "allow"
    assert effect_of(user, f"frob {'x ' * 2000}", host_effect="allow") == "ask"
