"""`jevtui doctor`."""

from pathlib import Path

import click

from jevtui.cli.output import say, wrapped

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "fault": ("✗", "red")}


@click.command()
@click.pass_context
def doctor(ctx: click.Context) -> None:
    """Check each link from OpenCode to the judge, and say how to mend it."""
    from jevtui.client.checkup import check_everything

    is_healthy = True
    for finding in check_everything(ctx.obj, Path.cwd()):
        mark, colour = _MARKS[finding.state]
        click.secho(f"{mark} {finding.link:<9}", fg=colour, nl=False)
        offers = (f"{each.ground}: `{each.command}`.\n{each.terms}" for each in finding.offers)
        lines = filter(None, [finding.text, finding.mend, *offers])
        say(wrapped("\n".join(lines), indent=11))
        is_healthy &= finding.state != "fault"
    ctx.exit(0 if is_healthy else 1)
