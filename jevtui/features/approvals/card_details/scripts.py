"""The scripts and the bodies of tasks that a command line runs."""

import os
from collections.abc import Iterator
from itertools import pairwise

from jevtui.features.approvals.card_details.readable import read_start, why_withheld
from jevtui.features.approvals.facts import Facts
from jevtui.features.approvals.places import Place, is_within
from jevtui.features.approvals.shown_text import task_files
from jevtui.protocol.evidence import Evidence
from jevtui.secrets.names import is_code
from jevtui.shell.operations import CHANGES, Kind, Part
from jevtui.shell.task_files.recipes import UNRESOLVED
from jevtui.shell.words import is_exact, shown
from jevtui.text import file_size

MAX_OPENED_SCRIPTS = 20
# More than a card carries, so that a secret at the card's end is still seen whole.
MAX_OPENED_BYTES = 200_000
_SHELLS = frozenset({("sh",), ("bash",), ("zsh",), ("dash",)})


def code_evidence(facts: Facts) -> Iterator[Evidence]:
    opened: set[str] = set()
    for part in facts.parts:
        if part.bodies:
            yield _task(part, facts)
        for place in map(facts.places.locate, _scripts_of(part)):
            if place.path in opened:
                continue
            opened.add(place.path)
            if len(opened) > MAX_OPENED_SCRIPTS:
                yield Evidence(kind="code", title="More scripts are not shown")
                return
            yield from _script(place, _is_changed_before(part, place, facts), facts)


def _task(part: Part, facts: Facts) -> Evidence:
    title = f"`{shown(part.text)}` runs"
    for place in task_files(facts):
        if why := why_withheld(place, facts):
            return Evidence(kind="code", title=f"{title} a task from {place.name}, but {why}")
    body = shown("\n".join(part.bodies).replace(UNRESOLVED, "…"))
    return Evidence(kind="code", title=title, lines=tuple(body.strip().split("\n")))


def _scripts_of(part: Part) -> list[str]:
    kinds = {operation.kind for operation in part.operations}
    # An interpreter with no code in its arguments runs what is redirected to it.
    is_interpreter = Kind.INLINE in kinds or part.name in _SHELLS
    is_fed = is_interpreter and set(part.arguments) <= {"-", "-s"}
    paths = [each.path for each in part.operations if each.kind is Kind.RUN and each.path]
    paths += [each.path for each in part.operations if each.kind is Kind.READ and is_fed]
    words = []
    if Kind.RUN in kinds and not paths:
        modules = [word for option, word in pairwise(part.arguments) if option == "-m"][:1]
        stems = [module.replace(".", "/") for module in modules]
        words = [stem + end for stem in stems for end in (".py", "/__main__.py")]
        words = words or list(filter(is_code, part.arguments))
    elif part.parent and Kind.UNKNOWN in kinds and not paths:
        # As in `uv run repro.py`.
        words = list(filter(is_code, part.argv[:1]))
    guesses = [os.path.join(folder, word) for folder in part.directories for word in words]
    # `npm run dev` hands the project's server to an interpreter.
    guesses += [each.path for each in part.operations if each.kind is Kind.SERVE]
    paths += [path for path in guesses if is_exact(path) and os.path.isfile(path)]
    # After `cd a;` the script is in one of two folders.
    return [path for path in paths if is_exact(path) and os.path.lexists(path)] or paths


def _is_changed_before(part: Part, script: Place, facts: Facts) -> bool:
    earlier = set(facts.parts[: facts.parts.index(part)])
    return any(
        finding.part in earlier
        and finding.part.name != ("chmod",)
        and finding.operation.kind in CHANGES
        and finding.place
        and is_within(script.path, finding.place.path.partition("/**")[0])
        for finding in facts.findings
    )


def _script(place: Place, is_changed: bool, facts: Facts) -> Iterator[Evidence]:
    if why := why_withheld(place, facts):
        yield Evidence(kind="code", title=f"{place.name} is not shown: {why}")
    elif (content := read_start(place.path, MAX_OPENED_BYTES)) is None:
        if not is_changed and not os.path.isdir(place.path):
            why = "it cannot be read" if os.path.lexists(place.path) else "it is not there now"
            yield Evidence(kind="code", title=f"{place.name} is not shown: {why}")
    elif b"\0" in content[:1024]:
        yield Evidence(kind="code", title=f"{place.name} is not text")
    else:
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").rstrip()
        unread = os.path.getsize(place.path) - len(content)
        yield Evidence(
            kind="code",
            title=place.name + (", before this command changes it" if is_changed else ""),
            lines=tuple(text.split("\n")),
            cut=f"{file_size(unread)} more" if unread > 0 else "",
        )
