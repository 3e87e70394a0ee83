"""The Linux back end: the system's bubblewrap, with an overlay on the project."""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import psutil

from jevtui.projects import is_within
from jevtui.sandbox import seccomp
from jevtui.sandbox.folders import resolved
from jevtui.sandbox.view import Access, CannotContain, Mount, View

# The first with overlays.
OLDEST_VERSION = (0, 11)
# /proc is read-only because root needs no privilege to change the kernel's settings there.
_ISOLATION = (
    "--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session "
    "--proc /proc --remount-ro /proc --dev /dev --tmpfs /var/tmp"
)
# `set -C` refuses a second use, whose status file is there already. `env -i` matters because the
# command can read bubblewrap's own environment in /proc/1. `read` returns when the pipe has no
# writer, and opening it both ways first keeps the script from waiting for one to come.
_LAUNCHER = """\
#!/bin/sh
set -C
cd -P . || exit 126
exec 6<>{run}/gate 7<{run}/gate
exec 6>&-
read -r _ <&7
[ -e {run}/arguments ] || {{ echo "jevtui could not set up its sandbox." >&2; exit 126; }}
exec /usr/bin/env -i {program} --args 3 --seccomp 4 --json-status-fd 5 --chdir "$PWD" \\
  -- {shell} "$@" 3<{run}/arguments 4<{run}/filter 5>{run}/status 7<&-
"""


class Bubblewrap:
    def identity(self) -> object:
        program = _program()
        identity = (program, os.stat(program).st_ctime_ns)
        if fault := _version_fault(*identity):
            raise CannotContain(fault)
        return identity

    def write_launcher(self, run: Path, shell: str) -> tuple[Path, int]:
        program = _program()
        # OpenCode tells a shell's syntax by its name.
        launcher = run / "bin" / os.path.basename(shell)
        launcher.parent.mkdir()
        words = {"program": program, "shell": shell, "run": str(run)}
        script = _LAUNCHER.format_map({name: shlex.quote(word) for name, word in words.items()})
        launcher.write_bytes(os.fsencode(script))
        launcher.chmod(0o700)
        os.mkfifo(run / "gate")
        return launcher, os.open(run / "gate", os.O_RDWR)

    def write_view(self, run: Path, view: View) -> None:
        program = _program()
        writable = (Access.COPY_ON_WRITE, Access.WRITE)
        if any(is_within(program, m.source) for m in view.mounts if m.access in writable):
            raise CannotContain(f"The agent could change {program}, so it is not used.")
        (run / "filter").write_bytes(seccomp.program(platform.machine()))
        # Whole or not at all, because the last arguments are those that hide secrets.
        draft = run / "arguments.draft"
        draft.write_bytes(os.fsencode("\0".join([*_arguments(run, view), ""])))
        draft.rename(run / "arguments")

    def has_started(self, run: Path) -> bool:
        return "child-pid" in _status(run)

    def hold(self, run: Path) -> int | None:
        """Unmounting an overlay flushes the whole disk, and the output stays open until then."""
        with suppress(OSError, KeyError):
            return os.open(f"/proc/{_status(run)['child-pid']}/ns/mnt", os.O_RDONLY)
        return None

    def ran_to_its_end(self, run: Path) -> bool:
        return "exit-code" in _status(run)

    def is_running(self, run: Path) -> bool:
        status = _status(run)
        if not (init := status.get("child-pid")):
            return False
        try:
            if os.stat(f"/proc/{init}/ns/pid").st_ino != status["pid-namespace"]:
                return False
            # The last process unmounts the overlay, which can wait long for a busy disk.
            with suppress(FileNotFoundError):
                if "exit-code" in status:
                    return bool(Path(f"/proc/{init}/task/{init}/children").read_text())
            return psutil.Process(init).status() != psutil.STATUS_ZOMBIE
        except (OSError, psutil.Error):
            return False


def _program() -> str:
    if sys.platform != "linux" or platform.machine() not in seccomp.ARCHITECTURES:
        raise CannotContain("Containment needs Linux or WSL 2, on x86-64 or ARM64.")
    if not (program := shutil.which("bwrap")):
        raise CannotContain("bubblewrap is not installed. Install version 0.11 or later.")
    return resolved(program)


@lru_cache(maxsize=4)
def _version_fault(program: str, _changed_at: int) -> str:
    """Returned, because what is raised would not be cached."""
    answer = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=10)
    if not (version := re.search(r"(\d+)\.(\d+)[.\d]*", answer.stdout)):
        return f"{program} does not work. Install bubblewrap 0.11 or later."
    if (int(version[1]), int(version[2])) < OLDEST_VERSION:
        return f"bubblewrap {version[0]} is too old. Install version 0.11 or later."
    return ""


def _status(run: Path) -> dict[str, int]:
    status: dict[str, int] = {}
    # The file may not be there yet, or its last line may be half written.
    with suppress(OSError, ValueError):
        for line in (run / "status").read_text().splitlines():
            status |= json.loads(line)
    return status


def _arguments(run: Path, view: View) -> Iterator[str]:
    yield from _ISOLATION.split()
    for mount in sorted(view.mounts, key=lambda mount: mount.path.count("/")):
        yield from _mounting(run, mount)
    last_on = {mount.path: mount.access for mount in view.mounts}
    for path in (*(path for path, access in last_on.items() if access is Access.EMPTY), "/"):
        yield from ("--remount-ro", path)
    for name, value in view.environment.items():
        yield from ("--setenv", name, value)


def _mounting(run: Path, mount: Mount) -> tuple[str, ...]:
    path, source = mount.path, mount.source
    match mount.access:
        case Access.READ:
            return "--ro-bind", source, path
        case Access.WRITE:
            return "--bind", source, path
        case Access.THROWAWAY:
            return "--overlay-src", source, "--tmp-overlay", path
        case Access.COPY_ON_WRITE:
            return "--overlay-src", source, "--overlay", f"{run}/upper", f"{run}/work", path
        case Access.EMPTY:
            return "--tmpfs", path
        case Access.LINK:
            return "--symlink", source, path
