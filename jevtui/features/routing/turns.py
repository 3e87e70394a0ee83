"""A turn's life: whose choice its model is, when that gives way, and where the session returns.

The plugin hands each plan back with the next request, so an engine that restarts loses nothing.
"""

import re
from math import ceil

from jevtui.protocol.routing import AUTO, Failure, Pick, RoutePlan, RouteRequest, Turn

CHARACTERS_PER_TOKEN = 4
# OpenCode's instructions and tools, which count before any reply has measured them.
PREAMBLE_TOKENS = 8000
# OpenCode's own retries come first, for an error that may pass.
FAIL_OVER_AT_ATTEMPT = 3
# These are not the provider's fault, and what one's filter refused is not carried to another.
_FINAL_CAUSES = ("interrupted", "overflow", "filter")
_RESUME = "[jevtui] {} failed. Go on with the last request."
_IMAGE = re.compile(r"(?i)^(data:)?image/|\.(png|jpe?g|gif|webp|bmp)$")


def turn_of(request: RouteRequest) -> Turn | None:
    """What there is to route, or None if the session is to be left alone."""
    turn = _measured(request)
    previous, failure = request.previous, request.failure
    # A session on any other model than the last plan's is there by the person's choice.
    if previous and previous.rest_on and previous.pick == request.selected:
        turn.selected = previous.rest_on
        if failure:
            if failure.pick not in (None, previous.pick) or not _gives_way(failure):
                return None
            turn.failed, turn.is_running = (*previous.failed, previous.pick), False
        elif turn.is_running:
            turn.last = previous.pick
    elif failure:
        return None
    elif previous:
        turn.is_running = False
    if turn.selected and turn.selected.model == AUTO.model:
        turn.selected = None
    return turn


def plan_for(turn: Turn, pick: Pick, *, is_auto_on: bool) -> RoutePlan:
    if turn.selected:
        rest_on = None if pick == turn.selected else turn.selected
    else:
        rest_on = AUTO if is_auto_on else None
    resume = _RESUME.format(turn.failed[-1].model) if turn.failed else ""
    return RoutePlan(
        model=pick.model, effort=pick.effort, rest_on=rest_on, failed=turn.failed, resume=resume
    )


def _gives_way(failure: Failure) -> bool:
    is_tried_again = failure.will_retry and failure.attempt < FAIL_OVER_AT_ATTEMPT
    return failure.cause not in _FINAL_CAUSES and not is_tried_again


def _measured(request: RouteRequest) -> Turn:
    turn = request.model_copy()
    turn.has_images |= any(map(_IMAGE.search, request.attachments))
    if request.characters is not None:
        unmeasured = ceil(request.characters / CHARACTERS_PER_TOKEN)
        turn.tokens = (request.sent_tokens or PREAMBLE_TOKENS) + unmeasured
    return turn
