"""The engine's decision code, in this process."""

import asyncio
from collections import namedtuple
from contextlib import aclosing
from dataclasses import replace

from jevtui.features.approvals.places import Machine
from jevtui.features.approvals.planner import Planner
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import ApprovalRequest
from jevtui.settings.loading import LiveSettings


class Assessed(namedtuple("Assessed", "facts plan")):
    def __repr__(self):
        # `asyncio.run` takes the repr of its result, and that of a long command's facts is huge.
        return f"{self.plan.effect} by {self.plan.by}: {self.plan.reason}"


def assess(user, resource, *, action="shell", trusted=False, person_answers=True, **fields):
    fields = {"workspace": str(user.project), "host_effect": "ask"} | fields
    request = ApprovalRequest(action=action, resources=[resource], **fields)

    async def run():
        settings = LiveSettings(user.locations.config)
        async with aclosing(Judges(user.locations, settings, ReplyCache())) as judges:
            planner = Planner(Machine(user.locations), settings, judges)
            facts = replace(await planner.gather(request), person_answers=person_answers)
            return Assessed(*await planner.plan(facts.trusting() if trusted else facts))

    return asyncio.run(run())


def effect_of(user, resource, **options):
    return assess(user, resource, **options).plan.effect


def set_rules(user, *rules, settings=""):
    """Each rule is (resource, effect) or (action, resource, effect)."""
    tables = [
        "[[approvals.permissions]]\naction = '{}'\nresource = '''{}'''\neffect = '{}'\n".format(
            *("shell", *rule)[-3:]
        )
        for rule in rules
    ]
    user.configure(f"[approvals]\n{settings}\n{''.join(tables)}")
