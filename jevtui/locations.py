"""Where jevtui and OpenCode keep their files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from jevtui.errors import JevtuiError

# macOS allows 104 bytes for a socket's path, Linux 108.
LONGEST_SOCKET_PATH = 100


class Locations(NamedTuple):
    home: Path
    config: Path
    state: Path
    ledger: Path
    socket: Path
    opencode_config: Path
    opencode_data: Path

    @classmethod
    def from_environment(cls) -> Self:
        config, data = xdg_folder("CONFIG", ".config"), xdg_folder("DATA", ".local/share")
        state = xdg_folder("STATE", ".local/state") / "jevtui"
        return cls(
            home=Path.home(),
            config=_from_variable("JEVTUI_CONFIG", config / "jevtui/config.toml"),
            state=state,
            ledger=data / "jevtui/ledger.db",
            # Not XDG_RUNTIME_DIR: a background service and a terminal often disagree on it.
            socket=_bindable(_from_variable("JEVTUI_SOCKET", state / "engine.sock")),
            opencode_config=_from_variable("OPENCODE_CONFIG_DIR", config / "opencode"),
            opencode_data=data / "opencode",
        )

    @property
    def log(self) -> Path:
        return self.state / "engine.log"

    @property
    def saved(self) -> Path:
        """The folder of the copies that undo restores."""
        return self.ledger.parent / "saved"

    @property
    def lock(self) -> Path:
        """Held by the running engine."""
        return self.socket.with_name(self.socket.name + ".lock")

    @property
    def plugin(self) -> Path:
        return self.opencode_config / "plugins" / "jevtui"

    @property
    def has_plugin(self) -> bool:
        return (self.plugin / "index.js").exists()

    @property
    def opencode_storage(self) -> Path:
        return self.opencode_storages[0]

    @property
    def opencode_storages(self) -> list[Path]:
        """Some release channels have a file of their own. The one last written comes first."""
        usual = self.opencode_data / "opencode.db"
        if named := os.environ.get("OPENCODE_DB"):
            return [self.opencode_data / named]
        if os.environ.get("OPENCODE_DISABLE_CHANNEL_DB") in ("1", "true"):
            return [usual]
        channels = self.opencode_data.glob("opencode-*.db")
        return sorted([usual, *channels], key=_last_written, reverse=True)

    def project_folders(self, start: Path) -> list[Path]:
        """The folder and those above it, as far as OpenCode would take a project's config from."""
        homes, own = ({path, path.resolve()} for path in (self.home, self.opencode_config))
        return [
            folder
            for folder in (start, *start.parents)
            if folder not in own and not any(home.is_relative_to(folder) for home in homes)
        ]

    def prepare(self) -> None:
        """Make the engine's folders, for their owner alone."""
        try:
            for folder in (self.state, self.socket.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.state.chmod(0o700)
            for path in (self.socket.parent, self.socket):
                # Not `stat` alone: in /tmp, anyone can leave a link to a folder of ours.
                with suppress(FileNotFoundError):
                    if {path.lstat().st_uid, path.stat().st_uid} - {os.getuid(), 0}:
                        raise JevtuiError(f"{path} belongs to another user. Set JEVTUI_SOCKET.")
        except OSError as error:
            raise JevtuiError(f"{error.filename}: {error.strerror}.") from error

    def as_environment(self) -> dict[str, str]:
        """For a process in another directory, where relative settings would mean other files."""
        return {"JEVTUI_CONFIG": str(self.config), "JEVTUI_SOCKET": str(self.socket)}

    def abbreviate(self, path: str | Path) -> str:
        """Spell a path with `~` for the home directory."""
        if Path(path).is_relative_to(self.home):
            return str("~" / Path(path).relative_to(self.home))
        return str(path)


def opencode_configs(*folders: Path) -> list[Path]:
    """In the order in which OpenCode lays them over each other."""
    return [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]


def loader_of(plugin: Path) -> Path:
    """OpenCode 1 loads the plugin through this file."""
    return plugin.with_suffix(".js")


def xdg_folder(kind: str, default: str) -> Path:
    """Like OpenCode, we use the XDG directories on macOS too."""
    named = os.environ.get(f"XDG_{kind}_HOME", "")
    return Path(named) if os.path.isabs(named) else Path.home() / default


def _from_variable(name: str, default: Path) -> Path:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else default


def _bindable(socket: Path) -> Path:
    if len(bytes(socket)) <= LONGEST_SOCKET_PATH:
        return socket
    import hashlib

    digest = hashlib.sha256(bytes(socket)).hexdigest()[:16]
    return Path(f"/tmp/jevtui-{os.getuid()}/{digest}.sock")


def _last_written(database: Path) -> float:
    written = 0.0
    for file in (database, database.with_name(f"{database.name}-wal")):
        with suppress(OSError):
            # A reader alone can leave an empty log.
            if (status := file.stat()).st_size:
                written = max(written, status.st_mtime)
    return written
