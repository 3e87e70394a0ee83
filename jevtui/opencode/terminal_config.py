"""Names the plugin's terminal half to OpenCode 1, which loads none that it is not told of."""

from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.files import replace_whole
from jevtui.jsonc import Document

# Not `tui.json`: once that exists, OpenCode 1 no longer moves an older theme and keys into it,
# and OpenCode 2 takes its plugins for its own. OpenCode 1 reads both files.
TERMINAL_CONFIG = "tui.jsonc"
_KEY, _ENTRY = "plugin", "./plugins/jevtui/v1/tui.js"


def add_terminal_half(config_folder: Path) -> None:
    document = Document.read(config_folder / TERMINAL_CONFIG)
    if _ENTRY not in _plugins(document):
        replace_whole(document.path, document.with_first(_KEY, [_ENTRY]).text)


def remove_terminal_half(config_folder: Path) -> None:
    document = Document.read(config_folder / TERMINAL_CONFIG)
    if _ENTRY not in (plugins := _plugins(document)):
        return
    rest = document.without(_KEY, plugins.index(_ENTRY)).without_empty(_KEY).text
    if "".join(rest.split()) == "{}" and not document.path.is_symlink():
        document.path.unlink()
    else:
        replace_whole(document.path, rest)


def _plugins(document: Document) -> list[object]:
    if not isinstance(plugins := document.value.get(_KEY, []), list):
        raise JevtuiError(f"{document.path}: {_KEY} should be a list.")
    return plugins
