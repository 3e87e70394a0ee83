"""Times the dashboard on a heavy user's data: `python -m benchmarks.dashboard FOLDER`.

FOLDER keeps the generated data between runs, about 3 GB: 2 GB of OpenCode's storage (5,000
sessions, one with 20,000 messages) with a ledger of 1,000,000 verdicts, and a tenth of both.

The real `jevtui` runs in a pseudo-terminal of 160 by 45, with the engine already up, and each
time ends when the named text reaches that terminal. The floor is a bare Textual app (header,
table, footer), measured in the same way: it moves a cursor, and shows that a watched file has
changed. A key is pressed once the screen and the process are quiet. A tab's first visit counts to
its first repaint; the time until its data is there has no target, and is given beside it. Memory
is the peak resident size after all of that. Idle time starts five seconds after the last key,
since the dashboard collects its garbage once in the first pause.
"""

import argparse
import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import large_history
from jevtui.demo.store import Store, replied
from tests.support.user import BIN, User

SIZES = {"tenth": 0.1, "full": 1.0}
LAUNCHES, PRESSES, IDLE_SECONDS = 7, 15, 10
LAUNCH_FACTOR, ROW_MS, KEY_MS, IDLE_SHARE, MEGABYTES = 2, 100, 50, 0.01, 150
UP, DOWN, RIGHT, LEFT, PAGE_UP = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[5~"
# Each tab's key, and text that only its data brings.
TABS = {
    "Sessions": ("2", "Task number 9"),
    "Stats": ("3", "Prompts saved"),
    "Tuning": ("4", "you denied"),
    "Cache": ("5", "Can it be undone?"),
    "Setup": ("6", "Hold secrets"),
    "Live": ("1", "Timeline"),
}
BARE_APP = """
import sys
from textual.app import App
from textual.widgets import DataTable, Footer, Header

class Bare(App):
    def compose(self):
        yield from (Header(), DataTable(), Footer())

    def on_mount(self):
        self.query_one(DataTable).add_column("ready")
        self.query_one(DataTable).add_rows([f"row {n}"] for n in range(30))

    def key_w(self):
        self.run_worker(self.follow())

    async def follow(self):
        import watchfiles
        self.title = "watching"
        async for _ in watchfiles.awatch(sys.argv[1], step=1):
            self.title = open(sys.argv[1]).read()

Bare().run()
"""


class Floor(NamedTuple):
    row_ms: float
    key_ms: float
    idle_share: float
    megabytes: float


class Screen:
    def __init__(self, terminal: int, process: psutil.Process) -> None:
        self._terminal, self.process = terminal, process

    def until(self, text: str, started: float) -> tuple[float, float]:
        """Milliseconds from `started` to the first output, and to `text`."""
        seen, first = b"", 0.0
        while not seen or text.encode() not in seen:
            assert select.select([self._terminal], [], [], 120)[0], f"{text!r} never appeared"
            first = first or time.perf_counter()
            seen += os.read(self._terminal, 1 << 16)
        return (first - started) * 1000, (time.perf_counter() - started) * 1000

    def settle(self) -> None:
        while True:
            before = self.cpu_seconds
            if select.select([self._terminal], [], [], 0.15)[0]:
                os.read(self._terminal, 1 << 16)
            elif self.cpu_seconds - before < 0.015:
                return

    def press(self, key: str, text: str = "") -> tuple[float, float]:
        self.settle()
        return self.until(text, self.send(key))

    def send(self, key: str) -> float:
        started = time.perf_counter()
        os.write(self._terminal, key.encode())
        return started

    def idle_share(self) -> float:
        time.sleep(IDLE_SECONDS / 2)
        self.settle()
        before = self.cpu_seconds
        time.sleep(IDLE_SECONDS)
        return (self.cpu_seconds - before) / IDLE_SECONDS

    @property
    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    @property
    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def launched(user: User, *argv: str | Path) -> Iterator[Screen]:
    terminal, far_end = pty.openpty()
    termios.tcsetwinsize(far_end, (45, 160))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
    process = subprocess.Popen(argv, cwd=user.project, env=user.environment, **streams)
    try:
        yield Screen(terminal, psutil.Process(process.pid))
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(far_end)


def show(
    name: str, figures: list[float], target: float, floor: float, unit: str = "ms", note: str = ""
) -> None:
    median = statistics.median(figures)
    columns = "".join(f"{each:8.1f}" for each in (median, max(figures), target, floor))
    print(f"  {name:<32}{columns} {unit:<3} {'met' if median < target else 'MISSED':<6} {note}")


def measure_floor(user: User) -> Floor:
    watched, rows = user.write("watched"), []
    with launched(user, sys.executable, "-c", BARE_APP, watched) as screen:
        screen.until("ready", 0)
        keys = [screen.press(DOWN, "row")[1] for _ in range(PRESSES)]
        idle, megabytes = screen.idle_share(), screen.megabytes
        screen.press("w", "watching")
        for _ in range(PRESSES):
            time.sleep(0.2)
            started, text = time.perf_counter(), str(time.time_ns())
            watched.write_text(text)
            rows.append(screen.until(text, started)[1])
    return Floor(statistics.median(rows), statistics.median(keys), idle, megabytes)


def time_launches(user: User) -> None:
    bare, framed, filled = [], [], []
    for _ in range(LAUNCHES):
        started = time.perf_counter()
        with launched(user, sys.executable, "-c", BARE_APP) as screen:
            bare.append(screen.until("ready", started)[1])
        started = time.perf_counter()
        with launched(user, BIN / "jevtui") as screen:
            framed.append(screen.until("Timeline", started)[1])
            filled.append(screen.until("stale index", started)[1])
    floor = statistics.median(bare)
    note = f"session shown after {statistics.median(filled):.0f} ms"
    show("launch to first frame", framed, LAUNCH_FACTOR * floor, floor, note=note)


def time_rows(screen: Screen, folder: Path, floor: Floor) -> None:
    times = []
    with closing(Store(folder / "opencode/opencode.db")) as store:
        for number in range(PRESSES):
            screen.settle()
            started, text = time.perf_counter(), f"stale index {time.time_ns()}"
            store.add(large_history.LONG_SESSION, replied(text), replacing=min(number, 1))
            times.append(screen.until(text, started)[1])
    show("a row is written, to on screen", times, ROW_MS, floor.row_ms)


def time_keys(screen: Screen, floor: Floor) -> None:
    def timed(name: str, presses: list[tuple[str, str]]) -> None:
        show(name, [screen.press(*each)[1] for each in presses], KEY_MS, floor.key_ms)

    def repeat(name: str, key: str, text: str = "") -> None:
        timed(name, [(key, text)] * PRESSES)

    for tab, (key, text) in list(TABS.items())[:-1]:
        first, loaded = screen.press(key, text)
        show(
            f"{tab}, first visit", [first], KEY_MS, floor.key_ms, note=f"data after {loaded:.0f} ms"
        )
    timed("back to a tab, with its data", [*TABS.values()] * 3)
    screen.press(*TABS["Sessions"])
    repeat("Sessions: next", DOWN, "Task number")
    screen.press("g")
    screen.press("\r")
    repeat("the long session: a page up", PAGE_UP, "src/file")
    screen.press(*TABS["Stats"])
    timed("Stats: scroll", [(DOWN, ""), (UP, "")] * (PRESSES // 2))
    screen.press(*TABS["Tuning"])
    repeat("Tuning: move a bar", LEFT, "saved")
    repeat("Tuning: another bar", DOWN, "◂")
    screen.press(*TABS["Cache"])
    repeat("Cache: next", DOWN, "src/file")


def measure(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as root, User(Path(root)) as user:
        user.environment["XDG_DATA_HOME"] = str(folder)
        floor = measure_floor(user)
        user.project = large_history.project(folder, 0)
        user.configure("ledger.keepDays = 365")
        user.start_engine()
        time_launches(user)
        with launched(user, BIN / "jevtui") as screen:
            screen.until("stale index", 0)
            time_rows(screen, folder, floor)
            time_keys(screen, floor)
            screen.press(*TABS["Live"])
            show(
                "idle CPU",
                [100 * screen.idle_share()],
                100 * IDLE_SHARE,
                100 * floor.idle_share,
                "%",
            )
            show("memory", [screen.megabytes], MEGABYTES, floor.megabytes, "MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", choices=SIZES, help="Only this one.")
    arguments = parser.parse_args()
    for name in [arguments.size] if arguments.size else SIZES:
        folder = arguments.folder.resolve() / name
        large_history.generate(folder, SIZES[name])
        print(f"{name:<34}{'median':>8}{'most':>8}{'target':>8}{'floor':>8}")
        measure(folder)


if __name__ == "__main__":
    main()
