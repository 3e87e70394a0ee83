"""Lists what git has not saved, without running anything that the repository configures."""

import asyncio
import os
from contextlib import suppress

from jevtui.features.approvals.places import is_within

BUDGET_SECONDS = 0.5
_SUBMODULE_MODE = "160000"


class _GitFailed(Exception):
    pass


async def unsaved_files(
    workspace: str, paths: list[str], *, with_index: bool
) -> dict[str, str] | None:
    """The changed (M), untracked (?) and ignored (!) files under the paths, if git can say."""
    root = workspace
    while not os.path.lexists(f"{root}/.git"):
        if root == "/" or not os.path.isdir(root):
            return None
        root = os.path.dirname(root)
    if any(_is_in_nested_repository(path, root) for path in paths):
        return None
    if not (with_index or any(map(os.path.lexists, paths))):
        return {}
    try:
        async with asyncio.timeout(BUDGET_SECONDS):
            listing, index = await _status(root, paths)
    except (TimeoutError, OSError, _GitFailed):
        return None
    # Git does not look inside submodules, nor at files that it was told to take as unchanged.
    if any(entry[0] not in "HM" or entry[2:8] == _SUBMODULE_MODE for entry in index):
        return None
    return {
        f"{root}/{entry[3:].rstrip('/')}": entry[0] if entry[0] in "?!" else "M"
        for entry in listing
        if entry[:2] not in (" D", "D ")
    }


def _is_in_nested_repository(path: str, root: str) -> bool:
    while path != root and is_within(path, root):
        if os.path.lexists(f"{path}/.git"):
            return True
        path = os.path.dirname(path)
    return False


async def _status(root: str, paths: list[str]) -> tuple[list[str], list[str]]:
    # A repository can name programs for git to run. Each kind that `status` would run is off.
    settings = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}
    keys, index = await asyncio.gather(
        _git(root, settings, "config", "-z", "--name-only", "--list"),
        _git(root, settings, "ls-files", "-z", "-v", "--stage", "--", *paths),
    )
    for key in keys:
        if key.startswith("filter."):
            settings[key] = "false" if key.endswith(".required") else ""
    status = ["status", "-z", "--porcelain", "--no-renames", "--ignore-submodules=all"]
    status += ["--untracked-files=all", "--ignored=matching"]
    return await _git(root, settings, *status, "--", *paths), index


async def _git(root: str, settings: dict[str, str], *arguments: str) -> list[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    process = await asyncio.create_subprocess_exec(
        *("git", "-C", root, f"--work-tree={root}", *arguments),
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        output, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise _GitFailed
    return output.decode(errors="replace").split("\0")[:-1]
