"""The end of `jevtui install`: a chat model as the judge, and the models that Auto routes among."""

import asyncio
import os

import click

from jevtui.cli.output import say, wrapped
from jevtui.client.config import edit_config
from jevtui.client.offers import ROUTING_TERMS, chat_judge, routing_among
from jevtui.judge.providers import named_deployment
from jevtui.locations import Locations
from jevtui.opencode.catalog import catalog, chat_model
from jevtui.settings.loading import load_settings

MODELS_LISTED = 30


def offer_models(locations: Locations, *, may_ask: bool) -> None:
    """Only to a person who has no judge. Nothing is switched on without their own yes."""
    settings = load_settings(locations.config)
    if settings.fallback_model or named_deployment(settings, os.environ):
        return
    say("\nThere is no judge: what jevtui cannot settle comes to you, and no page is screened.")
    if not (model := asyncio.run(chat_model(locations))):
        say("The dashboard's Setup can make one of OpenCode's models the judge.")
        return
    offer = chat_judge(model)
    say(wrapped(f"{offer.ground}. {offer.terms}"))
    if not (may_ask and click.confirm(f"{offer.label}?")):
        say(f"To use it: {offer.command}")
        return
    edit_config(locations, offer.edit)
    say(f"{model} judges from now on.")
    if not settings.auto.candidates:
        say(wrapped(f"\nThe judge can also give easy prompts to a cheaper model. {ROUTING_TERMS}"))
        if click.confirm("Pick models for that?") and (models := _pick(catalog())):
            edit_config(locations, routing_among(models))
            say(f"Auto chooses among {', '.join(models)}.")


def _pick(models: list[str]) -> list[str]:
    numbered = {str(number): name for number, name in enumerate(models[:MODELS_LISTED], 1)}
    for number, name in numbered.items():
        say(f"{number:>4}  {name}")
    if len(models) > len(numbered):
        say(f"      and {len(models) - len(numbered):,} more, which `opencode models` lists")

    def named(answer: str) -> list[str]:
        names = [numbered.get(word, word) for word in answer.replace(",", " ").split()]
        if unknown := [name for name in names if name not in models]:
            raise click.BadParameter(f"OpenCode has no model {unknown[0]!r}.")
        return list(dict.fromkeys(names))

    picked: list[str] = click.prompt(
        "Their numbers or names", default="", show_default=False, value_proc=named
    )
    return picked
