"""Shows a repository's objects without the versions of secret files.

A loose object is covered like any secret file. A pack that holds one is replaced by a copy without
it, which is made once. A small pack gives each of their ids a notice as its content, so that
`git diff` and `git log -p` still work.
"""

import logging
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from glob import escape, glob
from pathlib import Path

from cachetools import LRUCache

from jevtui.errors import JevtuiError
from jevtui.sandbox import hiding
from jevtui.sandbox.changes import Fingerprint, fingerprint, look_at
from jevtui.sandbox.committed import Repository, Secrecy, secret_blobs
from jevtui.sandbox.folders import name_for, remove
from jevtui.sandbox.packs import PackIndex, write_stand_ins
from jevtui.sandbox.view import Access, Mount

log = logging.getLogger(__name__)

# After this, commands run with no history until it is ready.
MAX_HISTORY_WAIT_SECONDS = 10
# The copy of a larger pack has no version of a file but the staged one.
MAX_COPIED_PACK_BYTES = 1_000_000_000
_MOST_MOUNTS = 1_000


class Histories:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._covers: LRUCache[Repository, _Cover] = LRUCache(256)

    def mounts(self, repository: Repository, secrecy: Secrecy) -> list[Mount]:
        """There are none for most repositories, which never held a secret file."""
        cover = self._covers.get(repository)
        # One that is overtaken while it is made ends first, so that its work is not done twice.
        is_ready = bool(cover and cover.wait())
        if not cover or (is_ready and not cover.still_serves(secrecy)):
            outdated = cover.kept if cover else []
            cover = self._covers[repository] = _Cover(repository, secrecy, self._folder, outdated)
            is_ready = cover.wait()
        if is_ready and cover.mounts is not None:
            return cover.mounts
        return [Mount(repository.objects, Access.EMPTY)]


class _Cover:
    """The mounts for one state of a repository. They are worked out in a thread of their own."""

    def __init__(
        self, repository: Repository, secrecy: Secrecy, folder: Path, outdated: list[Path]
    ) -> None:
        """`outdated` are the folders that the last cover kept."""
        self.mounts: list[Mount] | None = None
        self.kept: list[Path] = []
        self._repository, self._secrecy, self._folder = repository, secrecy, folder
        self._objects = repository.objects
        # What the mounts depend on, as it was before it was read.
        self._watched: dict[str, Fingerprint | None] = {}
        self._deadline = time.monotonic() + MAX_HISTORY_WAIT_SECONDS
        self._thread = threading.Thread(target=self._make, args=[outdated], daemon=True)
        self._thread.start()

    def wait(self) -> bool:
        self._thread.join(max(0, self._deadline - time.monotonic()))
        return not self._thread.is_alive()

    def still_serves(self, secrecy: Secrecy) -> bool:
        """This also marks its folders as used."""
        try:
            for folder in self.kept:
                os.utime(folder)
            is_unchanged = all(fingerprint(look_at(p)) == was for p, was in self._watched.items())
        except OSError:
            return False
        return is_unchanged and secrecy == self._secrecy

    def _watch(self, paths: Iterable[str]) -> None:
        self._watched |= {path: fingerprint(look_at(path)) for path in paths}

    def _make(self, outdated: list[Path]) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            self._watch([*_naming_objects(self._repository), f"{self._objects}/pack"])
            ids = secret_blobs(self._repository, self._secrecy, self._folder)
            self._watch(map(self._loose, ids))
            mounts = self._hiding(ids) if ids else []
            self.mounts = mounts if len(mounts) <= _MOST_MOUNTS else None
            # For the next tidying, because a command that is about to start may name them.
            for folder in set(outdated) - set(self.kept):
                with suppress(FileNotFoundError):
                    os.utime(folder, (0, 0))
        except (JevtuiError, OSError, ValueError) as error:
            log.warning("%s is hidden from contained commands: %s", self._objects, error)

    def _hiding(self, ids: set[str]) -> list[Mount]:
        algorithm, packs = self._repository.hash_name(), Path(self._objects, "pack")
        loose = {id: path for id in ids if os.path.exists(path := self._loose(id))}
        present = set(loose)
        copies: list[Path] = []
        untouched: list[Path] = []
        for index in sorted(packs.glob("*.idx")):
            if not (pack := index.with_suffix(".pack")).exists():
                continue
            listed = PackIndex(index, algorithm)
            if held := {id for id in ids if id in listed}:
                copy = partial(self._copy_without, held, pack, listed)
                copies += self._keep(name_for(str(pack), *sorted(held)), copy).glob("pack-*")
                present |= held
            else:
                untouched += [index, pack]
        if not present:
            return []

        def fill(folder: Path) -> None:
            (folder / "notice").write_text(hiding.HIDDEN_FILE)
            (shown := folder / "pack").mkdir()
            write_stand_ins(shown, present, hiding.HIDDEN_FILE.encode(), algorithm)
            for file in copies:
                (shown / file.name).hardlink_to(file)
            # Something to mount on.
            for file in untouched:
                (shown / file.name).touch()

        made = self._keep(name_for(*sorted([*present, *map(str, copies + untouched)])), fill)
        mounts = [Mount(path, Access.READ, f"{made}/notice") for path in loose.values()]
        if packs.is_dir():
            mounts.append(Mount(str(packs), Access.READ, f"{made}/pack"))
            mounts += (Mount(str(file), Access.READ, str(file)) for file in untouched)
        # Git LFS keeps there the content that a hidden object only points to.
        if os.path.isdir(large_files := f"{self._repository.common_folder}/lfs/objects"):
            mounts.append(Mount(large_files, Access.EMPTY))
        return mounts

    def _loose(self, id: str) -> str:
        return f"{self._objects}/{id[:2]}/{id[2:]}"

    def _keep(self, name: str, fill: Callable[[Path], None]) -> Path:
        """A folder that is filled once, and is there whole or not at all."""
        if not (folder := self._folder / name).exists():
            draft = self._folder / f"draft-{secrets.token_hex(8)}"
            try:
                draft.mkdir()
                fill(draft)
                # Another work tree of the repository may have been quicker.
                with suppress(OSError):
                    draft.rename(folder)
            finally:
                remove(draft)
        os.utime(folder)
        self.kept.append(folder)
        return folder

    def _copy_without(self, held: set[str], pack: Path, listed: PackIndex, folder: Path) -> None:
        repository, size = self._repository, pack.stat().st_size
        kept = [id for id in map(listed.__getitem__, range(len(listed))) if id not in held]
        if size > MAX_COPIED_PACK_BYTES:
            staged = {id for id, _ in repository.staged()}
            kinds = repository.words("cat-file", "--batch-check=%(objecttype)", feed=kept)
            kept = [i for i, kind in zip(kept, kinds, strict=True) if kind != "blob" or i in staged]
        if 2 * min(size, MAX_COPIED_PACK_BYTES) > shutil.disk_usage(folder).free:
            raise OSError(f"there is no room for a copy of {pack.name}")
        # As the folder of objects, so that git writes its drafts here and not in the project.
        (folder / "info").mkdir()
        (folder / "info/alternates").write_bytes(os.fsencode(self._objects))
        options = ("--quiet", "--window=0", "--delta-base-offset", "--non-empty")
        repository.git(
            "pack-objects", *options, f"{folder}/pack", feed=kept, GIT_OBJECT_DIRECTORY=str(folder)
        )


def _naming_objects(repository: Repository) -> Iterator[str]:
    """The files and folders of which one changes whenever git stages or commits something."""
    common = repository.common_folder
    yield from (f"{common}/{name}" for name in ("packed-refs", "reftable", "shallow", "worktrees"))
    yield from (folder for folder, _, _ in os.walk(f"{common}/refs"))
    yield from (f"{repository.own_folder}/{name}" for name in ("index", "FETCH_HEAD"))
    for work_tree in (common, *glob(f"{escape(common)}/worktrees/*")):
        yield f"{work_tree}/HEAD"
