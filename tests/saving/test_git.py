"""Git is run without anything that a repository configures, however lately it was configured."""

import pytest

from jevtui.saving.git import Git
from tests.support.trees import repository, sh


@pytest.mark.parametrize(
    ("prepare", "where"),
    [
        ("", ""),
        ("", "--global"),
        ("git config extensions.worktreeConfig true", "--worktree"),
        ("git config include.path more", "--file .git/more"),
    ],
)
def test_a_filter_that_is_added_between_two_looks_does_not_run(user, prepare, where):
    root = repository(user.project, {"a.txt": "a\n", ".gitattributes": "* filter=probe\n"})
    sh(root, prepare)
    assert Git(str(root)).status() == []

    sh(root, f"unset GIT_CONFIG_GLOBAL; git config {where} filter.probe.clean 'touch ran; cat'")
    sh(root, "echo b > a.txt")

    assert [line.split(" ")[-1] for line in Git(str(root)).status()] == ["a.txt"]
    assert not (root / "ran").exists()
