"""The methods that report on the judge, and that give it keys and a chat model."""

import time

from jevtui.errors import JevtuiError
from jevtui.judge.client import Inquiry, Questions
from jevtui.judge.judges import Judges
from jevtui.judge.questions import Noul
from jevtui.processes import require_person
from jevtui.protocol.judge import Generated, Generation, JudgeLimit, Ping, PingQuery, ShellVariables
from jevtui.protocol.messages import Message, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.settings.models import Settings

# Inside the time for which a command waits for the engine.
PING_SECONDS, CHAT_PING_SECONDS, LIMIT_SECONDS = 8, 13, 13


class JudgeHealth:
    def __init__(self, judges: Judges) -> None:
        self._judges = judges
        judges.plugins.is_in_engine = True
        self.methods = {
            "judge.ping": Method(PingQuery, self._ping),
            "judge.limit": Method(Message, self._limit),
            "judge.adopt": Method(ShellVariables, self._adopt),
            "judge.offer": Method(Origin, self._offer),
            "judge.generate": Method(Generation, self._generate),
        }

    def describe(self) -> str:
        """Empty if no judge is set up. Raises `JevtuiError` if it is set up wrongly."""
        if not (settings := self._judges.settings.current()):
            return ""
        return str(self._judges.selection.find(settings) or settings.fallback_model or "")

    async def _ping(self, caller: Caller, query: PingQuery) -> Ping:
        judges, settings = self._judges, self._settings()
        questions = Questions({"ping": Noul(instructions="Is `text` a greeting?")})
        inquiry = Inquiry({"text": "Hello"}, questions, PING_SECONDS, retries=1, use_cache=False)
        judges.selection.forget()
        deployment = None if query.fallback else await judges.selection.current(settings)
        started = time.perf_counter()
        if deployment:
            reply = await judges.ask_jev(settings, inquiry)
        elif settings.fallback_model:
            seconds = min(CHAT_PING_SECONDS, settings.fallback_timeout / 1000)
            reply = await judges.ask_chat(settings.fallback_model, seconds, inquiry)
        else:
            raise JevtuiError("No judge is set up.")
        return Ping(
            model=reply.model,
            ms=(time.perf_counter() - started) * 1000,
            key_source=deployment.key.source if deployment else "",
        )

    async def _limit(self, caller: Caller, _: Message) -> JudgeLimit:
        if not (deployment := await self._judges.selection.current(self._settings())):
            raise JevtuiError("No System One server is set up.")
        if deployment.is_hosted_jev:
            return JudgeLimit(behaviour="refuses")
        found = await self._judges.measure_limit(deployment, LIMIT_SECONDS)
        if found.refuses or found.is_unmeasurable:
            return JudgeLimit(behaviour="refuses" if found.refuses else "unknown")
        return JudgeLimit(behaviour="cuts" if found.cuts else "reads", tokens=found.tokens)

    async def _adopt(self, caller: Caller, shell: ShellVariables) -> bool:
        require_person(caller.pid)
        return self._judges.selection.adopt(self._settings(), shell.variables)

    async def _offer(self, caller: Caller, origin: Origin) -> None:
        if not self._judges.plugins.admit(caller, origin):
            raise JevtuiError("Refused: this process was started by the agent.")

    async def _generate(self, caller: Caller, generation: Generation) -> Generated:
        require_person(caller.pid)
        plugins = self._judges.plugins
        return await plugins.generate(await plugins.choose(generation.provider, None), generation)

    def _settings(self) -> Settings:
        if not (settings := self._judges.settings.current()):
            raise JevtuiError(self._judges.settings.problem)
        return settings
