"""`jevtui compact`."""

import click


@click.command()
def compact() -> None:
    """Cut a transcript's tool output to a share of its size."""
    raise NotImplementedError
