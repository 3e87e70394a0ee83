"""Answers the plugin at once, and decides nothing: the cost of having an engine at all."""

import asyncio
import json
import sys
from contextlib import suppress

_ALLOWED = {"id": "", "effect": "allow", "message": "", "hints": []}
_RESULTS = {
    "approval.request": _ALLOWED,
    "approval.call": _ALLOWED | {"answeredPrompts": ["shell", "edit"]},
    "offers.list": {"tools": [], "commands": []},
}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while line := await reader.readline():
            if "id" in (message := json.loads(line)):
                reply = {"id": message["id"], "result": _RESULTS.get(message["method"])}
                writer.write(f"{json.dumps(reply)}\n".encode())


async def serve(path: str) -> None:
    await (await asyncio.start_unix_server(answer, path, limit=2**24)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
