"""The System One client: typed questions in, validated probabilities out."""

import sys

# httpx imports its own command line whenever rich is installed, which takes as long as the rest
# of it. It does without if that import fails, as this makes it.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
