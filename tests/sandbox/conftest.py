import pytest

from tests.support.sandbox import Contained


@pytest.fixture
def contained(user):
    return Contained(user)
