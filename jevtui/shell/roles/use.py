"""What a role is given to work with."""

from dataclasses import dataclass, field

from jevtui.shell.call import Call
from jevtui.shell.options import Arguments
from jevtui.shell.scope import Outcome
from jevtui.shell.table import Program


@dataclass
class Use:
    """One program's use of its arguments."""

    call: Call
    program: Program
    arguments: Arguments
    # The main spelling of its last word.
    name: str
    sources: list[str] = field(default_factory=list)
    moves: bool = False
    # That of the command that this one wraps.
    outcome: Outcome | None = None
