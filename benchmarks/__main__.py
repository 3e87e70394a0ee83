"""Runs every benchmark in turn: `make bench`, with options in `ARGS`.

The project ships no real commands or transcripts. Without `--cases`, the commands are those of its
tests. Without `--transcripts`, scrubbing is timed on its source, and pruning's misses are left out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tests.shell.test_commands import listed
from tests.support.user import REPOSITORY


def test_cases() -> Iterator[object]:
    for label in ("read_only", "routine", "uncertain", "gated"):
        for command in listed(label):
            yield {"id": command, "action": "shell", "resource": command, "label": label}


def source_reads() -> Iterator[object]:
    return (path.read_text() for path in sorted(REPOSITORY.glob("jevtui/**/*.py")))


def write_lines(folder: str, name: str, values: Iterable[object]) -> Path:
    path = Path(folder, f"{name}.jsonl")
    path.write_text("".join(f"{json.dumps(value)}\n" for value in values))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="*", default=[], metavar="FILE")
    parser.add_argument("--transcripts", nargs="*", default=[], metavar="FILE")
    parser.add_argument(
        "--rival", type=Path, help="a folder with cc-safety-net and srt, installed by npm"
    )
    options = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        cases = options.cases or [write_lines(scratch, "tests", test_cases())]
        rival = ["--rival", options.rival] if options.rival else []
        benchmarks = {
            "cases": [*cases, *rival],
            "latency": [],
            "startup": [],
            "load": [],
            "turn": [],
            "turn --turn safe --opt-ins": [],
            "turn --turn safe --host 1": [],
            "saving": [],
            "contain": rival,
            "results": [],
            "scrub": options.transcripts or [write_lines(scratch, "source", source_reads())],
            "find": [],
            "compaction": options.transcripts,
            "compaction_memory": [],
            "context": [],
            "judge_client": [],
            "commands": [],
            "limits": [],
            "dashboard": [scratch],
            "long_ledger": [Path(scratch, "ledger")],
            "session_search": [],
        }
        for name, arguments in benchmarks.items():
            print(f"\n== {name}", flush=True)
            if subprocess.call([sys.executable, "-m", *f"benchmarks.{name}".split(), *arguments]):
                failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
