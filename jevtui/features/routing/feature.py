"""Chooses each turn's model and reasoning effort."""

from collections.abc import Mapping

from jevtui.features.activity import storable
from jevtui.features.feature import Feature, Services
from jevtui.features.routing import question
from jevtui.features.routing.policy import Route, Router
from jevtui.features.routing.sources import Candidates
from jevtui.features.routing.turns import plan_for, turn_of
from jevtui.judge.faults import JudgeError
from jevtui.protocol.messages import Decider, Origin
from jevtui.protocol.methods import Caller, Method
from jevtui.protocol.routing import RoutePlan, RouteRequest, RoutingOffer, Turn

MAX_SUBJECT_CHARACTERS = 200


class Routing(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._candidates = Candidates(services.locations.opencode_storage)

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "routing.offer": Method(Origin, self._offer),
            "routing.route": Method(RouteRequest, self._route),
        }

    async def _offer(self, caller: Caller, origin: Origin) -> RoutingOffer:
        project = self.services.project(origin.workspace)
        auto = project.auto
        if auto.enable and auto.sources.opencode.enabled:
            self._candidates.rank()
        name = f"{auto.name} ({', '.join(auto.aliases)})" if auto.aliases else auto.name
        return RoutingOffer(
            name=name if auto.enable else None,
            effort=project.effort.auto,
            reserves=[model for model in (auto.fallback, *auto.candidates) if model],
        )

    async def _route(self, caller: Caller, request: RouteRequest) -> RoutePlan | None:
        """None leaves the session as it is."""
        if not (turn := turn_of(request)):
            return None
        subject = storable(turn.prompt, MAX_SUBJECT_CHARACTERS) or "(no new prompt)"
        action = "effort" if turn.selected else "model"
        activity = self.services.begin("routing", turn, action, subject)
        project = self.services.project(turn.workspace)
        candidates = [] if turn.selected else await self._candidates.named_by(project.auto)
        router = Router(turn, project.auto, project.effort, candidates)
        # An effort that the person picked is theirs, and most models have none to choose.
        if turn.selected and (turn.selected.effort or len(router.options) < 2):
            return None
        by: Decider = "fallback"
        if turn.failed:
            route = router.fall_back(f"{turn.failed[-1]} failed.")
        elif not (turn.selected or project.auto.enable):
            route = router.keep("Auto is switched off.")
        elif not turn.prompt.strip():
            route, by = router.keep("There is no prompt to judge."), "local"
        else:
            route, by = await self._judged(caller, turn, router)
        before = turn.failed[-1] if turn.failed else router.current
        activity.record(
            "stayed" if route.pick in (before, None) else "switched",
            f"{route.reason} {router.left_out}".strip(),
            by,
            {
                "from": str(before or project.auto.name),
                "to": str(route.pick or before or project.auto.name),
                "confidence": route.confidence,
                "savedUsd": round(router.saving(route.pick), 6) if route.pick else 0.0,
            },
        )
        return plan_for(turn, route.pick, is_auto_on=project.auto.enable) if route.pick else None

    async def _judged(self, caller: Caller, turn: Turn, router: Router) -> tuple[Route, Decider]:
        if not (options := router.options):
            return router.fall_back("No candidate can run this turn."), "fallback"
        if len(options) == 1:
            return router.only(options[0]), "local"
        try:
            inquiry = question.inquiry(turn, options, router.catalog)
            judged = await self.services.judges.ask(inquiry, turn, caller)
        except JudgeError as error:
            return router.fall_back(str(error)), "fail"
        return router.decide(question.spread(judged, options)), judged.by
