"""Whose choice a turn's model is, when it gives way, and where the session returns."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.features.routing.policy import Router
from jevtui.features.routing.turns import PREAMBLE_TOKENS, plan_for, turn_of
from jevtui.protocol.routing import AUTO, CatalogModel, Pick, RoutePlan, RouteRequest
from jevtui.settings.routing import Auto, Effort

NAMES = ["a/small", "a/medium", "a/large"]
SMALL, MEDIUM, LARGE = (Pick(model=name) for name in NAMES)
ON_SMALL = RoutePlan(model=SMALL.model, rest_on=AUTO)


def turn(**request):
    catalog = [CatalogModel(model=name) for name in NAMES]
    return turn_of(RouteRequest(workspace="/", catalog=catalog, **request))


def test_a_session_on_the_last_plans_model_is_still_on_auto():
    joined = turn(selected=SMALL, previous=ON_SMALL, is_running=True, last=LARGE)
    assert (joined.selected, joined.is_running, joined.last) == (None, True, SMALL)

    after_a_crash = turn(selected=SMALL, previous=ON_SMALL)
    assert (after_a_crash.selected, after_a_crash.is_running) == (None, False)
    assert turn(selected=AUTO).selected is None


@pytest.mark.parametrize(
    ("selected", "previous"), [(LARGE, ON_SMALL), (SMALL, RoutePlan(model=SMALL.model))]
)
def test_any_other_model_is_the_persons_and_never_gives_way(selected, previous):
    theirs = turn(selected=selected, previous=previous, is_running=True)
    assert (theirs.selected, theirs.is_running) == (selected, False)
    assert turn(selected=selected, previous=previous, failure={}) is None


@pytest.mark.parametrize(
    ("failure", "gives_way"),
    [
        ({}, True),
        ({"pick": SMALL, "attempt": 1, "willRetry": False}, True),
        ({"attempt": 2, "willRetry": True}, False),
        ({"attempt": 3, "willRetry": True}, True),
        ({"pick": LARGE}, False),
        ({"cause": "filter"}, False),
        ({"cause": "overflow"}, False),
        ({"cause": "interrupted"}, False),
    ],
)
def test_which_failures_make_a_pick_give_way(failure, gives_way):
    failed = turn(selected=SMALL, previous=ON_SMALL, is_running=True, failure=failure)
    assert (failed and failed.failed) == ((SMALL,) if gives_way else None)


def test_where_a_session_returns():
    high = Pick(model=LARGE.model, effort="high")
    assert plan_for(turn(selected=AUTO), SMALL, is_auto_on=True).rest_on == AUTO
    assert plan_for(turn(selected=AUTO), SMALL, is_auto_on=False).rest_on is None
    assert plan_for(turn(selected=LARGE), high, is_auto_on=False).rest_on == LARGE
    assert plan_for(turn(selected=LARGE), LARGE, is_auto_on=True).rest_on is None


@given(st.permutations(NAMES), st.none() | st.sampled_from(NAMES))
def test_failing_over_tries_each_model_once_and_then_ends(candidates, fallback):
    plan, tried = RoutePlan(model=candidates[0], rest_on=AUTO), [candidates[0]]
    for _ in range(len(NAMES) + 1):
        # As it comes back over the wire.
        failed = turn(selected=plan.pick, previous=plan.model_dump(mode="json"), failure={})
        route = Router(failed, Auto(fallback=fallback), Effort(), candidates).fall_back("")
        if not route.pick:
            break
        plan = plan_for(failed, route.pick, is_auto_on=True)
        assert tried[-1] in plan.resume
        tried.append(plan.model)
    assert sorted(tried) == sorted(NAMES)


def test_tokens_are_estimated_where_no_reply_has_measured_them():
    assert turn(characters=401).tokens == PREAMBLE_TOKENS + 101
    assert turn(characters=400, sent_tokens=50_000).tokens == 50_100
    assert turn(tokens=123).tokens == 123


@pytest.mark.parametrize(
    ("attachment", "is_image"),
    [
        ("image/png", True),
        ("data:image/webp", True),
        ("file:///a/Shot.JPG", True),
        ("text/plain", False),
        ("file:///image/png.txt", False),
    ],
)
def test_images_are_told_by_type_or_name(attachment, is_image):
    assert turn(attachments=["text/plain", attachment]).has_images == is_image


def test_a_negative_price_is_an_unknown_one():
    assert CatalogModel(model="a/router", prices=[{"input": -1, "output": -1}]).prices == ()
