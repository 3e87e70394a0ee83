"""What is read from git's files agrees with what git says."""

import os

import pytest

from jevtui.git_folders import common_folder, own_folder, work_tree_of
from tests.support.trees import repository, sh

SUBMODULE = "git -c protocol.file.allow=always submodule add ../other sub"


@pytest.mark.parametrize(
    ("prepare", "folder"),
    [
        ("", "src"),
        ("git worktree add -d '../a tree '", "../a tree /src"),
        ("git worktree add inner; sed -i.old 's/$/\r/' inner/.git", "inner"),
        (SUBMODULE, "sub"),
        (f"{SUBMODULE}; git -C sub worktree add ../../of-sub", "../of-sub"),
        ("git init --separate-git-dir ../apart", "src"),
        ("mv .git ../linked; ln -s ../linked .git", "src"),
    ],
)
def test_the_folders_are_those_that_git_uses(tmp_path, prepare, folder):
    repository(tmp_path / "other", {"o.txt": "o"})
    project = repository(tmp_path / "project", {"src/a.py": "a"})
    sh(project, prepare)
    start = (project / folder).resolve()
    told = sh(start, "git rev-parse --show-toplevel --git-dir --git-common-dir").splitlines()

    top = work_tree_of(str(start))
    found = [top, own_folder(top), common_folder(top)]
    assert list(map(os.path.realpath, found)) == [os.path.realpath(start / each) for each in told]
