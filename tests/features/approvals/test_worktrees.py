import pytest

from tests.support.deciding import effect_of


@pytest.fixture
def repository(user):
    user.write(".gitignore", "__pycache__/\n*.db\n")
    user.commit_all()
    return user


def test_a_worktree_in_a_usual_place_is_added_unasked_only_with_trust(repository):
    for command in (
        "git worktree add ../project-main HEAD",
        "git worktree add -b fix ../project.worktrees/fix",
        "git worktree add --detach .worktrees/old HEAD~1",
        "git worktree add /tmp/a-new-worktree-of-this-test",
    ):
        assert effect_of(repository, command, trusted=True) == "allow", command
        assert effect_of(repository, command) != "allow", command


def test_a_worktree_anywhere_else_is_not(repository):
    repository.write("../other-project/.git/HEAD")
    repository.git("branch", "taken")
    for command in (
        "git worktree add ../bin",
        "git worktree add ../node_modules",
        "git worktree add ../.config/some-tool",
        "git worktree add .vscode",
        "git worktree add ../other-project",
        "git worktree add ../other-project/new",
        "git worktree add ../../far-away",
        "git worktree add -B taken ../project-main",
        "git worktree add --lock --reason ../project-main ../bin",
        "git worktree add --force ../project-main taken",
        "git --git-dir=../other-project/.git worktree add ../project-main",
        "GIT_DIR=../other-project/.git git worktree add ../project-main",
        "git worktree add ../project-main $(cat options)",
        "echo -B taken | xargs git worktree add ../project-main",
        "git worktree add ../project-main >> ../notes",
        "git worktree add ../project-$(cat name)",
        "git -C ../other-project worktree add ../project-main",
    ):
        assert effect_of(repository, command, trusted=True) != "allow", command


def test_a_worktree_is_removed_unasked_only_while_it_holds_no_work(repository):
    def is_allowed(before=""):
        command = f"{before}git worktree remove ../project-old"
        return effect_of(repository, command, trusted=True) == "allow"

    repository.git("worktree", "add", "--detach", "../project-old")
    repository.write("../project-old/__pycache__/app.pyc", "compiled")
    assert is_allowed()
    assert not is_allowed("mv mine.db ../project-old/ && ")
    data = repository.write("../project-old/mine.db", "rows")
    assert not is_allowed()
    data.unlink()
    repository.git("-C", "../project-old", "commit", "--allow-empty", "-m", "On no branch")
    assert not is_allowed()
