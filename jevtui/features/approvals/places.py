"""Where a path really is, and what kind of place that is."""

import os
import re
import tempfile
from enum import Enum, auto
from typing import NamedTuple

from jevtui.locations import Locations, loader_of
from jevtui.secrets.names import is_code, is_credential_store, is_secret_path
from jevtui.shell.words import DOWNLOADED, FOUND, TOKEN, UNKNOWN, is_opaque, shown

# No system call takes a longer one.
LONGEST_PATH = 4096
_HARMLESS_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|std(?:in|out|err)|fd/\d+)")
_RUNS_LATER = re.compile(
    r"""(?:^|/)(?:\.git|\.husky|\.githooks|\.opencode)(?:/|$)
    | (?:^|/)(?:opencode\.jsonc?|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml|\.mcp\.json
        |\.vscode/tasks\.json|\.claude/(?:settings[\w.]*\.json|hooks/.*)
        |(?:\.?venv/bin|node_modules/\.bin)/.+|bin/activate(?:\.\w+)?
        |(?:site|dist)-packages/[^/]+\.pth|(?:site|user)customize\.py)$""",
    re.VERBOSE | re.IGNORECASE,
)
# No one keeps work under these names.
_CACHE = re.compile(
    r"""(?:^|/)(?:node_modules|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.next|\.nuxt|\.turbo|\.tox
        |\.parcel-cache|\.nyc_output|htmlcov|[^/]+\.egg-info|\.svelte-kit|\.gradle|\.nox|\.angular
        |\.docusaurus|\.vite|\.dart_tool|\.hypothesis|\.venv|\.zig-cache|zig-out)(?:/|$)
    | \.(?:py[co]|o|class|tsbuildinfo)$
    | (?:^|/)(?:\.coverage|coverage\.(?:out|xml)|\.DS_Store|\.eslintcache)$""",
    re.VERBOSE,
)
_OUTPUT_FOLDER = re.compile(
    r"""^(?:(?:packages|apps|crates|services)/[^/]+/
        |(?:(?:front|back)end|web|client|server|ui|site|website|docs?)/)?
    (?:dist|[._]?build|cmake-build-\w+|target|out|\.output|_site|storybook-static|coverage|\.cache
        |playwright-report|test-results)(?:/|$)""",
    re.VERBOSE,
)
_IN_SOURCE_FOLDER = re.compile(
    r"(?:^|/)(?:src|lib|internal|pkg|cmd|app|components|packages|crates|tests?|docs?)/"
)


class Zone(Enum):
    WORKSPACE = auto()
    SCRATCH = auto()
    # Where OpenCode keeps long tool output and plans, for the agent to use.
    HOST = auto()
    DEVICE = auto()
    OUTSIDE = auto()
    UNKNOWN = auto()


class Place(NamedTuple):
    path: str
    zone: Zone
    # Relative inside the workspace, and else from `~` or `/`.
    name: str
    is_secret: bool = False

    @property
    def runs_later(self) -> bool:
        return runs_later(self.name)

    @property
    def is_found(self) -> bool:
        """Whether this stands for whatever a search finds."""
        return "/**/" in self.path

    @property
    def is_cache(self) -> bool:
        return bool(_CACHE.search(self.name))

    @property
    def is_build_output(self) -> bool:
        return self.is_cache or bool(_OUTPUT_FOLDER.search(self.name))


def runs_later(path: str) -> bool:
    return bool(_RUNS_LATER.search(path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder == "/" else folder + "/")


def _is_package(path: str, name: str) -> bool:
    """Whether a bare name such as `secrets` or `token` is a folder of code, and not data."""
    if name.startswith(("~", "/", ".")) or is_credential_store(name):
        return False
    if name.endswith("/*"):
        # The shell's matches are looked at one by one.
        return os.path.isdir(path[:-2]) and _is_package(path[:-2], name[:-2])
    if not os.path.lexists(path):
        return os.path.basename(name).isalpha() and bool(_IN_SOURCE_FOLDER.search(name))
    return os.path.isdir(path) and os.access(path, os.R_OK) and any(map(is_code, os.listdir(path)))


class Machine:
    """The places that are the same for every request, with their links resolved."""

    def __init__(self, locations: Locations, engine_pid: int | None = None) -> None:
        real = os.path.realpath
        self.engine_pid = engine_pid
        self.home = real(locations.home)
        self.temp = tempfile.gettempdir()
        self.temp_roots = {real(root) for root in (self.temp, "/tmp", "/var/tmp")}
        data = locations.opencode_data
        self.host_folders = [
            real(folder)
            for folder in (data / "tool-output", data / "shell", locations.home / ".opencode/plan")
        ]
        own = [locations.config, locations.state, locations.ledger.parent, locations.plugin]
        own += [loader_of(locations.plugin), locations.socket, locations.home / ".config/jevtui"]
        # A config that is a link can be changed at either end.
        self.own_files = {real(path) for path in own} | {
            os.path.join(real(path.parent), path.name) for path in own
        }


class Places:
    def __init__(self, machine: Machine, workspace: str) -> None:
        self.machine = machine
        self.workspace = os.path.realpath(workspace)
        self.holds_home = is_within(machine.home, self.workspace)

    def locate(self, path: str, *, follow_last: bool = True) -> Place:
        if _HARMLESS_DEVICE.fullmatch(path):
            return Place(path, Zone.DEVICE, path)
        if len(path) > LONGEST_PATH:
            path = UNKNOWN
        if is_opaque(path) or path.startswith(TOKEN):
            name = shown(path).removeprefix(self.workspace + "/")
            tail = re.split(f"[{UNKNOWN}{DOWNLOADED}]", path)[-1]
            return Place(shown(path), Zone.UNKNOWN, name, is_secret_path(tail))
        spelled = path.replace(FOUND, "**").replace(TOKEN, "*")
        if FOUND in path and "/../" in path.partition(FOUND)[2] + "/":
            return Place(spelled, Zone.UNKNOWN, spelled)
        real = self._resolve(spelled, follow_last)
        name = self._name(real)
        # The folders above the workspace say nothing about a file in it.
        is_secret = is_secret_path(name if name[0] != "~" else real) and not _is_package(real, name)
        if not is_secret and os.path.basename(os.path.normpath(spelled)) != os.path.basename(real):
            is_secret = is_secret_path(self._name(os.path.normpath(spelled)))
        if FOUND in path:
            # A search that starts at a secret file finds that file.
            is_secret |= self.locate(path.partition(FOUND)[0]).is_secret
        return Place(real, self._zone(real), name, is_secret)

    def _resolve(self, path: str, follow_last: bool) -> str:
        if follow_last or os.path.basename(path) in ("", ".", ".."):
            return self._real(path)
        return os.path.join(self._real(os.path.dirname(path)), os.path.basename(path))

    def _real(self, path: str) -> str:
        # Most paths are plain ones in the workspace, whose own links are already resolved.
        if not path.startswith(self.workspace + "/") or ".." in path:
            return os.path.realpath(path)
        walked = self.workspace
        for component in path[len(walked) + 1 :].split("/"):
            if component not in ("", "."):
                walked = f"{walked}/{component}"
                if os.path.islink(walked):
                    return os.path.realpath(path)
        return walked

    def _name(self, real: str) -> str:
        home = self.machine.home
        if is_within(real, self.workspace) and not self.holds_home:
            name = real[len(self.workspace) + 1 :] or "."
            return f"./{name}" if name.startswith("~") else name
        return "~" + real[len(home) :] if is_within(real, home) and home != "/" else real

    def _zone(self, real: str) -> Zone:
        if is_within(real, self.workspace):
            return Zone.WORKSPACE
        if any(is_within(real, folder) for folder in self.machine.host_folders):
            return Zone.HOST
        return Zone.SCRATCH if self._is_scratch(real) else Zone.OUTSIDE

    def _is_scratch(self, real: str) -> bool:
        if is_within(real, self.machine.home):
            return False
        for root in self.machine.temp_roots:
            if real != root and is_within(real, root):
                # A temporary folder that holds the workspace or the home is somebody's work.
                top = f"{root}/{real[len(root) + 1 :].partition('/')[0]}"
                if not (is_within(self.workspace, top) or is_within(self.machine.home, top)):
                    return True
        return False
