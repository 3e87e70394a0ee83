"""What every fork in `forking` starts with."""

import gc
import importlib
import pkgutil

# Each fork runs the test runner's own script again.
import pytest  # noqa: F401

import jevtui
from jevtui.client import commands
from jevtui.protocol.messages import Message
from jevtui.settings.table import Table
from jevtui.shell.table import program_names
from tests.support.forking import ForkedEngine


def _build_models(base):
    for model in base.__subclasses__():
        model.model_rebuild()
        _build_models(model)


for module in pkgutil.walk_packages(jevtui.__path__, "jevtui."):
    if not module.name.startswith(("jevtui.__main__", "jevtui.ui.", "jevtui.demo.")):
        importlib.import_module(module.name)
_build_models(Message)
_build_models(Table)
program_names()
commands._spawn = ForkedEngine
gc.freeze()
