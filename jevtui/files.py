"""Reading and replacing the files that people also edit by hand."""

import os
import shutil
import tempfile
from pathlib import Path

from jevtui.errors import JevtuiError

BYTE_ORDER_MARK = "\ufeff"


def read_exactly(path: Path) -> str:
    """The file's text with its line endings and byte-order mark; empty if there is no file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise JevtuiError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise JevtuiError(f"{path}: cannot be read: {error.strerror}.") from error


def replace_whole(path: Path, text: str) -> None:
    """Write all of the text or none of it, keeping the file's mode and any link to it."""
    target = path.resolve()
    try:
        if target.exists() and not target.stat().st_mode & 0o200:
            raise JevtuiError(f"{path} is read-only. Make it writable, or edit it at its source.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".jevtui-") as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except UnicodeEncodeError as error:
        raise JevtuiError(f"{path}: cannot be written: the change is not UTF-8 text.") from error
    except OSError as error:
        raise JevtuiError(f"{path}: cannot be written: {error.strerror}.") from error
