"""`jevtui doctor`."""

import click

from jevtui.cli.output import say

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "fault": ("✗", "red")}


@click.command()
@click.pass_context
def doctor(ctx: click.Context) -> None:
    """Check each link from OpenCode to the judge, and say how to mend it."""
    from jevtui.client.checkup import check_everything

    is_healthy = True
    for finding in check_everything(ctx.obj):
        mark, colour = _MARKS[finding.state]
        click.secho(f"{mark} {finding.link:<9}", fg=colour, nl=False)
        say("\n".join(filter(None, [finding.text, finding.mend])).replace("\n", "\n" + " " * 11))
        is_healthy &= finding.state != "fault"
    ctx.exit(0 if is_healthy else 1)
