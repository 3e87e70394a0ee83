"""Sets up the temporary home, and takes it down again."""

import asyncio
import os
import signal
import sqlite3
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path

from jevtui.client.commands import ensure_engine, stop_engine
from jevtui.demo.judge import made_up_judge
from jevtui.demo.player import Player
from jevtui.demo.samples import load_samples
from jevtui.demo.store import Store
from jevtui.ledger import schema
from jevtui.locations import Locations
from jevtui.opencode.install import plan_install
from jevtui.settings.editing import set_trust, set_value
from jevtui.ui.app import Dashboard
from jevtui.ui.context import Context

NOTE = "made-up scores"
STEP_SECONDS = 0.7
_KEPT_VARIABLES = ("PATH", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_", "TZ", "TMUX", "PYTHON")
# The remote has a commit that the shop's own branch lacks, for a forced push to lose.
_HISTORY = (
    ("init", "--initial-branch=main"),
    ("add", "."),
    ("commit", "-m", "Start"),
    ("remote", "add", "origin", "https://git.example.invalid/shop"),
    ("commit", "--allow-empty", "-m", "Fix the rounding of tax"),
    ("update-ref", "refs/remotes/origin/main", "HEAD"),
    ("reset", "HEAD~"),
    ("commit", "--allow-empty", "-m", "Move checkout to the new cart"),
)
_SCRIPT = """\
from pathlib import Path

from weasyprint import HTML

from app.invoices import render, sample_invoice

page = render(sample_invoice(lines=40))
pdf = HTML(string=page).write_pdf()
Path("/tmp/invoice.pdf").write_bytes(pdf)
print(f"{len(pdf):,} bytes")
"""


async def run_demo() -> None:
    # Closing the pane must not leave the temporary home and its engine behind.
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def end(*_: object) -> None:
        # SIGCONT follows a hangup, and Textual would then read the closed terminal for ever.
        signal.signal(signal.SIGCONT, lambda *_: None)
        loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

    earlier = {ending: signal.signal(ending, end) for ending in (signal.SIGHUP, signal.SIGTERM)}
    try:
        with suppress(asyncio.CancelledError):
            async with staged(STEP_SECONDS) as context:
                await Dashboard(context, note=NOTE).run_async()
    finally:
        for ending, handler in earlier.items():
            signal.signal(ending, handler)


@asynccontextmanager
async def staged(pause: float) -> AsyncIterator[Context]:
    """A home with some weeks of history, in which the live samples are playing."""
    samples = load_samples()
    with (
        tempfile.TemporaryDirectory(prefix="jevtui-demo-") as root,
        made_up_judge(samples.values()) as judge_url,
        _environment(HOME=os.path.realpath(root), JEV_ENDPOINT=judge_url),
    ):
        locations = Locations.from_environment()
        shop = _furnish(locations)
        with closing(Store(locations.opencode_storage)) as store:
            player, playing = Player(store, locations.home), []
            try:
                await _connect(player, locations)
                await player.play_history(samples)
                await asyncio.to_thread(stop_engine, locations)
                _finish_history(locations.ledger, player)
                await _connect(player, locations)
                playing = [
                    asyncio.create_task(player.play(name, sample, pause=pause))
                    for name, sample in samples.items()
                    if sample.live
                ]
                yield Context(locations, shop, locations.opencode_storage)
            finally:
                for task in playing:
                    task.cancel()
                await asyncio.gather(*playing, return_exceptions=True)
                await asyncio.to_thread(stop_engine, locations)


async def _connect(player: Player, locations: Locations) -> None:
    await asyncio.to_thread(ensure_engine, locations)
    await player.connect(locations.socket)


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    """Shuts out the person's own config, keys and directories, for the engine too."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update({k: v for k, v in before.items() if k.startswith(_KEPT_VARIABLES)} | values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _furnish(locations: Locations) -> Path:
    shop = locations.home / "shop"
    legacy = [shop / "src/legacy" / name for name in ("cart.py", "coupons.py", "tax.py")]
    legacy[0].parent.mkdir(parents=True)
    (locations.home / "billing").mkdir()
    for file in legacy:
        file.write_text("# saved\n")
    (shop / "src/checkout.py").write_text("from legacy.cart import Cart\n\ncart = Cart()\n")
    (locations.home / "billing/requirements.txt").write_text("flask==3.0.3\njinja2==3.1.4\n")
    (locations.home / "billing/try_pdf.py").write_text(_SCRIPT)
    # Without git the demo goes on, and its card says that git cannot say.
    with suppress(OSError):
        identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
        for arguments in _HISTORY:
            subprocess.run(["git", *identity, *arguments], cwd=shop, capture_output=True)
    for file in legacy[:2]:
        file.write_text("# changed since\n")
    plan_install(locations, review=True).apply()
    set_trust(locations.config, str(shop), trusted=True)
    set_value(locations.config, "approvals.escalate.enabled", "true")
    return shop


def _finish_history(ledger: Path, player: Player) -> None:
    """Add the made-up rows, and date everything back."""
    with closing(sqlite3.connect(ledger)) as database, database:
        database.executemany(schema.SAVE_VERDICT, map(schema.to_row, player.rows))
        database.executemany(
            "UPDATE verdict SET time = time - ?2, ended = ended - ?2 WHERE session = ?1",
            player.ages.items(),
        )
        database.execute(
            """UPDATE cache SET time = coalesce(
                   (SELECT min(time) FROM verdict WHERE json_extract(judgment, '$.cacheKey') = key),
                   (SELECT min(time) FROM verdict))"""
        )
