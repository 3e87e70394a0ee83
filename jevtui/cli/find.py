"""`jevtui find`."""

import click


@click.command()
def find() -> None:
    """Search the project by meaning."""
    raise NotImplementedError
