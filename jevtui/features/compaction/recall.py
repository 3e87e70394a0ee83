"""`jev_recall`: gives back a result that was pruned."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from jevtui.errors import JevtuiError
from jevtui.features.compaction.bodies import body_of
from jevtui.features.compaction.history import handle_of
from jevtui.features.compaction.stubs import recalled, warning_on
from jevtui.opencode.layouts.messages import well_formed
from jevtui.opencode.results import StoredResult, find_results
from jevtui.secrets.values import scrub_data

# Under the limits at which OpenCode cuts a result itself: 50 KiB and 2,000 lines.
PAGE_BYTES, PAGE_LINES = 45_000, 1900
NAME = "jev_recall"
DESCRIPTION = (
    "Get back the original of a tool result that was pruned to save context. A pruned result "
    "starts with a mark in square brackets that says `pruned` and gives an id after `jev_recall`. "
    "Below it, an ellipsis and a number in square brackets stand for that many lines left out, "
    "and `names` lists some that occur in those. An old write or edit may show a `pruned` "
    "parameter in place of its text: the real call had the text, and yours must too. "
    "Never copy these marks into a file or a command. The original is as it was then: to see a "
    "file as it is now, read it again."
)


class Recall(BaseModel):
    id: str = Field(description="The six characters after `jev_recall` in the mark.", max_length=80)
    offset: int = Field(default=0, ge=0, description="Where to go on, if a page ended early.")


async def recall(databases: Sequence[Path], session: str, wanted: Recall) -> str:
    """One engine serves the OpenCodes of every release channel, so any file may have it."""
    handle = wanted.id.strip(" []").rpartition(" ")[2]
    failures = []
    for database in databases:
        try:
            found = await find_results(database, session, lambda *call: handle_of(*call) == handle)
        except JevtuiError as error:
            failures += [error] if database.exists() else []
            continue
        if found:
            return await asyncio.to_thread(_page, found, wanted.offset)
    missing = f"This session has no result {handle!r}. Check the id, or run the tool again."
    raise failures[0] if failures else JevtuiError(missing)


def _text_of(result: StoredResult) -> str:
    body = well_formed(body_of(result.tool, result.input))
    return f"{result.text}\n[what the call was given to write]\n{body}" if body else result.text


def _page(results: list[StoredResult], offset: int) -> str:
    # A provider that repeats its ids can give equal calls one handle.
    texts = list(dict.fromkeys(map(_text_of, results)))
    text = scrub_data("\n[the same call, later]\n".join(texts))
    if offset > len(text):
        raise JevtuiError(f"The result has only {len(text):,} characters.")
    page = text[offset : offset + PAGE_BYTES].encode()[:PAGE_BYTES].decode(errors="ignore")
    page = "\n".join(page.split("\n")[:PAGE_LINES])
    if offset + len(page) < len(text):
        page = page[: page.rfind("\n") + 1] or page
        page += f"\n[There is more: call jev_recall again with offset {offset + len(page)}.]"
    heading = [recalled(results[-1].tool), warning_on(text) if offset else ""]
    return "\n".join([*filter(None, heading), page])
