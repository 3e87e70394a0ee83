"""What a released jevtui stored still opens whole. Never rewrite a folder in `fixtures/`."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from jevtui.saving.store import Store
from jevtui.saving.undo import undo
from jevtui.settings.loading import load_settings
from tests.support.plugin import Plugin
from tests.support.user import REPOSITORY

RELEASES = sorted((REPOSITORY / "tests/fixtures").glob("format_*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, user):
    for path in (user.locations.ledger, user.locations.config):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(request.param / path.name, path)
    return request.param


def assert_logged_as_then(user, release):
    then = [json.loads(line) for line in (release / "log.jsonl").read_text().splitlines()]
    now = {row["id"]: row for row in user.json_lines("log")}
    assert [{key: now[row["id"]][key] for key in row} for row in then] == then


def test_the_log_gives_every_field_of_every_row(user, release):
    assert_logged_as_then(user, release)


def test_the_cached_answers_are_there(user, release):
    with closing(sqlite3.connect(f"file:{release}/ledger.db?immutable=1", uri=True)) as ledger:
        keys = {key for (key,) in ledger.execute("SELECT key FROM cache")}

    assert keys
    assert {answer["key"] for answer in user.json_lines("cache")} == keys


def test_the_config_means_what_it_did(user, release):
    settings = load_settings(user.locations.config)

    assert settings.model_dump(mode="json", by_alias=True, exclude_unset=True) == json.loads(
        (release / "settings.json").read_text()
    )


async def test_an_engine_follows_the_config_and_adds_to_the_ledger(user, release):
    async with Plugin(user) as plugin:
        for command, by in [("pytest -q", "local"), ("git push --force-with-lease", "rule")]:
            request = {"workspace": "/srv/shop", "action": "shell", "resources": [command]}
            reply = await plugin.call("approval.request", **request)
            assert (reply["effect"], reply["by"]) == ("allow", by)
    user.jevtui("engine", "stop")

    assert_logged_as_then(user, release)
    assert reply["id"] in user.ledger_rows()


def test_saved_copies_of_format_1_can_be_undone(tmp_path):
    project = tmp_path.resolve() / "project"
    (tmp_path / "saved").mkdir()
    shutil.copy(Path(__file__).parent / "fixtures/format_1/saved.db", tmp_path / "saved")
    with closing(Store(tmp_path / "saved")) as store:
        moved = "UPDATE entry SET path = CAST(? || CAST(path AS TEXT) AS BLOB)"
        store.database.rows(moved, str(project.parent))

        assert not undo(store, None).failures

    assert (project / "notes.md").read_text() == "my notes\n"
    assert (project / "old/link").read_text() == "a\n"
