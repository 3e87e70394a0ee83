"""`jevtui completion`, and what Tab offers beyond commands and options."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from jevtui.errors import JevtuiError
from jevtui.text import elide, one_line

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "jevtui", "_JEVTUI_COMPLETE", f"{shell}_source")


def waiting_ids(ctx: click.Context, _: click.Parameter, typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    from jevtui.client.commands import call
    from jevtui.locations import Locations

    try:
        cards = call(Locations.from_environment(), "approval.pending")
    except JevtuiError:
        return []
    return [
        CompletionItem(card["verdict"]["id"], help=elide(one_line(card["text"]), 60))
        for card in cards
        if card["verdict"]["id"].startswith(typed)
    ]


def setting_names(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return [name for name in _settings_under(()) if name.startswith(typed)]


def _settings_under(keys: tuple[str, ...]) -> Iterator[str]:
    from jevtui.settings.schema import fields_of, table_at

    if table := table_at(keys):
        for name in fields_of(table):
            yield from _settings_under((*keys, name))
    else:
        yield ".".join(keys)
