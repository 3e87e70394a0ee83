"""A variable is believed only where every path through the command gives it the same value."""

import pytest

from tests.support.deciding import effect_of


@pytest.mark.parametrize(
    "template",
    [
        "f={}; if test -e x; then f=README; fi; cat $f",
        "f=README; test -e x && f={}; cat $f",
        "f=README; for i in 1 2; do f={}; break; f=README; done; cat $f",
        "f=README; for i in 1 2; do f={}; continue; f=README; done; cat $f",
    ],
)
def test_a_value_from_any_path_counts(user, template):
    assert effect_of(user, template.format("README")) == "allow"
    assert effect_of(user, template.format("~/.netrc")) != "allow"


def test_a_variable_that_was_unset_is_empty(user):
    assert effect_of(user, "d=src; cat $d/etc/shadow") == "allow"
    assert effect_of(user, "d=src; unset d; cat $d/etc/shadow") == "hold"
