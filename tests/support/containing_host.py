"""Takes a command through a real engine and its sandbox, as the plugin and OpenCode do."""

import asyncio
import itertools
import shutil
from typing import NamedTuple

from tests.support.agent import until
from tests.support.plugin import Plugin


class Ran(NamedTuple):
    exit_code: int
    # What the model would read.
    text: str


class ContainingHost(Plugin):
    _calls = itertools.count()

    async def decide(self, command, call="", **more):
        request = {"action": "shell", "resources": [command], "hostEffect": "ask"}
        return await self.call("approval.request", call=call, canContain=True, **request | more)

    async def start(self, command, **more):
        """Returns the call's id and the running process."""
        call = f"call-{next(self._calls)}"
        reply = await self.decide(command, call, **more)
        assert reply["contained"], reply
        environment = self.user.environment
        origin = {"workspace": more["workspace"]} if "workspace" in more else {}
        launcher = await self.call(
            "contain.launch",
            call=call,
            shell=shutil.which("bash"),
            environment=environment,
            **origin,
        )
        process = await asyncio.create_subprocess_exec(
            *(launcher, "-c", command),
            cwd=more.get("workspace", self.user.project),
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        return call, process

    async def finish(self, call, process):
        output = (await process.communicate())[0].decode(errors="replace")
        text = await self.result(output, "shell", call=call, exitCode=process.returncode)
        return Ran(process.returncode, text)

    async def run(self, command, **more):
        return await self.finish(*await self.start(command, **more))

    async def script(self, text, **more):
        """Runs shell code that jevtui cannot read."""
        self.user.write(f"{more.get('workspace', '.')}/script.sh", text)
        return await self.run("bash script.sh", **more)

    async def review(self):
        async def cards():
            return await self.call("inbox.list")

        (card,) = await until(cards)
        return card

    async def answer(self, card, choice, reason=""):
        answer = {"id": card["verdict"]["id"], "choice": choice, "reason": reason}
        return await self.call("approval.answer", **answer)
