import os

import pytest

from tests.support.user import REPOSITORY


@pytest.fixture
def user(user):
    """With no OpenCode on the path, which Setup's checks would start."""
    os.environ["PATH"] = os.environ["PATH"].replace(f"{REPOSITORY / 'node_modules/.bin'}:", "")
    return user
