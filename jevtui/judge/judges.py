"""The judge that the person has set up, as the features see it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from cachetools import TTLCache

from jevtui.judge.alerts import Alerts
from jevtui.judge.cache import ReplyCache
from jevtui.judge.chat import ChatJudge
from jevtui.judge.client import Inquiry, Judge
from jevtui.judge.faults import OF_THE_KEY, Fault, JudgeError
from jevtui.judge.input_limit import InputLimit
from jevtui.judge.jev import Jev
from jevtui.judge.plugins import Plugin, Plugins
from jevtui.judge.probes import Measurement
from jevtui.judge.providers import Deployment
from jevtui.judge.questions import Reply
from jevtui.judge.selection import Selection
from jevtui.locations import Locations
from jevtui.protocol.messages import Origin
from jevtui.protocol.methods import Caller
from jevtui.settings.loading import LiveSettings
from jevtui.settings.models import Settings

if TYPE_CHECKING:
    from jevtui.judge.transport import Transport

_NOT_NAMED = "no judge is named: see `jevtui doctor`"
# A server may be restarted with another limit.
LIMIT_KEPT_SECONDS = 900


class Judges:
    def __init__(self, locations: Locations, settings: LiveSettings, cache: ReplyCache) -> None:
        self.settings = settings
        self.selection = Selection(locations)
        self.plugins = Plugins(locations)
        self._client = Judge(cache)
        self._alerts = Alerts()
        self._transports: dict[bool, Transport] = {}
        self._limits: TTLCache[tuple[str, str], InputLimit] = TTLCache(16, LIMIT_KEPT_SECONDS)
        self._is_measuring = False

    @property
    def is_set_up(self) -> bool:
        """Whether the person has named a judge, working or not."""
        settings = self.settings.current()
        return bool(settings and (settings.fallback_model or self.selection.name(settings)))

    async def ask(
        self, inquiry: Inquiry, origin: Origin | None = None, caller: Caller | None = None
    ) -> Reply:
        """Raises `JudgeError` unless every question got a valid answer."""
        if not (settings := self.settings.current()):
            raise JudgeError(Fault.SETUP, _NOT_NAMED)
        if not settings.cache:
            inquiry = replace(inquiry, use_cache=False)
        # Only a plugin has sessions: the dashboard and the commands cannot serve a call.
        if not (origin and origin.session):
            origin = caller = None

        def alert(title: str, error: JudgeError, judge: object) -> None:
            if origin and caller:
                self._alerts.give(title, error, judge, origin, caller)

        chat_model, jev_error = settings.fallback_model, None
        if name := self.selection.name(settings):
            try:
                return await self.ask_jev(settings, inquiry, origin, caller)
            except JudgeError as error:
                meanwhile = f", so {chat_model} judges" if chat_model else ""
                alert(f"jevtui: Jev fails{meanwhile}", error, (name, settings.model))
                if not chat_model:
                    raise
                jev_error = error
        if not chat_model:
            raise JudgeError(Fault.SETUP, _NOT_NAMED)
        try:
            plugin = self.plugins.admit(caller, origin)
            return await self.ask_chat(
                chat_model, settings.fallback_timeout / 1000, inquiry, plugin
            )
        except JudgeError as error:
            alert(f"jevtui: {chat_model} cannot judge", error, chat_model)
            if not jev_error:
                raise
            detail = "; ".join(
                filter(None, [jev_error.detail, f"{chat_model} failed too: {error}"])
            )
            raise JudgeError(jev_error.fault, detail, room=jev_error.room) from error

    async def ask_jev(
        self,
        settings: Settings,
        inquiry: Inquiry,
        origin: Origin | None = None,
        caller: Caller | None = None,
    ) -> Reply:
        if not (deployment := await self.selection.current(settings)):
            raise JudgeError(Fault.SETUP, _NOT_NAMED)
        try:
            return await self._client.ask(self._jev_at(deployment), inquiry)
        except JudgeError as error:
            if error.fault not in OF_THE_KEY:
                raise
            if login := deployment.key.renewable_login:
                await self.plugins.renew(login, self.plugins.admit(caller, origin))
            self.selection.forget()
            renewed = await self.selection.current(settings)
            if not renewed or renewed == deployment:
                raise
        return await self._client.ask(self._jev_at(renewed), inquiry)

    async def ask_chat(
        self, model: str, seconds: float, inquiry: Inquiry, own: Plugin | None = None
    ) -> Reply:
        plugin = await self.plugins.choose(model.partition("/")[0], own)
        reply = await self._client.ask(ChatJudge(model, seconds, self.plugins, plugin), inquiry)
        return reply.model_copy(update={"from_chat_model": True})

    async def measure_limit(self, deployment: Deployment, seconds: float) -> Measurement:
        """Measures afresh, or goes on with a measurement that ran out of time."""
        if not self._is_measuring:
            self._limits.clear()
        self._is_measuring = True
        measurement = await self._jev_at(deployment).measure_limit(seconds)
        self._is_measuring = False
        return measurement

    async def aclose(self) -> None:
        self._client.cancel_all()
        for transport in self._transports.values():
            await transport.close()

    def _jev_at(self, deployment: Deployment) -> Jev:
        if (is_local := deployment.is_local) not in self._transports:
            # Imported late: an engine with no judge starts faster and stays smaller without httpx.
            from jevtui.judge.transport import Transport

            self._transports[is_local] = Transport(is_local=is_local)
        limit = self._limits.setdefault((deployment.url, deployment.model), InputLimit())
        return Jev(deployment, self._transports[is_local], limit)
