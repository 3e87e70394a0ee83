"""`jevtui compact`."""

import json
import math
import sys
from typing import BinaryIO

import click

# As many as `preserveRecentMessages` by default.
RECENT_LINES = 6


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option(
    "--keep",
    type=click.FloatRange(0, 1),
    default=0.25,
    show_default=True,
    metavar="SHARE",
    help="The share of the tool output's characters to keep, stubs included.",
)
def compact(file: BinaryIO, keep: float) -> None:
    """Cut a transcript's tool output to a share of its size. Asks no judge.

    FILE, or standard input, has a JSON object on each line: {role: "user" or "assistant", text}
    or {role: "tool", tool, input, output, error}. Only the outputs change.
    """
    if math.isnan(keep):
        raise click.BadParameter("it is not a number.", param_hint="'--keep'")
    from jevtui.features.compaction import transcripts
    from jevtui.features.compaction.planner import cut_to_share

    name = getattr(file, "name", "<stdin>")
    lines = list(transcripts.parse(file.read(transcripts.MAX_BYTES + 1), name))
    outputs = iter(cut_to_share([entry for _, entry in lines], keep, RECENT_LINES))
    for row, _ in lines:
        if row["role"] == "tool":
            row["output"] = next(outputs)
        sys.stdout.write(json.dumps(row) + "\n")
