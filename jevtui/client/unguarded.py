"""Finds out whether OpenCode's calls pass jevtui by, and why."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from jevtui.errors import JevtuiError
from jevtui.ledger.reading import reading
from jevtui.locations import Locations
from jevtui.opencode.project_config import file_that_removes_plugin
from jevtui.opencode.recent_calls import LastCall, last_calls
from jevtui.processes import OPENCODE_NAMES
from jevtui.settings.loading import load_settings

RECENT_SECONDS = 3600
# A quick call can be in OpenCode's storage before its verdict is in the ledger.
LEDGER_LAG_SECONDS = 1.0


class Gap(NamedTuple):
    cause: str
    mend: str


NOT_INSTALLED = Gap("The plugin is not installed.", "Run `jevtui install`.")


async def find_gaps(locations: Locations, directory: Path, database: Path) -> list[Gap]:
    """Those that the files of this directory show, and those seen in any recent session."""
    gaps = [await asyncio.to_thread(_removed_by_config, locations, directory)]
    # Storage or a ledger that cannot be read is reported by what shows it.
    with suppress(JevtuiError, OSError):
        for call in await _unseen_calls(locations, database):
            gaps.append(await asyncio.to_thread(_explain, call, locations))
    return list(dict.fromkeys(filter(None, gaps)))


async def _unseen_calls(locations: Locations, database: Path) -> list[LastCall]:
    """For each directory, the newest call with no verdict, unless a guarded session came after."""
    since = int(max(_installed_at(locations), time.time() - RECENT_SECONDS) * 1000)
    settings = load_settings(locations.config)
    calls = [
        call
        for call in await last_calls(database, since)
        if settings.for_project(call.directory).approvals.stats
    ]
    if unseen := await _without_verdict(calls, locations.ledger):
        await asyncio.sleep(LEDGER_LAG_SECONDS)
        unseen = await _without_verdict(unseen, locations.ledger)
    guarded = [call for call in calls if call not in unseen]
    newest = {call.directory: call for call in sorted(unseen, key=lambda call: call.time)}
    return [
        call
        for call in newest.values()
        if not any(each.directory == call.directory and each.began > call.time for each in guarded)
    ]


async def _without_verdict(calls: list[LastCall], path: Path) -> list[LastCall]:
    # Not by session: a fork has copies of its parent's calls, whose verdicts stay with the parent.
    query = "SELECT 1 FROM verdict WHERE time >= ? AND call = ? AND feature = 'approvals' LIMIT 1"
    async with reading(path) as ledger:
        return [c for c in calls if not await ledger.execute_fetchall(query, (c.time, c.id))]


def _removed_by_config(locations: Locations, directory: Path) -> Gap | None:
    with suppress(JevtuiError):
        if path := file_that_removes_plugin(directory, locations):
            cause = f"{locations.abbreviate(path)} switches the plugin off."
            return Gap(cause, "Take that entry out of its `plugins`.")
    return None


def _explain(call: LastCall, locations: Locations) -> Gap:
    if not locations.has_plugin:
        return NOT_INSTALLED
    if gap := _removed_by_config(locations, Path(call.directory)):
        return gap
    clock = time.strftime("%H:%M", time.localtime(call.time / 1000))
    seen = f"A call in {locations.abbreviate(call.directory)} ran unchecked at {clock}"
    running = list(filter(_is_opencode, psutil.process_iter(["name", "create_time"])))
    if any(map(_is_pure, running)):
        mend = "Start it without --pure and OPENCODE_PURE."
        return Gap(f"{seen}: OpenCode runs with --pure.", mend)
    installed = _installed_at(locations)
    if any((process.info["create_time"] or installed) < installed for process in running):
        return Gap(f"{seen}: OpenCode has run since before the install.", "Restart OpenCode.")
    mend = "Start it without --pure or another config folder, and look for a fault in its log."
    return Gap(f"{seen}: OpenCode did not load the plugin.", mend)


def _installed_at(locations: Locations) -> float:
    return (locations.plugin / "index.js").stat().st_mtime if locations.has_plugin else 0


def _is_opencode(process: psutil.Process) -> bool:
    return process.info["name"] in OPENCODE_NAMES


def _is_pure(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        is_set = process.environ().get("OPENCODE_PURE", "").lower() in ("1", "true")
        return is_set or "--pure" in process.cmdline()
    return False
