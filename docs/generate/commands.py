"""Every command and option, from the help that click prints."""

from collections.abc import Iterator

import click

from jevtui.cli import main


def sections() -> Iterator[str]:
    yield "\n| Command or option | Does |\n|---|---|\n"
    yield from _rows(click.Context(main, info_name="jevtui"))


def _rows(context: click.Context) -> Iterator[str]:
    command = context.command
    if not isinstance(command, click.Group) or context.parent is None:
        arguments = [piece for each in command.params for piece in each.get_usage_pieces(context)]
        yield _row(f"**`{' '.join([context.command_path, *arguments])}`**", command.help or "")
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            default = option.get_help_extra(context).get("default")
            meaning = f"{option.help or ''} Default: {default}." if default else option.help or ""
            yield _row(f"&emsp;`{record[0].removesuffix(' RANGE')}`", meaning)
    if isinstance(command, click.Group):
        for name, inner in sorted(command.commands.items()):
            yield from _rows(click.Context(inner, context, name))


def _row(name: str, meaning: str) -> str:
    cells = [" ".join(cell.split()).replace("|", "\\|") for cell in (name, meaning)]
    return f"| {' | '.join(cells)} |\n"
