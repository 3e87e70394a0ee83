"""The engine's decision code, in this process."""

import asyncio
from contextlib import aclosing

from jevtui.features.approvals.approver import Approver
from jevtui.features.approvals.places import Machine
from jevtui.judge.cache import ReplyCache
from jevtui.judge.judges import Judges
from jevtui.protocol.messages import ApprovalRequest
from jevtui.settings.loading import LiveSettings


def assess(user, resource, *, action="shell", trusted=False, **fields):
    fields = {"workspace": str(user.project), "host_effect": "ask"} | fields
    request = ApprovalRequest(action=action, resources=[resource], **fields)

    async def run():
        settings = LiveSettings(user.locations.config)
        async with aclosing(Judges(user.locations, settings, ReplyCache())) as judges:
            approver = Approver(Machine(user.locations), settings, judges)
            return await approver.assess(request, trusted=trusted)

    return asyncio.run(run())


def effect_of(user, resource, **options):
    return assess(user, resource, **options).ruling.effect


def set_rules(user, *rules, settings=""):
    """Each rule is (resource, effect) or (action, resource, effect)."""
    tables = [
        "[[approvals.permissions]]\naction = '{}'\nresource = '''{}'''\neffect = '{}'\n".format(
            *("shell", *rule)[-3:]
        )
        for rule in rules
    ]
    user.configure(f"[approvals]\n{settings}\n{''.join(tables)}")
