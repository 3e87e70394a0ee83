"""`jevtui scrub`."""

import click


@click.command()
def scrub() -> None:
    """Copy a file or standard input, changing only the secrets."""
    raise NotImplementedError
