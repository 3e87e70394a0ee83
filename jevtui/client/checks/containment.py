"""Whether code that jevtui cannot read can run contained."""

import os
from collections.abc import Iterator

from jevtui.client.checks.check import Check, Situation
from jevtui.projects import checkout_of, is_within, real_path
from jevtui.sandbox.sandbox import Sandbox

_GET_IT = (
    "Get bubblewrap 0.11 or later with `sudo apt install bubblewrap`, dnf or pacman. "
    "docs/reference/containment.md covers Ubuntu 24.04 and Docker."
)


def check_containment(situation: Situation) -> Iterator[Check]:
    directory, home = real_path(situation.directory), real_path(situation.locations.home)
    if situation.settings and not situation.settings.for_project(directory).contain.enabled:
        yield Check("sandbox", "ok", "Switched off by `contain.enabled`.")
        return
    sandbox, root = Sandbox.of(situation.locations), checkout_of(directory, home).root
    is_project = not is_within(home, root) and os.path.lexists(f"{root}/.git")
    if not (problem := sandbox.problem(root if is_project else None)):
        yield Check("sandbox", "ok", "Code that jevtui cannot read runs contained, unasked.")
        return
    text = f"{problem} So scripts and unknown programs are asked about, and then run unconfined."
    yield Check("sandbox", "note", text, _GET_IT if "bubblewrap" in problem else "")
