"""Runs the worker for the event loop."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from typing import Any

from jevtui.errors import JevtuiError

BUDGET_SECONDS = 60


async def in_worker(stage: str, **arguments: object) -> Any:
    # Run from `/`, and with -P, so that no module of a workspace can be imported.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "jevtui.features.find.worker"),
        cwd="/",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(BUDGET_SECONDS):
            answer, complaints = await process.communicate(json.dumps([stage, arguments]).encode())
    except TimeoutError as error:
        raise JevtuiError(
            f"Reading the files took over {BUDGET_SECONDS} s. Search one folder at a time."
        ) from error
    finally:
        if process.returncode is None:
            # Its whole group: git and the readers too.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        cause = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        raise JevtuiError(cause or "The search was stopped.")
    return json.loads(answer)
