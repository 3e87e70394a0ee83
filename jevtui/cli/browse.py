"""`jevtui stats`, `sessions` and `cache`: the dashboard's data, as tables or JSON."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jevtui.cli.output import database_option, json_option, limit_option, say, say_json, say_table
from jevtui.text import ago, compact, elide

if TYPE_CHECKING:
    from jevtui.locations import Locations

search_option = click.option(
    "--search", default="", metavar="TEXT", help="Only those that contain this text."
)


@click.command()
@click.option("--project", type=click.Path(file_okay=False), help="Only this project.")
@click.option("--days", type=click.IntRange(1, 36_500), help="Only this many days back.")
@json_option
@click.pass_obj
def stats(locations: "Locations", project: str | None, days: int | None, as_json: bool) -> None:
    """Count what was decided, by outcome, reason and command."""
    import asyncio

    from jevtui.ledger import report, scores
    from jevtui.ledger.reading import Period
    from jevtui.ledger.statistics import read_statistics

    period = Period(project and os.path.realpath(project), days)
    statistics = asyncio.run(read_statistics(locations.ledger, period))
    total = statistics.total
    histories = asyncio.run(scores.read_scores(locations.ledger, period))
    bands = {source.label: history.histograms(10) for source, history in histories.items()}
    if as_json:
        floors = {outcome: total.floor(outcome) for outcome in ("approve", "refuse")}
        derived = {"dollars": total.dollars, "floors": floors, "scoreBands": bands}
        say_json(statistics.model_dump(mode="json") | derived)
        return
    say_table(
        [list(line) for line in report.headlines(total) + report.feature_headlines(statistics)]
    )
    for title, counts in (
        report.sections(statistics) | report.feature_sections(statistics)
    ).items():
        say("")
        say_table([[elide(c.label, 40), c.total, c.note] for c in counts], [title, "", ""])
    for label, found in bands.items():
        say("")
        heading = [f"Scores of {label}, from", *(f"{band / 10:.1f}" for band in range(10))]
        say_table([[question, *counts] for question, counts in found.items()], heading)


@click.command()
@database_option
@search_option
@json_option
@click.pass_obj
def sessions(locations: "Locations", db: Path | None, search: str, as_json: bool) -> None:
    """List OpenCode's sessions, newest first, with subagents under their parents."""
    import asyncio

    from jevtui.opencode.sessions import list_sessions, matching, under_parents
    from jevtui.secrets.values import scrub

    database = (db or locations.opencode_storage).absolute()
    rows: list[list[object]] = []
    for each in under_parents(matching(asyncio.run(list_sessions(database)), search)):
        title, state = scrub(each.title), "working" if each.is_working else "idle"
        if as_json:
            fields = each._replace(title=title)._asdict()
            say_json({k: v for k, v in fields.items() if k != "is_working"} | {"state": state})
        usage = [compact(each.tokens), f"${each.cost:.2f}", locations.abbreviate(each.directory)]
        rows.append(
            [each.id, ago(each.updated), state, "└ " * each.depth + elide(title, 50), *usage]
        )
    if not as_json:
        heading = ["Session", "Age", "State", "Title", "Tokens", "Cost", "Directory"]
        say_table(rows, heading, empty="No session matches." if search else "No sessions yet.")


@click.command()
@search_option
@limit_option
@click.option("--evict", metavar="KEY", help="Forget one answer. The start of its key is enough.")
@click.option("--evict-all", is_flag=True, help="Forget every answer.")
@json_option
@click.pass_obj
def cache(
    locations: "Locations",
    search: str,
    limit: int,
    evict: str | None,
    evict_all: bool,
    as_json: bool,
) -> None:
    """List the judge's cached answers, newest first, or evict them."""
    import asyncio

    from jevtui.client.commands import call, ensure_engine
    from jevtui.ledger.cached import cached_answers, count_cached

    if evict is not None or evict_all:
        before = asyncio.run(count_cached(locations.ledger))
        ensure_engine(locations)
        call(locations, "cache.evict", key=evict)
        say(f"Evicted {before - asyncio.run(count_cached(locations.ledger))}.")
        return
    rows: list[list[object]] = []
    for each in asyncio.run(cached_answers(locations.ledger, search=search, limit=limit)):
        if as_json:
            say_json(each.model_dump(mode="json"))
        answers = elide(" ".join(f"{name}={value}" for name, value in each.answers.items()), 80)
        subject = elide(each.subject or "-", 50)
        rows.append([each.key[:12], ago(each.time), each.hits, each.model, subject, answers])
    if not as_json:
        heading = ["Key", "Age", "Hits", "Model", "Request", "Answers"]
        say_table(rows, heading, empty="No answer matches." if search else "No cached answers.")
