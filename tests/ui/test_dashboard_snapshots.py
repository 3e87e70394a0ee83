"""A picture of each view at three widths. Renew them with `pytest --snapshot-update`."""

import asyncio
import os
import time
from contextlib import closing

import pytest
from pydantic_core import to_jsonable_python

from jevtui.client import checkup
from jevtui.client.link import Link
from jevtui.demo.store import Store, called, replied, said, switched
from jevtui.protocol.guards import Questionnaire
from jevtui.protocol.messages import AllowRule, Card, Snapshot, Status
from jevtui.ui.app import Dashboard
from jevtui.ui.context import Context
from jevtui.ui.widgets import unguarded
from tests.support.ledger import features_rows, judged, save, scoring, verdict
from tests.support.pane import NO_WAITS, Pane

REPORT_VARIABLE = "TEXTUAL_SNAPSHOT_TEMPDIR"
NOW = 1_800_000_000
# The keys that lead to each picture, and the text that comes last in it.
VIEWS = {
    "live": ([], ["asked", "Running the release"]),
    "question": (["up", "a"], ["enter answer"]),
    "sessions": (["2", "enter"], ["Running the release"]),
    "stats": (["3"], ["Prompts saved"]),
    "tuning": (["4", "H", "H", "H", "H", "H"], ["going by", "You denied these"]),
    "cache": (["5"], ["cached answers", "undone"]),
    "setup": (["6"], ["2.2.5"]),
}
QUERY = {
    "text": "Which version is this release?",
    "options": [{"label": "2.0.0", "description": "The cart's API changed."}, {"label": "1.9.0"}],
}
CHECKS = [
    checkup.Check("OpenCode", "ok", "2.2.5"),
    checkup.Check(
        "plugin", "fault", "Not installed, so nothing is guarded.", "Run `jevtui install`."
    ),
    checkup.Check("judge", "note", "None: what jevtui cannot settle comes to you."),
]


class StubLink:
    def __init__(self, replies):
        self._replies, self.listening = replies, asyncio.Future()

    async def call(self, method, params):
        return to_jsonable_python(self._replies[method])

    def close(self):
        pass


def fill_storage(user):
    with closing(Store(user.locations.opencode_storage)) as store:
        for name, title, parent, age in (
            ("older", "Speed up search", None, 90_000),
            ("helper", "Find the slow queries", "older", 89_000),
            ("session", "Release the new cart", None, 400),
        ):
            then = (NOW - age) * 1000
            store.begin(name, title, user.project, then, parent)
            store.add(
                name, said("Check the cart, and then release it."), switched("small"), time=then
            )
            store.add(name, called("shell", call="a", command="git status"), time=then)
            store.add(name, replied("Running the release now."), time=then + 300_000)


def fill_ledger(user):
    here = user.project
    verdicts = [
        *(
            judged(
                f"make part{n % 3}",
                scoring(0.58 + n % 12 / 100),
                here,
                answer="approved",
                age=n * 50_000,
            )
            for n in range(24, 0, -1)
        ),
        *(judged("npm outdated", scoring(0.8 + n / 100), here, age=9000 - n) for n in range(15)),
        judged("alembic upgrade head", scoring(0.47), here, answer="denied", age=800),
        verdict("git status", here, call="a", age=390),
        *features_rows(here, age=300),
    ]
    save(user.locations.ledger, verdicts)
    return verdicts


def replies_of_an_engine(user, verdicts):
    held = verdict("npm test && npm publish", user.project, effect="hold", by="gate", age=5)
    held.reason = "It publishes."
    asked = judged("pip install weasyprint", scoring(0.61), user.project, age=9)
    always = (AllowRule(action="shell", resource="pip install weasyprint"),)
    cards = [
        Card(verdict=asked, text=asked.subject, task="Release the cart.", always=always),
        Card(verdict=held, text=held.subject, marks=((12, 23),), deadline=(NOW + 595) * 1000),
    ]
    identity = {"version": "", "protocol": 1, "build": [], "pid": 1, "config": ""}
    return {
        "dashboard.attach": Snapshot(cards=cards, verdicts=verdicts),
        "inbox.list": [
            *cards,
            Questionnaire(id="form", workspace=str(user.project), queries=[QUERY]),
        ],
        "engine.status": Status(**identity, judge="stub", trusted=True, waiting=2, problems={}),
    }


@pytest.fixture
def report_folder():
    """Read before `user` empties the environment."""
    return os.environ[REPORT_VARIABLE]


@pytest.fixture
def app(report_folder, user, monkeypatch):
    """The same on any machine, at any time: no engine, one moment, and paths that start with ~."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setenv(REPORT_VARIABLE, report_folder)
        time.tzset()
        patch.setattr("jevtui.ui.refresher.REST_FACTOR", 0)
        patch.setattr(time, "time", lambda: NOW)
        user.configure(f'[projects."{user.project}"]\ntrusted = true')
        fill_storage(user)
        replies = replies_of_an_engine(user, fill_ledger(user))

        async def open_link(*_):
            return StubLink(replies)

        patch.setattr(Link, "open", open_link)
        patch.setattr("jevtui.ui.app.ensure_engine", lambda _: None)
        patch.setattr("jevtui.client.handover.hand_over_variables", lambda _: True)
        patch.setattr(checkup, "check_everything", lambda *_: CHECKS)
        patch.setattr(unguarded, "FIRST_LOOK_SECONDS", 999)
        patch.setattr(unguarded, "LOOK_EVERY_SECONDS", 999)
        yield Dashboard(
            Context(user.locations, user.project, user.locations.opencode_storage, pace=NO_WAITS)
        )
    time.tzset()


@pytest.mark.parametrize(
    "columns", [48, *(pytest.param(wide, marks=pytest.mark.slow) for wide in (80, 160))]
)
@pytest.mark.parametrize("view", VIEWS)
def test_view(snap_compare, app, view, columns):
    keys, last_texts = VIEWS[view]

    async def go_there(pilot):
        pane = Pane(pilot)
        await pane.shows("judge on")
        for key in keys:
            await pane.press(key)
            await pane.settles()
        await pane.shows(*last_texts)
        await pane.settles()

    assert snap_compare(app, terminal_size=(columns, 32), run_before=go_there)
