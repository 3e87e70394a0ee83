"""The local stages, as a process of their own: one JSON request in, one JSON answer out.

In a thread they would hold the interpreter's lock, and so delay other sessions' approvals.
"""

import gc
import json
import sys

from jevtui.errors import JevtuiError
from jevtui.features.find.ranking import rank


def _passages(question: str, workspace: str, paths: list[str], most: int) -> object:
    # Imported late: ranking does without the scrubber.
    from jevtui.features.find.passages import passages_of

    return passages_of(question, workspace, paths, most)


def main() -> None:
    gc.disable()
    stage, arguments = json.load(sys.stdin)
    try:
        print(json.dumps(rank(**arguments) if stage == "rank" else _passages(**arguments)))
    except JevtuiError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
