import gc
import os
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from jevtui.client import commands
from tests.support import examples, forking  # noqa: F401
from tests.support.judge_double import JudgeDouble
from tests.support.user import User

settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules a worker has imported by then,
# which would give a seeded test other examples in each run.
providers._get_local_constants = lambda: providers._local_constants


def pytest_collection_finish():
    """What has been imported stays, so the garbage collector need not look at it again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _forked_engines():
    with mock.patch.object(commands, "_spawn", forking.ForkedEngine):
        yield
    forking.end_all()


@pytest.fixture
def user(tmp_path):
    """Also shuts the developer's own home, config and keys out of this process."""
    with User(tmp_path) as user, mock.patch.dict(os.environ, user.environment, clear=True):
        yield user


@pytest.fixture
def judge(user):
    with JudgeDouble() as double:
        user.environment |= double.environment
        os.environ.update(double.environment)
        yield double
