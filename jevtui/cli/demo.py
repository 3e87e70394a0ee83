"""`jevtui demo`."""

import click

from jevtui.cli.output import require_terminal


@click.command()
def demo() -> None:
    """Try the dashboard on sample sessions. Needs no OpenCode or key, and changes nothing."""
    import asyncio

    from jevtui.demo.stage import run_demo

    require_terminal()
    click.echo("Playing some history through a temporary engine…")
    asyncio.run(run_demo())
