"""Colour is for meaning: green ran, amber asks, violet is held, red was denied."""

import tomllib
from contextlib import suppress
from pathlib import Path

from textual.theme import Theme

from jevtui.errors import JevtuiError
from jevtui.files import BYTE_ORDER_MARK, read_exactly

DARK = Theme(
    name="jevtui-dark",
    primary="#5f9fe8",
    accent="#bf8cf5",
    success="#5fbf7f",
    warning="#e0aa4a",
    error="#e8646f",
    foreground="#dcdfe4",
    background="#14161a",
    surface="#1c1f25",
    panel="#242831",
)
LIGHT = Theme(
    name="jevtui-light",
    dark=False,
    primary="#1f66c1",
    accent="#8038c9",
    success="#1f8547",
    warning="#a86a00",
    error="#c4293a",
    foreground="#1f2329",
    background="#fbfbfa",
    surface="#f1f2f3",
    panel="#e3e6ea",
)
THEMES = {"dark": DARK, "light": LIGHT}


def saved_theme(config: Path) -> Theme:
    # The settings' models would delay the first frame, and the engine reports a broken config.
    with suppress(JevtuiError, tomllib.TOMLDecodeError, LookupError, TypeError):
        text = read_exactly(config).removeprefix(BYTE_ORDER_MARK)
        return THEMES[tomllib.loads(text)["dashboard"]["theme"]]
    return DARK
