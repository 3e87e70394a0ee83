"""Gets the text of the file or the page that the person wants screened."""

import asyncio
import os
from pathlib import Path

from jevtui.errors import JevtuiError
from jevtui.features.screen.screening import MAX_BYTES
from jevtui.secrets.names import is_secret_path

FETCH_SECONDS = 20
# Enough past the limit for the screening to see that there is more, even once it is scrubbed.
MAX_READ_BYTES = 2 * MAX_BYTES


async def read_source(source: str, folder: str) -> str:
    if source.startswith(("http://", "https://")):
        content = await _fetch(source)
    else:
        content = await asyncio.to_thread(_read, Path(folder, os.path.expanduser(source)))
    return as_text(content)


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def _read(path: Path) -> bytes:
    if is_secret_path(str(path)) or is_secret_path(os.path.realpath(path)):
        raise JevtuiError(f"{path} is a secret file, so it is not sent to the judge.")
    if not os.path.isfile(path):
        raise JevtuiError(f"{path} is not a file, and a URL starts with https://.")
    try:
        with path.open("rb") as file:
            return file.read(MAX_READ_BYTES)
    except OSError as error:
        raise JevtuiError(f"{path} cannot be read: {error.strerror}.") from error


async def _fetch(url: str) -> bytes:
    import httpx

    content = bytearray()
    try:
        async with (
            asyncio.timeout(FETCH_SECONDS),
            httpx.AsyncClient(follow_redirects=True, timeout=None) as client,
            client.stream("GET", url) as response,
        ):
            if response.is_error:
                raise JevtuiError(f"{url} answered with HTTP {response.status_code}.")
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) >= MAX_READ_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise JevtuiError(f"{url} cannot be fetched: {str(error) or 'no answer'}.") from error
    return bytes(content)
