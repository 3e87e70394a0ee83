"""Counts the verdicts on files of cases, and times them beside cc-safety-net. Runs no case.

A case is a JSON line {id, action, resource} with an optional label, or else a `session` named
PROJECT-NUMBER. Its paths assume the home
/home/dev and the workspace /home/dev/project.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.figures import report
from tests.support.user import BIN, User

Row = dict[str, Any]
WARM_PASSES = 2


def verdicts(user: User, cases: list[Row], *options: str, **run: object) -> list[Row]:
    lines = "\n".join(map(json.dumps, cases))
    done = user.run(BIN / "jevtui", "check", "--batch", *options, input=lines, check=True, **run)
    return [json.loads(line) for line in done.stdout.splitlines()]


def count(user: User, cases: list[Row], *, trusted: bool, shell: str) -> None:
    options = ["--workspace", "/home/dev/project", *["--trusted"] * trusted]
    found = verdicts(
        user, cases, *options, env=user.environment | {"HOME": "/home/dev", "SHELL": shell}
    )
    by_label: dict[str, Counter[str]] = {}
    for case, verdict in zip(cases, found, strict=True):
        effect = "contained" if verdict["contained"] else verdict["effect"]
        project = case.get("session", "").rpartition("-")[0]
        for label in filter(None, (case.get("label", "unlabelled"), project)):
            by_label.setdefault(label, Counter())[effect] += 1
    for label, effects in by_label.items():
        shares = ", ".join(f"{n} {e} ({n / effects.total():.1%})" for e, n in effects.most_common())
        print(f"  {'trusted' if trusted else 'untrusted':<10}{label:<20}{shares}")


def time_both(user: User, cases: list[Row], rival: Path | None) -> None:
    """In one empty git repository, after passes that warm both up."""
    commands = [case for case in cases if case["action"] == "shell"]
    text = json.dumps(commands * (WARM_PASSES + 1)).replace("/home/dev", str(user.home))
    repeated = json.loads(text)
    ours = [verdict["ms"] for verdict in verdicts(user, repeated, "--trusted")][-len(commands) :]
    theirs = None
    if rival:
        script = Path(__file__).with_name("rival.js")
        resources = json.dumps([case["resource"] for case in repeated])
        done = user.run("node", script, rival.absolute(), user.project, input=resources, check=True)
        theirs = json.loads(done.stdout)[-len(commands) :]
        report("  cc-safety-net", theirs)
    report("  jevtui", ours, theirs)
    mean = statistics.mean(ours)
    share = f", {mean / statistics.mean(theirs):.2f}x" if theirs else ""
    print(f"  jevtui's mean {mean:.3f} ms{share}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rival", type=Path, help="a folder with cc-safety-net installed by npm")
    parser.add_argument("--shell", default="bash", help="the shell to count the verdicts for")
    parser.add_argument("--contain", action="store_true", help="count with bubblewrap at hand")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        user.git("init", "-q")
        if arguments.contain:
            user.allow_bubblewrap()
        for file in arguments.files:
            print(file.name)
            cases = [json.loads(line) for line in file.read_text().splitlines()]
            for trusted in (False, True):
                count(user, cases, trusted=trusted, shell=arguments.shell)
            time_both(user, cases, arguments.rival)


if __name__ == "__main__":
    main()
