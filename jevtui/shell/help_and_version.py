"""A lone `--help` or `--version`, and the projects in which even that runs their code."""

from jevtui.shell.call import Call
from jevtui.shell.operations import CHANGES, Kind
from jevtui.shell.table import Program
from jevtui.shell.words import is_exact


def explains_itself(name: tuple[str, ...], program: Program, flag: str) -> bool:
    """Whether a command's only argument has it describe itself."""
    does = program.behaviour.does
    if name[0] == "git" and len(name) == 2:
        return flag == "--help"
    if len(name) > 1 or (does and does[0] is Kind.DANGER):
        return False
    if flag == "--help":
        return not (program.tasks or (does and does[0] is Kind.TASK))
    return bool(program.version) and flag in ("--version", program.version)


def note_diversion(call: Call, program: Program) -> None:
    """A command that seems only to look still needs trust, if the project can have it run code."""
    only_looks = all(each.kind is Kind.LIST for each in call.part.operations)
    if program.diverted_by and only_looks and _is_diverted(call, program):
        call.touches(Kind.TASK, ".", "loads the project's settings, which can run code")


def _is_diverted(call: Call, program: Program) -> bool:
    if not all(map(is_exact, call.scope.directories)) or call.has_done(*CHANGES):
        return True
    folders = [up for each in call.scope.directories for up in call.folders_up_from(each)]
    return any(
        text in (call.disk.read(path) or "") if text else call.disk.exists(path)
        for folder in folders
        # What is in the home directory is the person's own.
        if folder != call.home
        for file, _, text in (marker.partition("#") for marker in program.diverted_by)
        for path in [f"{folder}/{file}"]
    )
