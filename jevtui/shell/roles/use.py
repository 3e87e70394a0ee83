"""What a role is given to work with."""

from dataclasses import dataclass, field

from jevtui.shell.call import Call
from jevtui.shell.operations import Kind
from jevtui.shell.options import Arguments
from jevtui.shell.scope import Outcome
from jevtui.shell.table import Program
from jevtui.shell.verbs import is_dry_run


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

    @property
    def is_dry_run(self) -> bool:
        options = (f"{name}={value}" for name, _, value in self.arguments.options)
        return bool(self.program.dry_run) and is_dry_run(list(options), self.program.dry_run)

    def has(self, *options: str) -> bool:
        return self.arguments.value_of(*options) is not None

    def instead_of(self, usual: Kind, kind: Kind, why: str) -> None:
        """The arguments show that the program does less than its entry says."""
        part = self.call.part
        if self.arguments.unlisted or not any(each.kind is usual for each in part.operations):
            return
        part.operations = [each for each in part.operations if each.kind is not usual]
        self.call.does(kind, why, *part.name)
