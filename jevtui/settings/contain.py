"""The options of containment."""

import os
from typing import Annotated

from pydantic import AfterValidator, Field

from jevtui.settings.table import Switch


def _a_path(path: str) -> str:
    if not path or "\0" in path:
        raise ValueError("should be a path")
    return path


def _outside_the_project(path: str) -> str:
    if not os.path.isabs(real := os.path.expanduser(_a_path(path))):
        raise ValueError("should start with / or ~")
    if os.path.commonpath([real, os.path.expanduser("~")]) == os.path.normpath(real):
        raise ValueError("should not hold the whole home directory")
    return path


class Contain(Switch):
    enabled: bool = Field(
        default=True, description="Run code that jevtui cannot read in a sandbox, unasked."
    )
    tasks: bool = Field(default=False, description="Contain a trusted project's tasks too.")
    readable: list[Annotated[str, AfterValidator(_a_path)]] = Field(
        default=[], description="More folders to show, or secret files of the project."
    )
    writable: list[Annotated[str, AfterValidator(_outside_the_project)]] = Field(
        default=[], description="Folders outside the project to write in, with no review or undo."
    )
