"""The least that an engine could do: read a line, validate it, parse the command, answer."""

import asyncio
import sys

import tree_sitter_bash
from pydantic import BaseModel
from tree_sitter import Language, Parser

PARSER = Parser(Language(tree_sitter_bash.language()))


class Params(BaseModel):
    resources: list[str]


class Request(BaseModel):
    id: int
    # The plugin's ping has none.
    params: Params = Params(resources=[""])


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while line := await reader.readline():
        request = Request.model_validate_json(line)
        PARSER.parse(request.params.resources[0].encode())
        writer.write(b'{"id":%d,"result":{"by":"nobody"}}\n' % request.id)


async def serve(path: str) -> None:
    await (await asyncio.start_unix_server(answer, path)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
