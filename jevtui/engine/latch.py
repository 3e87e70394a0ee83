"""The file by which a plugin that cannot wait for an answer keeps a call from starting."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.locations import Locations

# The plugin stops waiting for a latch that is not touched, since the engine may have died.
_TOUCH_EVERY_SECONDS = 0.25


@asynccontextmanager
async def holding_latch(locations: Locations, request_id: str) -> AsyncIterator[bool]:
    """Whether the plugin is waiting. If so, it goes on when the block ends.

    If the block raises `JevtuiError`, the plugin is told to stop the call, and why.
    """
    latch = Path(f"{locations.socket}.{request_id}.latch")
    if not (request_id.isalnum() and os.path.exists(latch)):
        yield False
        return
    touching = asyncio.create_task(_keep_touching(latch))
    try:
        yield True
    except JevtuiError as error:
        # A full disk refuses this too. The plugin then stops the call for want of an answer.
        with suppress(OSError):
            latch.write_text(str(error), errors="replace")
    else:
        latch.unlink(missing_ok=True)
    finally:
        touching.cancel()


async def _keep_touching(latch: Path) -> None:
    with suppress(OSError):
        while True:
            os.utime(latch)
            await asyncio.sleep(_TOUCH_EVERY_SECONDS)
