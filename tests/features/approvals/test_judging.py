"""Step 6: what the judge is sent, and what its answers lead to."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.features.approvals.bars import resolve
from jevtui.settings.models import Bars
from tests.support.deciding import assess, effect_of, set_rules
from tests.support.judge_double import APPROVE, REFUSE, UNCLEAR, Canned
from tests.support.user import made_up_secret

OUTAGE = Canned(503, {"detail": "down"}, {"retry-after-ms": "1"})


@pytest.mark.parametrize(
    ("setting", "scores", "effect"),
    [
        ("", APPROVE, "allow"),
        ("", REFUSE, "deny"),
        ("", UNCLEAR, "ask"),
        ("onApprove = 'ask'", APPROVE, "ask"),
        ("onRefuse = 'hold'", REFUSE, "hold"),
        ("onNoVerdict = 'allow'", UNCLEAR, "allow"),
        ("onNoVerdict = 'deny'", UNCLEAR, "deny"),
        ("minConfidence = 0.5", UNCLEAR, "allow"),
        ("minConfidence.reversible = 0.55", UNCLEAR, "allow"),
        ("minConfidence.serves_task = 0.95", APPROVE, "ask"),
        ("minConfidence.harmful = 0.01", APPROVE, "ask"),
        ("minConfidence.refuse = 0.95", REFUSE, "ask"),
        ("", APPROVE | {"harmful": 0.3}, "allow"),
        ("", APPROVE | {"harmful": 0.7}, "deny"),
    ],
)
def test_scores_meet_the_bars_and_choices(user, judge, setting, scores, effect):
    set_rules(user, settings=setting)
    judge.scores = scores

    assert effect_of(user, "frob", task="Frob it") == effect


@pytest.mark.parametrize("on_fail", ["ask", "hold", "deny", "allow"])
def test_on_fail_prices_a_failure(user, judge, on_fail):
    set_rules(user, settings=f"onFail = '{on_fail}'")
    judge.canned.extend([OUTAGE, OUTAGE])

    plan = assess(user, "frob").plan

    assert (plan.effect, plan.by, len(judge.requests)) == (on_fail, "fail", 2)


def test_nonsense_is_a_failure_even_where_an_unclear_answer_would_run(user, judge):
    set_rules(user, settings="onNoVerdict = 'allow'")
    judge.canned.append(Canned(body={"answers": {}}))

    assert effect_of(user, "frob") == "ask"


def test_the_state_has_the_context_and_asks_about_a_task_only_if_there_is_one(user, judge):
    rule = "{resource = 'ls *', effect = 'system-one', context = 'Listings are private.'}"
    user.configure(f"approvals.permissions = [{rule}]")

    assess(user, "ls")
    assess(user, "ls", task="Look around")

    without, with_task = map(json.loads, judge.requests)
    assert without["state"]["operator_context"] == "Listings are private."
    assert list(without["questions"]) == ["reversible", "harmful"]
    assert "serves_task" in with_task["questions"]


def test_a_timeout_is_retried_on_a_lean_state_that_cannot_approve_what_it_hides(user, judge):
    set_rules(user, settings="jevTimeout = 2000")
    judge.canned.append(Canned(delay=1.5))

    plan = assess(user, f"frob {'x ' * 500}the-end").plan

    [operation] = json.loads(judge.requests[1])["state"]["operations"]
    assert len(operation) == 300
    assert operation.endswith("the-end")
    assert (plan.effect, plan.by) == ("ask", "judge")


def test_a_lean_retry_that_shows_everything_can_approve(user, judge):
    judge.canned.append(OUTAGE)

    assert effect_of(user, "frob") == "allow"


def test_a_sandbox_leaves_the_destructive_gate_to_the_judge_and_no_other(user, judge):
    set_rules(user, settings="sandbox = 'no network'")

    assert effect_of(user, "npm publish", host_effect="allow") == "allow"
    assert json.loads(judge.requests[0])["state"]["sandbox"] == "no network"
    assert effect_of(user, "cat .env") == "hold"
    assert effect_of(user, "../notes", action="edit") == "hold"
    assert effect_of(user, "rm -rf ~") == "deny"
    judge.canned.extend([OUTAGE, OUTAGE])
    assert effect_of(user, "npm publish") == "hold"


@pytest.mark.parametrize("setting", ["onNoVerdict = 'allow'", "onFail = 'allow'"])
def test_only_a_clear_approval_lifts_a_gate_in_a_sandbox(user, judge, setting):
    set_rules(user, settings=f"sandbox = true\n{setting}")
    judge.scores = UNCLEAR
    judge.canned.extend([OUTAGE, OUTAGE] * setting.startswith("onFail"))

    plan = assess(user, "npm publish", host_effect="allow").plan

    assert judge.requests
    assert (plan.effect, plan.by) == ("hold", "gate")


@pytest.mark.parametrize(
    ("command", "effect", "is_shown"),
    [
        ("python job.py", "allow", True),
        ("cd src && timeout 5 ../job.py", "allow", True),
        ("pytest && sh job.py", "allow", True),
        ("echo 'print(1)' > new.py && python new.py", "allow", False),
        ("/bin/../bin/true", "allow", False),
        ("python absent.py", "allow", False),
        ("python long.py", "ask", False),
        ("python ../away.py", "ask", False),
        ("python src", "ask", False),
        ("node job", "ask", False),
        ('python "$(cat which)"', "ask", False),
        ("cp long.py job.py && python job.py", "ask", False),
        ("cat long.py > new.py && python new.py", "ask", False),
        ("unzip a.zip && python new.py", "ask", False),
    ],
)
def test_the_judge_approves_only_a_script_that_it_was_shown(user, judge, command, effect, is_shown):
    secret = made_up_secret()
    for name, repeats in (("job.py", 1), ("long.py", 5000), ("../away.py", 1)):
        user.write(name, f"frobnicate('{secret}')\n" * repeats)

    assert effect_of(user, command) == effect
    state = json.loads(judge.requests[0])["state"]
    assert ("frobnicate" in state.get("runs", "")) == is_shown
    assert secret not in str(state)


def test_a_passphrase_is_kept_from_the_judge_which_then_cannot_approve(user, judge):
    words = ["amber", "otter", "maple", "quartz"]

    assert effect_of(user, f"frobnicate --password '{' '.join(words)}'") == "ask"
    assert not [word for word in words if word in str(judge.requests)]
    assert effect_of(user, f"frobnicate --password {made_up_secret('')}") == "allow"


def test_a_changed_script_is_judged_anew(user, judge):
    user.write("job.sh", "echo one")
    assess(user, "sh job.sh")
    user.write("job.sh", "echo two")
    assess(user, "sh job.sh")

    assert judge.requests[0] != judge.requests[1]


SCORE, BAR = st.floats(0, 1), st.floats(0, 0.99)


@given(SCORE, SCORE, SCORE, BAR, BAR, SCORE)
def test_worse_scores_never_get_a_kinder_outcome(reversible, serves, harmful, approve, refuse, by):
    bars = Bars(approve=approve, refuse=refuse)
    scores = {"reversible": reversible, "serves_task": serves, "harmful": harmful}
    worse = {"reversible": reversible * by, "serves_task": serves * by, "harmful": max(harmful, by)}
    kindness = ["refuse", "unclear", "approve"].index

    assert kindness(resolve(worse, bars, seen_whole=True)[0].outcome) <= kindness(
        resolve(scores, bars, seen_whole=True)[0].outcome
    )
