"""A small run of `benchmarks.load`."""

import pytest

from tests.support.crowd import MIXED, Crowd


@pytest.mark.slow
async def test_each_request_of_a_crowd_gets_one_answer_and_one_row(user, judge):
    async with Crowd(user, judge, clients=20) as crowd:
        await crowd.send_while_reading(1500, MIXED)

        await crowd.check()

    assert len(crowd.effects) == 1500
    assert crowd.deciders.keys() >= {"local", "gate", "judge", "person"}
