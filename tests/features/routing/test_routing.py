"""What the engine answers about a turn, and what it records."""

import json
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.features.feature import Services
from jevtui.features.routing import question
from jevtui.features.routing.feature import Routing
from jevtui.features.routing.policy import MAX_MODELS, Router
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.protocol.routing import CatalogModel, Pick, Price, Turn
from jevtui.settings.loading import LiveSettings
from jevtui.settings.routing import Auto, Effort
from tests.support.judge_double import Canned
from tests.support.storage import store
from tests.support.user import made_up_secret


def model(name, dollars=None, **more):
    prices = [Price(input=dollars, output=5 * dollars, cache_read=dollars / 10)] if dollars else []
    return CatalogModel(**{"model": name, "prices": prices, "efforts": ("high", "low")} | more)


CATALOG = (
    model("a/large", 5),
    model("a/medium", 3),
    model("a/small", 1, window=100_000, reads_images=False),
    model("a/retired", 1, is_current=False),
    model("a/talker", 1, calls_tools=False),
    model("b/unpriced"),
)
ON = '[auto]\nenable = true\ncandidates = ["a/large", "a/medium", "a/small"]\n'
EFFORT = "[effort]\nauto = true\n"
LARGE = {"model": "a/large"}


class Host:
    def __init__(self, user, judge):
        self.user, self.judge, self.records = user, judge, []
        settings = LiveSettings(user.locations.config)
        self.judges = Judges(user.locations, settings, ReplyCache())
        services = Services(user.locations, settings, self.judges, self.records.append, Mock())
        self._methods = Routing(services).methods

    async def call(self, name, **params):
        kind, handler = self._methods[name]
        return await handler(None, kind(workspace=str(self.user.project), **params))

    async def route(self, answer=None, **turn):
        self.judge.answer_with = lambda *_: answer
        defaults = {"catalog": CATALOG, "prompt": f"Task {len(self.records)}", "tokens": 9000}
        pick = await self.call("routing.route", **defaults | turn)
        return pick and str(pick)

    @property
    def offered(self):
        return list(json.loads(self.judge.requests[-1])["questions"]["route"]["criteria"])


@pytest.fixture
async def host(user, judge):
    user.configure(ON)
    host = Host(user, judge)
    yield host
    await host.judges.aclose()


async def test_routing_is_off_until_it_is_enabled(host, user):
    user.configure("")
    assert (await host.call("routing.offer")).name is None
    assert await host.route(selected=LARGE) is None
    assert await host.route("a/small", last=LARGE) == "a/large"
    assert not host.judge.requests

    user.configure(ON + 'name = "Pilot"\naliases = ["Jev", "cheap"]')
    assert (await host.call("routing.offer")).name == "Pilot (Jev, cheap)"


async def test_only_able_candidates_are_offered_cheapest_first(host, user):
    user.configure(
        """[auto]
        enable = true
        candidates = ["b/unpriced", "a/large", "a/gone", "a/retired", "a/talker", "a/small",
                      {providerID = "a", id = "medium"}, "a/large"]"""
    )
    await host.route()
    assert host.offered == ["a/small", "a/medium", "a/large", "b/unpriced"]
    assert "a/gone is not in the catalog" in host.records[-1].reason
    for turn in ({"tokens": 90_000}, {"has_images": True}):
        await host.route(**turn)
        assert host.offered == ["a/medium", "a/large", "b/unpriced"]


async def test_a_models_efforts_add_up_to_its_confidence(host, user):
    user.configure(ON + EFFORT + "minConfidence = 0.6")
    spread = {"a/small#low": 0.35, "a/large#low": 0.3, "a/large#high": 0.3, "a/medium#low": 0.05}
    assert await host.route(spread) == "a/large"
    assert host.records[-1].facts["confidence"] == 0.6
    assert await host.route({"a/large#high": 0.4, "a/large#low": 0.2, "a/small#low": 0.4}) == (
        "a/large#high"
    )
    assert len(host.judge.requests) == 2


async def test_an_unsure_judge_keeps_the_model_and_a_failing_one_falls_back(
    host, user, monkeypatch
):
    unsure = {"a/small": 0.4, "a/medium": 0.3, "a/large": 0.3}
    host.judge.canned.append(Canned(body={"answers": {}}))
    assert await host.route(last=LARGE) == "a/large"

    user.configure(ON + 'fallback = "a/medium"')
    assert await host.route(unsure, last=LARGE) == "a/large"
    assert await host.route(unsure) == "a/medium"
    monkeypatch.setattr(question, "SECONDS", 0.1)
    host.judge.may_answer.clear()
    assert await host.route("a/small", last=LARGE) == "a/medium"
    assert (host.records[-1].by, host.records[-1].outcome) == ("fail", "switched")
    assert "in time" in host.records[-1].reason
    assert await host.route("a/small", last=LARGE, is_running=True) == "a/large"
    host.judge.may_answer.set()


@pytest.mark.parametrize(
    ("tokens", "idle", "expected"),
    [(3000, 10, "a/medium"), (150_000, 10, "a/large"), (150_000, 600, "a/medium")],
)
async def test_a_downgrade_waits_until_it_pays(host, tokens, idle, expected):
    turn = {"last": LARGE, "tokens": tokens, "sent_tokens": tokens, "idle_seconds": idle}
    assert await host.route("a/medium", **turn) == expected
    assert (host.records[-1].facts["savedUsd"] > 0) == (expected == "a/medium")


async def test_an_upgrade_is_made_whatever_it_costs(host):
    turn = {"last": {"model": "a/medium"}, "tokens": 150_000, "sent_tokens": 150_000}
    assert await host.route("a/large", **turn) == "a/large"
    facts = host.records[-1].facts
    assert (facts["from"], facts["to"], facts["confidence"]) == ("a/medium", "a/large", 1)
    # The whole conversation is sent anew: $5 in place of $0.50 for a million tokens.
    assert facts["savedUsd"] == pytest.approx(-0.675)


async def test_the_hosts_default_is_the_last_resort_but_no_failover(host, user):
    user.configure('[auto]\nenable = true\ncandidates = ["a/gone"]')
    assert await host.route(default="b/unpriced") == "b/unpriced"
    assert await host.route(default="b/unpriced", last=LARGE) == "a/large"
    assert await host.route(default="b/unpriced", last=LARGE, failed=[LARGE]) is None


async def test_a_failed_effort_gives_way_to_the_models_own(host, user):
    user.configure(EFFORT)
    assert await host.route("a/large#high", selected=LARGE) == "a/large#high"
    assert await host.route(selected=LARGE, failed=[LARGE | {"effort": "high"}]) == "a/large"


async def test_the_judge_sees_the_plan_but_no_secret_and_is_asked_once(host):
    secret = made_up_secret()
    turn = {"prompt": f"Go ahead with {secret}", "previous_reply": "I would rewrite the parser."}
    for _ in range(2):
        assert await host.route("a/large", **turn) == "a/large"
    (request,) = host.judge.requests
    assert "rewrite the parser" in request
    assert secret not in request + str(host.records)
    assert [record.by for record in host.records] == ["judge", "cache"]


async def test_favourites_and_usage_add_candidates(host, user):
    sources = "sources = {favorites = true, opencode = {plan = 'go', popular = 2}}"
    user.configure(f'[auto]\nenable = true\ncandidates = ["a/large", "a/small"]\n{sources}')
    names = ["opencode/one", *(f"opencode-go/{name}" for name in ("old", "one", "two", "three"))]
    catalog = (*CATALOG, *map(model, names))
    picker = user.write(user.home / ".local/state/opencode/model.json", "{broken")
    await host.route(catalog=catalog)
    assert host.offered == ["a/small", "a/large"]

    picker.write_text(json.dumps({"favorite": [{"providerID": "a", "modelID": "medium"}]}))
    for name, count in zip(names, (9, 0, 1, 3, 2), strict=True):
        used = dict(zip(("providerID", "id"), name.split("/"), strict=True))
        store(user, *[("assistant", {"model": used})] * count)
    await host.route(catalog=catalog)
    assert host.offered == [
        "a/small",
        "a/medium",
        "a/large",
        "opencode-go/two",
        "opencode-go/three",
    ]


NAMES = st.sampled_from([f"p/{number}" for number in range(16)])
EFFORTS = st.sampled_from(["low", "high", "custom"])
PICKS = st.builds(Pick, model=NAMES, effort=st.none() | EFFORTS)
MODELS = st.builds(
    model,
    NAMES,
    st.none() | st.floats(0.1, 50),
    window=st.sampled_from([0, 8000, 100_000, 1_000_000]),
    is_current=st.sampled_from([True, True, False]),
    efforts=st.lists(EFFORTS, unique=True),
)
TURNS = st.builds(
    Turn,
    workspace=st.just("/"),
    catalog=st.lists(MODELS, min_size=1, unique_by=lambda each: each.model),
    last=st.none() | PICKS,
    default=st.none() | NAMES,
    is_running=st.booleans(),
    tokens=st.integers(0, 300_000),
    sent_tokens=st.integers(0, 300_000),
)


@given(TURNS, st.lists(NAMES, unique=True), st.none() | NAMES, st.booleans(), st.data())
def test_every_turn_gets_a_real_model_that_fits_if_any_candidate_does(
    turn, candidates, fallback, with_effort, data
):
    router = Router(turn, Auto(fallback=fallback), Effort(auto=with_effort), candidates)
    routes = [router.keep(""), router.fall_back("")]
    if options := router.options:
        assert len({option.model for option in options}) <= MAX_MODELS
        weights = [data.draw(st.sampled_from([0.01, 1, 30])) for _ in options]
        spread = {
            each: weight / sum(weights) for each, weight in zip(options, weights, strict=True)
        }
        routes += [router.decide(spread), router.only(options[0])]

    for route in routes:
        chosen = router.catalog[route.pick.model]
        assert route.pick.effort in (None, *chosen.efforts)
        assert not options or not chosen.window or chosen.window > turn.tokens
        assert not options or chosen.model in (*candidates, fallback, turn.last and turn.last.model)
