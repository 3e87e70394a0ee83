"""Where a path really is, and what kind of place that is."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple

from jevtui.locations import Locations, loader_of
from jevtui.projects import Checkout, as_on_disk, checkout_of, find_workspace, real_path, top_above
from jevtui.projects import is_within as is_within
from jevtui.secrets.names import is_code, is_credential_store, is_secret_path
from jevtui.shell.words import DOWNLOADED, FOUND, TOKEN, UNKNOWN, is_opaque, shown

# No system call takes a longer one.
LONGEST_PATH = 4096
_HARMLESS_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|std(?:in|out|err)|fd/\d+)")
_RUNS_LATER = re.compile(
    r"""(?:^|/)(?:\.git|\.husky|\.githooks|\.config/opencode)(?:/|$)
    | (?:^|/)\.opencode(?:$|/(?!plans(?:/[^/]+\.md)?$))
    | (?:^|/)(?:opencode\.jsonc?|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml|\.mcp\.json
        |\.vscode/tasks\.json|\.claude/(?:settings[\w.]*\.json|hooks/.*)
        |(?:\.?venv/bin|node_modules/\.bin)/.+|bin/activate(?:\.\w+)?
        # A formatter, which OpenCode can run after each edit, runs these.
        |(?:\.prettierrc|(?:prettier|oxfmt)\.config)\.[cm]?[jt]s|\.formatter\.exs|\.rubocop
        |\.php-cs-fixer(?:\.dist)?\.php|vendor/bin/pint|node_modules/(?:prettier|oxfmt|@biomejs)/.+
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
    # Anywhere in the project: its repository, with its worktrees and submodules.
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
    # Inside the project it is relative to where OpenCode started, and else from `~` or `/`.
    name: str
    is_secret: bool = False
    # The working tree that holds it, if that is one of the project's.
    checkout: Checkout | None = None

    @property
    def from_root(self) -> str:
        """Relative to the top of its working tree, if it has one."""
        return (self.path[len(self.checkout.root) + 1 :] or ".") if self.checkout else self.name

    @property
    def runs_later(self) -> bool:
        # Where a worktree is kept says nothing about the files in it.
        return runs_later(self.checkout.in_main_tree(self.path) if self.checkout else self.path)

    @property
    def is_found(self) -> bool:
        """Whether this stands for whatever a search finds."""
        return "/**/" in self.path

    @property
    def is_cache(self) -> bool:
        return bool(_CACHE.search(self.name))

    @property
    def is_build_output(self) -> bool:
        return self.is_cache or any(map(_OUTPUT_FOLDER.search, (self.name, self.from_root)))


def runs_later(path: str) -> bool:
    return bool(_RUNS_LATER.search(path))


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
        real = real_path
        self.locations, self.engine_pid = locations, engine_pid
        self.home = real(locations.home)
        self.temp = tempfile.gettempdir()
        self.temp_roots = {real(root) for root in (self.temp, "/tmp", "/var/tmp")}
        data = locations.opencode_data
        self.host_folders = [
            real(folder)
            for folder in (
                *(data / name for name in ("tool-output", "shell", "plans")),
                locations.home / ".opencode/plan",
            )
        ]
        own = [locations.config, locations.state, locations.ledger.parent, locations.plugin]
        own += [loader_of(locations.plugin), locations.socket, locations.home / ".config/jevtui"]
        self.saved = real(locations.saved)
        # A config that is a link can be changed at either end.
        self.own_files = {real(path) for path in own} | {
            os.path.join(real(path.parent), path.name) for path in own
        }


class Places:
    def __init__(self, machine: Machine, workspace: str) -> None:
        self.machine = machine
        # Where OpenCode started, which relative paths are relative to.
        self.workspace, self._checkout = find_workspace(workspace, machine.home)
        self.root, self.project = self._checkout
        self.holds_home = is_within(machine.home, self.workspace)
        self._located: dict[tuple[str, bool], Place] | None = None

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Meanwhile each path is looked up on the disk only once."""
        self._located = {}
        try:
            yield
        finally:
            self._located = None

    def locate(self, path: str, *, follow_last: bool = True) -> Place:
        located = {} if self._located is None else self._located
        if (key := (path, follow_last)) not in located:
            located[key] = self._look_up(path, follow_last)
        return located[key]

    def _look_up(self, path: str, follow_last: bool) -> Place:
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
        checkout = self.checkout_holding(real)
        place = Place(real, self._zone(real, checkout), self._name(real, checkout), False, checkout)
        is_secret = self._is_secret(place)
        if not is_secret and os.path.basename(os.path.normpath(spelled)) != os.path.basename(real):
            is_secret = is_secret_path(self._name(os.path.normpath(spelled), checkout))
        if FOUND in path:
            # A search that starts at a secret file finds that file.
            is_secret |= self.locate(path.partition(FOUND)[0]).is_secret
        return place._replace(is_secret=True) if is_secret else place

    def is_under(self, folder: str, directory: str) -> bool:
        """Whether the rules in a folder's table are about a command that runs in `directory`."""
        place, home = self.locate(directory), self.machine.home
        if place.zone is Zone.UNKNOWN:
            return False
        # A repository's rules are not those of another that is kept inside it.
        if os.path.lexists(f"{folder}/.git"):
            return checkout_of(place.path, home).project == checkout_of(folder, home).project
        return place.zone is Zone.WORKSPACE or is_within(place.path, folder)

    def _is_secret(self, place: Place) -> bool:
        if not place.checkout or self.holds_home:
            return is_secret_path(place.path)
        # A project may be kept in a folder called `secrets`, but one in `~/.ssh` holds keys.
        if is_credential_store(place.checkout.in_main_tree(place.path)):
            return is_secret_path(place.path)
        return is_secret_path(place.from_root) and not _is_package(place.path, place.from_root)

    def checkout_holding(self, real: str) -> Checkout | None:
        """A worktree may be inside another, and a repository of its own inside either."""
        if top_above(real, self.machine.home) == self.root:
            return self._checkout
        nearest = checkout_of(real, self.machine.home)
        if nearest.project == self.project:
            return nearest
        return self._checkout if is_within(real, self.root) else None

    def _resolve(self, path: str, follow_last: bool) -> str:
        if follow_last or os.path.basename(path) in ("", ".", ".."):
            return self._real(path)
        folder = self._real(os.path.dirname(path))
        return as_on_disk(os.path.join(folder, os.path.basename(path)), folder)

    def _real(self, path: str) -> str:
        # Most paths are plain ones in the workspace, whose own links are already resolved.
        if not path.startswith(self.workspace + "/") or ".." in path:
            return as_on_disk(os.path.realpath(path))
        walked = self.workspace
        for component in path[len(walked) + 1 :].split("/"):
            if component not in ("", "."):
                walked = f"{walked}/{component}"
                if os.path.islink(walked):
                    return as_on_disk(os.path.realpath(path))
        return as_on_disk(walked, self.workspace)

    def _name(self, real: str, checkout: Checkout | None) -> str:
        home = self.machine.home
        if is_within(real, self.workspace) and not self.holds_home:
            name = real[len(self.workspace) + 1 :] or "."
            return f"./{name}" if name.startswith("~") else name
        if checkout and not self.holds_home:
            return os.path.relpath(real, self.workspace)
        return "~" + real[len(home) :] if is_within(real, home) and home != "/" else real

    def _zone(self, real: str, checkout: Checkout | None) -> Zone:
        if checkout:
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
