import gc
import os

import pytest

from tests.support.user import REPOSITORY


@pytest.fixture(scope="module", autouse=True)
def rare_collections():
    """Textual makes many small objects. The real dashboard puts off collecting them too."""
    before = gc.get_threshold()
    gc.set_threshold(100_000, *before[1:])
    yield
    gc.set_threshold(*before)


@pytest.fixture
def user(user):
    """With no OpenCode on the path, which Setup's checks would start."""
    os.environ["PATH"] = os.environ["PATH"].replace(f"{REPOSITORY / 'node_modules/.bin'}:", "")
    return user
