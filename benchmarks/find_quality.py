"""Scores `jev_find` with no judge: `python -m benchmarks.find_quality DIR [--misses]`.

DIR holds the three packages unpacked under these names: flask-3.1.3 and urllib3-2.8.1 (their source
distributions) and fastify-5.12.10 (its npm package). The 60 questions and their answers' lines are
model-labelled, and a quarter are answered in tests or docs. A question counts if one of the first
five passages overlaps its answer. The ranking was tuned on one half only, and `--misses` lists only
that half's misses, so that the other stays unseen.
"""

import asyncio
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from jevtui.features.find.cascade import search

QUESTIONS = Path(__file__).with_name("find_questions.jsonl")
FIRST = 5


async def _may_read(path: str) -> bool:
    return True


def _is_answered(case: dict[str, Any], packages: Path) -> bool:
    workspace = str(packages / case["package"])
    result = asyncio.run(search(case["question"], workspace, "", None, _may_read))
    return any(
        hit.path == answer["path"] and hit.first <= answer["last"] and answer["first"] <= hit.last
        for hit in result.hits[:FIRST]
        for answer in case["answers"]
    )


@click.command(help=__doc__)
@click.argument("packages", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--questions", default=QUESTIONS, type=click.Path(exists=True, path_type=Path))
@click.option("--misses", is_flag=True)
def main(packages: Path, questions: Path, misses: bool) -> None:
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    for case in map(json.loads, questions.read_text().splitlines()):
        is_answered = _is_answered(case, packages)
        is_source = not case["answers"][0]["path"].startswith(("test", "docs"))
        outcomes[case["half"]].append(is_answered)
        outcomes[f"{case['half']}, {'source' if is_source else 'tests or docs'}"].append(
            is_answered
        )
        if misses and case["half"] == "tuning" and not is_answered:
            print("Missed:", case["question"])
    for name, each in sorted(outcomes.items()):
        print(f"{name:25} {sum(each):2} of {len(each):2}  {sum(each) / len(each):4.0%}")


if __name__ == "__main__":
    main()
