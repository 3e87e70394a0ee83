"""Checks each link from OpenCode to the judge."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from jevtui.client.commands import call, ensure_engine
from jevtui.client.handover import hand_over_variables
from jevtui.errors import JevtuiError
from jevtui.files import read_exactly
from jevtui.judge.credentials import has_login
from jevtui.judge.faults import Fault
from jevtui.judge.providers import PROVIDERS, named_deployment
from jevtui.locations import Locations
from jevtui.opencode.config import unreviewed_actions
from jevtui.opencode.install import plugin_files, read_receipt
from jevtui.protocol.judge import Ping
from jevtui.protocol.messages import Status
from jevtui.settings.loading import load_settings
from jevtui.settings.models import Settings

OLDEST_OPENCODE = (1, 19)
_REINSTALL = "Run `jevtui install`."
_RESTART = "Run `jevtui engine stop`, then `jevtui doctor` in this shell."
_FROM_A_SHELL = (
    "The engine had no such key, and now has this shell's until it stops. To make that last, set "
    "`provider`, and keep the key in OpenCode's login or in `.jev-key` beside its config."
)


class Check(NamedTuple):
    link: str
    state: Literal["ok", "note", "fault"]
    text: str
    mend: str = ""


def check_everything(locations: Locations) -> Iterator[Check]:
    yield _opencode()
    yield _plugin(locations)
    status = None
    try:
        ensure_engine(locations)
        status = Status.model_validate(call(locations, "engine.status"))
        yield Check("engine", "ok", f"jevtui {status.version}, pid {status.pid}")
        if problem := status.problems.get("ledger"):
            yield Check(
                "ledger", "fault", problem, "They are kept and saved once it can be written."
            )
    except JevtuiError as error:
        yield Check("engine", "fault", str(error), "`jevtui engine run` shows the whole error.")
    try:
        settings = load_settings(locations.config)
    except JevtuiError as error:
        yield Check("config", "fault", str(error), "Mend that line. No restart is needed.")
        yield Check("judge", "note", "Not checked until the config is valid.")
        return
    yield _config(locations, status)
    yield from _judges(locations, settings, status)


def _opencode() -> Check:
    get_it = "Install OpenCode: `npm install -g @opencode/cli`."
    if not (program := shutil.which("opencode") or shutil.which("opencode2")):
        return Check("OpenCode", "fault", "`opencode` is not on the PATH.", get_it)
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Check("OpenCode", "fault", f"{program} does not run: {error}", get_it)
    if not (version := re.search(r"(\d+)\.(\d+)\.\d+", said.stdout)):
        return Check("OpenCode", "fault", f"{program} does not say its version.", get_it)
    if (int(version[1]), int(version[2])) < OLDEST_OPENCODE:
        return Check(
            "OpenCode",
            "fault",
            f"Version {version[0]} is older than any that jevtui is tested with.",
            get_it,
        )
    return Check("OpenCode", "ok", f"{version[0]}, {program}")


def _plugin(locations: Locations) -> Check:
    folder = locations.abbreviate(locations.plugin)
    if not locations.has_plugin:
        return Check("plugin", "fault", "Not installed, so nothing is guarded.", _REINSTALL)
    try:
        receipt = read_receipt(locations)
        if not receipt or not os.access(receipt.command[0], os.X_OK):
            return Check("plugin", "fault", "It cannot find jevtui, so it denies all.", _REINSTALL)
        if any(read_exactly(path) != text for path, text in plugin_files(locations.plugin).items()):
            return Check("plugin", "fault", f"{folder} is from another version.", _REINSTALL)
        unreviewed = unreviewed_actions(locations.opencode_config)
    except JevtuiError as error:
        return Check("plugin", "fault", str(error))
    if unreviewed:
        text = f"{folder}, but what it cannot settle just runs, for {', '.join(unreviewed)}."
        mend = "To be asked, run `jevtui install` and drop any blanket allow of OpenCode's."
        return Check("plugin", "note", text, mend)
    return Check("plugin", "ok", folder)


def _config(locations: Locations, status: Status | None) -> Check:
    if status and status.config != str(locations.config):
        return Check(
            "config", "fault", f"The engine reads another file, {status.config}.", _RESTART
        )
    name = locations.abbreviate(locations.config)
    return Check(
        "config", "ok", name if locations.config.exists() else f"Defaults ({name} is absent)"
    )


def _judges(locations: Locations, settings: Settings, status: Status | None) -> Iterator[Check]:
    if status is None:
        yield Check("judge", "note", "Not checked without the engine.")
        return
    if jev := _jev(locations, settings, status):
        yield jev
    if settings.fallback_model:
        yield _chat_model(locations, settings.fallback_model, "fallback" if jev else "judge")
    elif not jev:
        text = "None: what jevtui cannot settle comes to you."
        mend = "To add one, set TYPESAFE_API_KEY, or `provider` or `fallbackModel` in the config."
        yield Check("judge", "note", text, "\n".join([mend, *_offers(locations)]))


def _jev(locations: Locations, settings: Settings, before: Status) -> Check | None:
    is_handed_over = hand_over_variables(locations)
    try:
        status = Status.model_validate(call(locations, "engine.status"))
    except JevtuiError as error:
        return Check("judge", "fault", str(error))
    if problem := status.problems.get("judge"):
        return Check("judge", "fault", problem, "" if is_handed_over else f"Then: {_RESTART}")
    if not is_handed_over and named_deployment(settings, os.environ):
        text = f"The engine judges with {status.judge or 'nothing'}, and this shell names another."
        return Check("judge", "fault", text, _RESTART)
    if status.judge in ("", settings.fallback_model):
        return None
    try:
        ping = Ping.model_validate(call(locations, "judge.ping"))
    except JevtuiError as error:
        return Check("judge", "fault", f"{status.judge}: {error}")
    text = f"{status.judge} answered as {ping.model} in {ping.ms:.0f} ms"
    if ping.key_source:
        text += f", with the key from {ping.key_source}"
    return Check("judge", "ok", text, "" if before.judge == status.judge else _FROM_A_SHELL)


def _chat_model(locations: Locations, model: str, link: str) -> Check:
    try:
        ping = Ping.model_validate(call(locations, "judge.ping", fallback=True))
    except JevtuiError as error:
        if str(error).startswith(Fault.NO_OPENCODE.value):
            return Check(link, "note", f"{model}: {error}", "Start OpenCode, then check again.")
        return Check(link, "fault", f"{model}: {error}")
    return Check(link, "ok", f"{model}, a chat model, answered in {ping.ms:.0f} ms")


def _offers(locations: Locations) -> Iterator[str]:
    """A key that also serves chat switches nothing on by itself."""
    for name, provider in PROVIDERS.items():
        source = provider.key_variable if os.environ.get(provider.key_variable) else ""
        with suppress(JevtuiError):
            if not source and has_login(name, locations):
                source = f"OpenCode's {name} login"
        if source:
            yield f"{source} could serve: `jevtui config set provider {name}`."
