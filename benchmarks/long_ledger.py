"""Times Stats and Tuning on a million verdicts: `python -m benchmarks.long_ledger FOLDER`.

FOLDER keeps the generated ledger, 500 MB over 90 days, between runs. The real `jevtui` runs in a
pseudo-terminal. Each time goes from the tab's key to the named text, on the first visit after a
launch, with the default period of 30 days. CPU time depends less on the machine's load.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import large_history
from benchmarks.dashboard import launched
from tests.support.user import BIN, User

LAUNCHES = 5
# A tab's key, and then what appears in it, in order.
STAGES = {
    "3": {
        "Stats, first results": "Prompts saved",
        "Stats, by command": "git verb0",
        "Stats, their details": "judged in",
    },
    "4": {"Tuning, first results": "Prompts at these bars", "Tuning, its list": "src/file"},
}


def measure(folder: Path) -> None:
    times: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        user.environment["XDG_DATA_HOME"] = str(folder)
        user.configure("ledger.keepDays = 365")
        user.start_engine()
        for key, stages in [*STAGES.items()] * LAUNCHES:
            with launched(user, BIN / "jevtui") as screen:
                screen.until("untrusted", 0)
                screen.settle()
                cpu, started = screen.cpu_seconds, screen.send(key)
                for name, text in stages.items():
                    elapsed = screen.until(text, started)[1]
                    times.setdefault(name, []).append((elapsed, 1000 * (screen.cpu_seconds - cpu)))
    print(f"{'ms':<24}{'median':>8}{'least':>8}{'CPU':>8}")
    for name, pairs in times.items():
        elapsed, cpu = zip(*pairs, strict=True)
        figures = (statistics.median(elapsed), min(elapsed), statistics.median(cpu))
        print(f"{name:<24}{''.join(f'{each:8.0f}' for each in figures)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    if not (folder / "jevtui").exists():
        folder.mkdir(parents=True, exist_ok=True)
        large_history.fill_ledger(folder, 1)
    measure(folder)


if __name__ == "__main__":
    main()
