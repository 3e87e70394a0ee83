"""Results that a later call has provably made obsolete."""

import os
import re
from collections.abc import Sequence
from enum import Enum

from jevtui.features.compaction.history import BODY, Call
from jevtui.features.compaction.instructions import split_result
from jevtui.features.compaction.stubs import STUB

# How a read that stopped early says so, at its end.
_PARTIAL = re.compile(r"(?i)offset|truncated|more lines")


class Stale(Enum):
    """The values are shown to the agent, in the stub."""

    REREAD = "read again later"
    REWRITTEN = "rewritten later"
    REPEATED = "repeated later"
    FIXED = "passed later"


def find_stale(calls: Sequence[Call]) -> dict[int, Stale]:
    stale: dict[int, Stale] = {}
    replaced: dict[str, Stale] = {}
    outputs: set[str] = set()
    succeeded: set[tuple[str, str]] = set()
    for place in reversed(range(len(calls))):
        call = calls[place]
        path, request = os.path.normpath(call.path), _request(call)
        is_read = call.tool.lower() == "read" and not call.failed
        if call.failed and request in succeeded:
            stale[place] = Stale.FIXED
        elif (is_read or call.tool == BODY) and path in replaced:
            stale[place] = replaced[path]
        elif is_read and request in succeeded:
            stale[place] = Stale.REREAD
        elif call.text in outputs:
            stale[place] = Stale.REPEATED
        outputs.add(call.text)
        # A read that is already pruned stands in for nothing.
        if call.failed or (is_read and STUB.match(call.text)):
            continue
        succeeded.add(request)
        if call.tool.lower() == "write":
            replaced[path] = Stale.REWRITTEN
        elif is_read and len(call.input) == 1 and not _PARTIAL.search(split_result(call)[0][-200:]):
            replaced[path] = Stale.REREAD
    return stale


def _request(call: Call) -> tuple[str, str]:
    given = (item for item in call.input.items() if item[0] not in ("description", "timeout"))
    return call.tool, repr(sorted(given))
