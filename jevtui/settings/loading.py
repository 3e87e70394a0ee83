"""Reads the config file, and keeps the last good one in force when it breaks."""

import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly
from jevtui.secrets.values import scrub
from jevtui.settings.models import Settings


def load_settings(path: Path) -> Settings:
    return parse_settings(read_config(path), path)


def read_config(path: Path) -> str:
    # Taking that for "no config" would drop the person's deny rules without a word.
    if os.path.islink(path) and not os.path.exists(path):
        raise JevtuiError(f"{path} is a link to {os.readlink(path)}, which is not there.")
    return read_exactly(path)


def parse_settings(text: str, path: Path | None) -> Settings:
    """`path` is the file that holds this very text, if one does."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        from jevtui.settings.mistakes import describe_bad_toml

        raise JevtuiError(scrub(describe_bad_toml(error, text, path))) from error
    except RecursionError as error:
        raise JevtuiError(f"{path or 'The config'}: it is nested too deeply to be read.") from error
    except ValidationError as error:
        from jevtui.settings.mistakes import describe_mistakes

        raise JevtuiError(scrub(describe_mistakes(error, text, path))) from error


class LiveSettings:
    """Looks at the file before each use, so that a change counts from the very next request."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        # What `current` last returned. Another thread may read this, but not call that.
        self.last_good: Settings | None = None
        self._seen: object = None

    def current(self) -> Settings | None:
        """The settings in force, or None while the file has never been valid."""
        fingerprint = self._fingerprint()
        if fingerprint != self._seen:
            self._seen = fingerprint
            try:
                self.last_good, self.problem = load_settings(self.path), ""
            except JevtuiError as error:
                self.problem = str(error)
        return self.last_good

    def _fingerprint(self) -> object:
        try:
            stat = os.stat(self.path)
        except OSError as error:
            return error.errno, os.path.islink(self.path)
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
