"""Where jevtui and OpenCode keep their files."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs.unix import Unix

from jevtui.errors import JevtuiError

# macOS allows 104 bytes for a socket's path, Linux 108.
LONGEST_SOCKET_PATH = 100


@dataclass(frozen=True)
class Locations:
    home: Path
    config: Path
    state: Path
    ledger: Path
    socket: Path
    opencode_config: Path
    opencode_data: Path

    @classmethod
    def from_environment(cls) -> Self:
        # Like OpenCode, we use the XDG directories on macOS too.
        ours, theirs = Unix("jevtui"), Unix("opencode")
        # Not XDG_RUNTIME_DIR: a background service and a terminal often disagree on it.
        socket = _from_variable("JEVTUI_SOCKET", ours.user_state_path / "engine.sock")
        return cls(
            home=Path.home(),
            config=_from_variable("JEVTUI_CONFIG", ours.user_config_path / "config.toml"),
            state=ours.user_state_path,
            ledger=ours.user_data_path / "ledger.db",
            socket=_bindable(socket),
            opencode_config=_from_variable("OPENCODE_CONFIG_DIR", theirs.user_config_path),
            opencode_data=theirs.user_data_path,
        )

    @property
    def log(self) -> Path:
        return self.state / "engine.log"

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
        return self.opencode_data / (os.environ.get("OPENCODE_DB") or "opencode.db")

    def prepare(self) -> None:
        """Make the engine's folders, for their owner alone."""
        try:
            for folder in (self.state, self.socket.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.state.chmod(0o700)
            for path in (self.socket.parent, self.socket):
                if path.exists() and path.stat().st_uid not in (os.getuid(), 0):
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


def _from_variable(name: str, default: Path) -> Path:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else default


def _bindable(socket: Path) -> Path:
    if len(bytes(socket)) <= LONGEST_SOCKET_PATH:
        return socket
    digest = hashlib.sha256(bytes(socket)).hexdigest()[:16]
    return Path(f"/tmp/jevtui-{os.getuid()}/{digest}.sock")
