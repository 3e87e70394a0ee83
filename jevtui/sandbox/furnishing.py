"""Builds the view for one run: from nothing, it adds what real work needs and hides the rest."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jevtui.projects import is_within
from jevtui.sandbox import hiding, toolchains
from jevtui.sandbox.committed import Repository, Secrecy
from jevtui.sandbox.folders import resolved
from jevtui.sandbox.hard_links import with_other_names
from jevtui.sandbox.history import Histories
from jevtui.sandbox.view import Access, CannotContain, Mount, View
from jevtui.saving.git import Git

MAX_HIDDEN_FILES = 1_000


@dataclass(frozen=True)
class Site:
    """Where a command runs. The project and the git folders are real paths."""

    project: str
    home: str
    # Outside the project for a linked worktree or a submodule.
    git_folders: tuple[str, ...] = ()
    # Another spelling of a folder in the project, by way of a link.
    workspace: str = ""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    # Hidden even inside a folder that is shown.
    private: tuple[str, ...] = ()
    is_withheld: hiding.Withheld | None = None


class Furnishing:
    def __init__(
        self, site: Site, run: Path, cache: Path, search: hiding.Search, histories: Histories | None
    ) -> None:
        self._site, self._run, self._cache, self._search = site, run, cache, search
        self._histories = histories
        self._home = resolved(site.home)
        self._mounts: list[Mount] = []
        # The mounts that show real files, each with a slash at its end.
        self._shown: tuple[str, ...] = ()
        self._emptied: tuple[str, ...] = ()
        self._searched = ["/etc", "/usr/local/etc"]

    def view(self, environment: Mapping[str, str], shell: str) -> View:
        site = self._site
        self._add_system()
        self._add_home()
        self._add(Mount(site.project, Access.COPY_ON_WRITE, site.project))
        self._add_toolchains(environment, shell)
        for folder in (f"{site.project}/.git", *site.git_folders):
            if os.path.exists(folder) and not os.path.islink(folder):
                self._add(Mount(folder, Access.READ, folder))
        for paths, access in ((site.readable, Access.READ), (site.writable, Access.WRITE)):
            for path in map(resolved, paths):
                if os.path.exists(path) and not is_within(path, site.project):
                    self._add(Mount(path, access, path))
                    self._searched.append(path)
        self._add_other_spellings(site.home, site.workspace, *site.readable, *site.writable)
        self._hide_secrets()
        # Or `git status` would rewrite the index of a repository inside the project.
        own = {"JEVTUI_CONTAINED": "1", "GIT_OPTIONAL_LOCKS": "0"}
        return View(self._mounts, hiding.public_variables(environment) | own)

    def _add(self, mount: Mount) -> None:
        self._mounts.append(mount)
        self._shown += (f"{mount.path}/",)

    def _is_shown(self, path: str) -> bool:
        return f"{path}/".startswith(self._shown)

    def _add_system(self) -> None:
        for path in toolchains.SYSTEM:
            if os.path.islink(path):
                self._add(Mount(path, Access.LINK, resolved(path)))
            elif os.path.isdir(path):
                self._add(Mount(path, Access.READ, path))
        self._mounts.append(Mount("/tmp", Access.WRITE, f"{self._run}/tmp"))

    def _add_home(self) -> None:
        """Read-only, so that a write there fails and does not just vanish."""
        self._mounts.append(Mount(self._home, Access.EMPTY))
        for name in toolchains.CACHES:
            (self._cache / name).mkdir(parents=True, exist_ok=True)
            self._mounts.append(
                Mount(f"{self._home}/{name}", Access.WRITE, f"{self._cache}/{name}")
            )
        for name in toolchains.SETTINGS:
            if os.path.isfile(path := f"{self._home}/{name}"):
                self._stand_in(
                    path, hiding.without_secret_lines(Path(path).read_text(errors="replace"))
                )

    def _add_toolchains(self, environment: Mapping[str, str], shell: str) -> None:
        self._show(toolchains.package_stores(self._home), Access.THROWAWAY)
        self._show(toolchains.installed(self._home, environment), Access.READ)
        search_path = f"{environment.get('PATH', '')}:{os.path.dirname(shell)}"
        on_path = self._show(toolchains.on_path(self._home, search_path), Access.READ)
        for name in (".venv", "venv"):
            self._show(toolchains.python_behind(f"{self._site.project}/{name}"), Access.READ)
        # People keep other things beside their own scripts.
        self._searched += [path for path in on_path if not toolchains.is_installation(path)]

    def _show(self, folders: Iterable[str], access: Access) -> list[str]:
        added = []
        for folder in sorted(filter(os.path.isdir, set(folders)), key=len):
            if is_within(folder, self._site.home):
                folder = self._home + folder.removeprefix(self._site.home)
            if self._is_shown(folder):
                continue
            real = resolved(folder)
            if is_within(self._home, real) or is_within(self._site.project, real) or real == "/tmp":
                continue
            if not self._is_shown(real):
                self._clear_mount_point(real)
                self._add(Mount(real, access, real))
                added.append(real)
            if not self._is_shown(folder) and not self._is_in_cache(folder):
                self._add(Mount(folder, Access.LINK, real))
        return added

    def _is_in_cache(self, path: str) -> bool:
        return any(is_within(path, f"{self._home}/{name}") for name in toolchains.CACHES)

    def _clear_mount_point(self, path: str) -> None:
        """An earlier command may have left a link in the cache, to send this mount elsewhere."""
        if self._is_in_cache(path):
            step = self._cache
            for name in Path(path).relative_to(self._home).parts:
                step /= name
                if step.is_symlink() or step.is_file():
                    step.unlink()

    def _add_other_spellings(self, *paths: str) -> None:
        for path in filter(None, paths):
            real = resolved(path)
            has_mounts_below = any(is_within(mount.path, path) for mount in self._mounts)
            if real != path and not (self._is_shown(path) or has_mounts_below):
                self._add(Mount(path, Access.LINK, real))

    def _hide_secrets(self) -> None:
        site = self._site
        secrets = {path for root in self._searched for path in self._search.below(root).secrets}
        secrets -= {*site.readable, *site.writable}
        # Inside the project a folder is shown anyway, so to name it is to mean its secret files.
        opened = tuple(path for path in site.readable if is_within(path, site.project))
        in_project = self._search.below(site.project, site.is_withheld)
        for path in in_project.secrets:
            if not any(is_within(path, each) for each in opened):
                secrets.add(path)
        secrets |= self._other_names(secrets)
        sockets = {path for path in hiding.live_sockets() if not is_within(path, site.project)}
        sockets |= {f"{folder}/fsmonitor--daemon.ipc" for folder in site.git_folders}
        candidates = {*secrets, *site.private, *filter(self._is_shown, sockets)}
        hidden = sorted(set(filter(self._is_shown, map(resolved, candidates))))
        if len(hidden) > MAX_HIDDEN_FILES:
            raise CannotContain(f"There are over {MAX_HIDDEN_FILES:,} secret files to hide.")
        notice = self._run / "hidden"
        notice.write_text(hiding.HIDDEN_FILE)
        for path in hidden:
            if self._is_emptied(path) or _is_empty_in_etc(path):
                continue
            if os.path.isdir(path):
                self._emptied += (f"{path}/",)
                self._mounts.append(Mount(path, Access.EMPTY))
            elif os.path.basename(path) in hiding.TOOL_SETTINGS and os.path.isfile(path):
                self._hide_secret_lines(path)
            elif os.path.exists(path):
                self._mounts.append(Mount(path, Access.READ, str(notice)))
        secrecy = Secrecy(frozenset(hidden), opened, site.is_withheld)
        for repository in self._repositories(in_project.git_folders):
            self._hide_in_repository(repository, secrecy)

    def _is_emptied(self, path: str) -> bool:
        return f"{path}/".startswith(self._emptied)

    def _other_names(self, secrets: set[str]) -> set[str]:
        """The hard links to these, and to the logins in the home directory."""
        site = self._site
        at_home = set(self._search.in_home(self._home)) - {*site.readable, *site.writable}
        if not (files := with_other_names({*secrets, *at_home, *site.private})):
            return set()
        roots = (site.project, *self._searched)
        names = {path for root in roots for path in self._search.names_of(files, root)}
        return names - {*site.readable, *site.writable}

    def _repositories(self, in_project: list[str]) -> Iterator[Repository]:
        work_trees: dict[str, Git] = {}
        for pointer in (f"{self._site.project}/.git", *in_project):
            with suppress(OSError, ValueError):
                git = Git(os.path.dirname(pointer))
                work_trees.setdefault(git.common_folder, git)
        tops = {*self._site.git_folders, *in_project}
        for folder in sorted({each for top in tops for each in hiding.repositories_in(top)}):
            if not self._is_shown(folder) or self._is_emptied(folder):
                continue
            # A submodule need not be checked out.
            known = work_trees.get(folder)
            yield Repository(folder, *((known.folder, known.root) if known else (folder, folder)))

    def _hide_in_repository(self, repository: Repository, secrecy: Secrecy) -> None:
        # A remote's address may hold a token.
        config = resolved(f"{repository.common_folder}/config")
        is_hidden = config in secrecy.hidden or self._is_emptied(config)
        if self._is_shown(config) and not is_hidden and os.path.isfile(config):
            self._hide_secret_lines(config)
        objects = repository.objects
        if self._histories and self._is_shown(objects) and os.path.isdir(objects):
            self._mounts += self._histories.mounts(repository, secrecy)

    def _hide_secret_lines(self, path: str) -> None:
        text = Path(path).read_text(errors="replace")
        if (public := hiding.without_secret_lines(text)) != text:
            self._stand_in(path, public)

    def _stand_in(self, path: str, text: str) -> None:
        source = self._run / f"stand-in-{len(self._mounts)}"
        source.write_text(text)
        self._mounts.append(Mount(path, Access.READ, str(source)))


def _is_empty_in_etc(path: str) -> bool:
    """Root can read several locks and unused folders there, and each mount takes time."""
    with suppress(OSError):
        if path.startswith("/etc/") and os.path.isdir(path):
            return not os.listdir(path)
        return path.startswith("/etc/") and os.path.isfile(path) and not os.path.getsize(path)
    return False
