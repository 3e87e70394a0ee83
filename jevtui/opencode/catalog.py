"""The models that OpenCode can use, and the one that the person chats with."""

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress

from jevtui.errors import JevtuiError
from jevtui.jsonc import Document
from jevtui.locations import Locations, opencode_configs
from jevtui.opencode.models import favorites, most_used, recently_picked
from jevtui.protocol.routing import AUTO

PATIENCE_SECONDS = 30
_MODEL = re.compile(r"[\w.-]+/[^\s#{}]+")


def opencode_program() -> str | None:
    return shutil.which("opencode") or shutil.which("opencode2")


def catalog() -> list[str]:
    """The person's favourite and recent models first. It starts OpenCode, so it takes seconds."""
    if not (program := opencode_program()):
        raise JevtuiError("`opencode` is not on the PATH, so its models cannot be listed.")
    is_version_1 = re.search(r"(?<![\d.])1\.\d+\.\d", _ask(program, "--version"))
    # Without this option, version 2 would leave its background service running.
    own_server = [] if is_version_1 else ["--standalone"]
    listed = [name for name in _ask(program, "models", *own_server).splitlines() if _is_real(name)]
    if not listed:
        raise JevtuiError("OpenCode lists no model. Connect a provider there first.")
    known = [name for name in (*favorites(), *recently_picked()) if name in listed]
    return list(dict.fromkeys([*known, *listed]))


def configured_model(locations: Locations) -> str | None:
    """The default in the person's own config. A project's could name anyone's server."""
    model = None
    with suppress(JevtuiError):
        for document in map(Document.read, opencode_configs(locations.opencode_config)):
            match document.value.get("model"):
                case str(name):
                    model = name.partition("#")[0]
                case {"providerID": str(provider), "model": str(name)}:
                    model = f"{provider}/{name}"
    return model


async def chat_model(locations: Locations) -> str | None:
    """The person's default model, or else the one that they last picked, or used most."""
    names = [configured_model(locations) or "", *recently_picked()]
    if not any(map(_is_real, names)):
        with suppress(JevtuiError):
            names = await most_used(locations.opencode_storage)
    return next(filter(_is_real, names), None)


def _is_real(name: str) -> bool:
    return bool(_MODEL.fullmatch(name)) and name.isprintable() and name != AUTO.model


def _ask(program: str, *arguments: str) -> str:
    try:
        # In an empty folder, so that no project's config or plugin is loaded.
        with tempfile.TemporaryDirectory(prefix="jevtui-") as folder:
            done = subprocess.run(
                [program, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise JevtuiError(f"OpenCode's models cannot be listed: {error}") from error
    if done.returncode:
        raise JevtuiError(f"`opencode {arguments[0]}` failed. Run it yourself to see why.")
    return done.stdout
