"""Whether there is a judge, whether it answers, and what could serve as one."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import suppress

from jevtui.client.checks.check import RESTART_ENGINE, Check, Offer, Situation
from jevtui.client.commands import call
from jevtui.client.handover import hand_over_variables
from jevtui.client.needs import waiting_for_a_judge
from jevtui.client.offers import chat_judge
from jevtui.errors import JevtuiError
from jevtui.judge.credentials import has_login
from jevtui.judge.faults import Fault
from jevtui.judge.providers import PROVIDERS, named_deployment
from jevtui.locations import Locations
from jevtui.opencode.catalog import chat_model
from jevtui.protocol.config import SetValues
from jevtui.protocol.judge import JudgeLimit, Ping
from jevtui.protocol.messages import Status
from jevtui.settings.models import Settings

_FROM_A_SHELL = (
    "The engine had no such key, and now has this shell's until it stops. To make that last, set "
    "`provider`, and keep the key in OpenCode's login or in `.jev-key` beside its config."
)


def check_judges(situation: Situation) -> Iterator[Check]:
    locations, settings, status = situation.locations, situation.settings, situation.status
    if settings is None:
        yield Check("judge", "note", "Not checked until the config is valid.")
        return
    if status is None:
        yield Check("judge", "note", "Not checked without the engine.")
        return
    if jev := _jev(locations, settings, status):
        yield jev
        if jev.state == "ok":
            yield from _input_limit(locations)
    if settings.fallback_model:
        yield _chat_model(locations, settings.fallback_model, "fallback" if jev else "judge")
    elif not jev:
        yield _no_judge(situation, settings)


def _no_judge(situation: Situation, settings: Settings) -> Check:
    text = "None: what jevtui cannot settle comes to you."
    if idle := waiting_for_a_judge(settings.for_project(str(situation.directory))):
        text += f" These are on, but need one: {', '.join(idle)}."
    mend = "To add one, set TYPESAFE_API_KEY, or `provider` or `fallbackModel` in the config."
    offers = list(_keys_on_offer(situation.locations))
    if model := asyncio.run(chat_model(situation.locations)):
        offers.append(chat_judge(model))
    return Check("judge", "note", text, mend, tuple(offers))


def _jev(locations: Locations, settings: Settings, before: Status) -> Check | None:
    is_handed_over = hand_over_variables(locations)
    try:
        status = Status.model_validate(call(locations, "engine.status"))
    except JevtuiError as error:
        return Check("judge", "fault", str(error))
    if problem := status.problems.get("judge"):
        return Check("judge", "fault", problem, "" if is_handed_over else f"Then: {RESTART_ENGINE}")
    if not is_handed_over and named_deployment(settings, os.environ):
        text = f"The engine judges with {status.judge or 'nothing'}, and this shell names another."
        return Check("judge", "fault", text, RESTART_ENGINE)
    if status.judge in ("", settings.fallback_model):
        return None
    try:
        ping = Ping.model_validate(call(locations, "judge.ping"))
    except JevtuiError as error:
        return Check("judge", "fault", f"{status.judge}: {error}")
    text = f"{status.judge} answered as {ping.model} in {ping.ms:.0f} ms"
    if ping.key_source:
        text += f", with the key from {ping.key_source}"
    return Check("judge", "ok", text, "" if before.judge == status.judge else _FROM_A_SHELL)


def _input_limit(locations: Locations) -> Iterator[Check]:
    """A server that refuses what is too long, as Jev does, needs no line."""
    try:
        limit = JudgeLimit.model_validate(call(locations, "judge.limit"))
    except JevtuiError as error:
        yield Check("input", "note", f"How much the judge reads could not be measured. {error}")
        return
    match limit.behaviour:
        case "reads":
            yield Check("input", "ok", f"The judge reads at least {limit.tokens:,} tokens.")
        case "cuts":
            text = f"The judge ignores everything after about {limit.tokens:,} tokens."
            effect = "Pages are screened in smaller windows, and longer requests come to you."
            yield Check("input", "note", text, effect)
        case "unknown":
            text = "Neither its token counts nor its answers show if the judge cuts its input."
            yield Check("input", "note", text, "Check that it takes 32,000 tokens or refuses more.")


def _chat_model(locations: Locations, model: str, link: str) -> Check:
    try:
        ping = Ping.model_validate(call(locations, "judge.ping", fallback=True))
    except JevtuiError as error:
        if str(error).startswith(Fault.NO_OPENCODE.value):
            return Check(link, "note", f"{model}: {error}", "Start OpenCode, then check again.")
        return Check(link, "fault", f"{model}: {error}")
    return Check(link, "ok", f"{model}, a chat model, answered in {ping.ms:.0f} ms")


def _keys_on_offer(locations: Locations) -> Iterator[Offer]:
    """A key that also serves chat switches nothing on by itself."""
    for name, provider in PROVIDERS.items():
        source = provider.key_variable if os.environ.get(provider.key_variable) else ""
        with suppress(JevtuiError):
            if not source and has_login(name, locations):
                source = f"OpenCode's {name} login"
        if source:
            terms = "What is judged is then scrubbed, sent there and billed to it."
            edit = SetValues(values={"provider": name})
            yield Offer(f"Judge with {name}", f"{source} could serve", terms, edit)
