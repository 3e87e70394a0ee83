"""The command line. Each command imports what it needs when it runs, so that all start fast."""

import atexit
import gc
from pathlib import Path
from typing import Any

import click

from jevtui import __version__
from jevtui.cli import (
    backtest,
    browse,
    changes,
    check,
    compact,
    completion,
    config,
    demo,
    doctor,
    engine,
    find,
    install,
    log,
    requests,
    screen,
    scrub,
    status,
)
from jevtui.cli.output import database_option, require_terminal
from jevtui.errors import JevtuiError
from jevtui.text import visible


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # The last collections would walk every module, for longer than a quick command runs.
        atexit.register(gc.freeze)
        return super().main(*arguments, **options)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence is wrapped, where click would cut it short."""
        commands = sorted(self.commands.items())
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(200)) for name, each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except JevtuiError as error:
            raise click.ClickException(visible(str(error))) from error
        except BrokenPipeError:
            # The reader has had enough, which click ends quietly.
            raise
        except OSError as error:
            raise click.ClickException(visible(str(error))) from error


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        backtest.backtest,
        browse.cache,
        browse.sessions,
        browse.stats,
        changes.changes,
        changes.undo,
        check.check,
        compact.compact,
        completion.completion,
        config.config,
        demo.demo,
        doctor.doctor,
        engine.engine,
        find.find,
        install.install,
        install.uninstall,
        log.log,
        requests.approve,
        requests.deny,
        requests.pending,
        requests.trust,
        screen.release,
        screen.screen,
        screen.withheld,
        scrub.scrub,
        status.status,
    ],
)
@database_option
@click.version_option(__version__, prog_name="jevtui")
@click.pass_context
def main(ctx: click.Context, db: Path | None) -> None:
    """Safe commands run, dangerous ones stop, and the rest reach you in a side pane.

    With no command, opens the dashboard.
    """
    from jevtui.locations import Locations

    ctx.obj = locations = Locations.from_environment()
    if db and ctx.invoked_subcommand:
        # Before a command's name, it means what it means after it.
        ctx.default_map = {ctx.invoked_subcommand: {"db": db}}
    if ctx.invoked_subcommand not in (None, "demo", "engine"):
        # A short command mostly imports, and what it imports is never garbage.
        gc.set_threshold(50_000)
    if ctx.invoked_subcommand is None:
        require_terminal()
        from jevtui.ui.app import Dashboard
        from jevtui.ui.context import Context

        app = Dashboard(
            Context(locations, Path.cwd(), (db or locations.opencode_storage).absolute())
        )
        app.run()
        ctx.exit(app.return_code or 0)
