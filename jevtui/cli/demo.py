"""`jevtui demo`."""

import click


@click.command()
def demo() -> None:
    """Try the dashboard on sample sessions. Needs no OpenCode or key, and changes nothing."""
    import asyncio

    from jevtui.demo.stage import run_demo

    click.echo("Playing some history through a temporary engine…")
    asyncio.run(run_demo())
