"""Printing for people and for programs."""

import json
import re
import sys
from pathlib import Path

import click

from jevtui.errors import JevtuiError
from jevtui.text import one_line, visible

json_option = click.option("--json", "as_json", is_flag=True, help="Write one JSON object a line.")
limit_option = click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 10**9),
    default=200,
    show_default=True,
    help="How many to show.",
)
database_option = click.option(
    "--db",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="OpenCode's database, if it is not in its usual place.",
)
_COLOURS = {"allow": "green", "ask": "yellow", "hold": "magenta", "deny": "red"}


def require_terminal() -> None:
    if not sys.stdin.isatty():
        raise JevtuiError("The dashboard needs a terminal. For scripts, see `jevtui --help`.")


def say(text: str, colour: str | None = None) -> None:
    """Print text that may come from an agent."""
    click.secho(visible(text), fg=colour)


def wrapped(text: str, indent: int = 0) -> str:
    """Prose for a column that starts at `indent`. Only a terminal gets its lines broken."""
    import shutil
    import textwrap

    lines = text.split("\n")
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - indent, 20)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        # A command in backticks stays in one piece, so that it can be copied.
        joined = (re.sub("`.*?`", lambda code: code[0].replace(" ", "\0"), line) for line in lines)
        lines = [row.replace("\0", " ") for line in joined for row in wrapper.wrap(line) or [""]]
    return f"\n{'':{indent}}".join(lines)


def say_with_effect(before: str, effect: str, after: str, *, word: str = "") -> None:
    """The effect, or `word` in its place, has the effect's colour."""
    label = click.style(f"{word or effect:<5}", fg=_COLOURS.get(effect), bold=True)
    click.echo(f"{visible(before)}{label} {visible(after)}")


def say_table(
    rows: list[list[object]], heading: list[str] | None = None, *, empty: str = ""
) -> None:
    """Aligned columns, with whole numbers to the right. Nothing is wrapped, so that it greps."""
    if not rows:
        say(empty)
        return
    cells = [[f"{c:,}" if isinstance(c, int) else one_line(str(c)) for c in row] for row in rows]
    lines = [heading, *cells] if heading else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [">" if isinstance(cell, int) else "<" for cell in rows[0]]
    for line in lines:
        text = "  ".join(f"{c:{s}{w}}" for c, s, w in zip(line, sides, widths, strict=True))
        click.secho(text.rstrip(), bold=line is heading)


def say_json(value: object) -> None:
    click.echo(json.dumps(value))
