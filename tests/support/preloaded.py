"""What every fork in `forking` starts with."""

import gc
import importlib
import pkgutil

# Each fork runs the test runner's own script again.
import pytest  # noqa: F401
from pydantic import BaseModel

import jevtui
from jevtui.client import commands
from jevtui.secrets.values import scrub
from jevtui.shell.table import program_names
from tests.support.forking import ForkedEngine


def _build_models(base):
    for model in base.__subclasses__():
        if model.__module__.startswith("jevtui."):
            model.model_rebuild()
        _build_models(model)


for module in pkgutil.walk_packages(jevtui.__path__, "jevtui."):
    if not module.name.startswith(("jevtui.__main__", "jevtui.ui.", "jevtui.demo.")):
        importlib.import_module(module.name)
# httpx loads these at its first request.
for name in ("httpcore", "anyio._backends._asyncio", "certifi"):
    importlib.import_module(name)
_build_models(BaseModel)
program_names()
scrub("Compiles the patterns: token = 1")
commands._spawn = ForkedEngine
gc.freeze()
