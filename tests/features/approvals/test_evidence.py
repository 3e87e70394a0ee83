"""What git could not bring back."""

import json

import pytest

from jevtui.saving import git
from tests.support.deciding import assess, effect_of


@pytest.fixture
def repository(user):
    for name in ("src/a.py", "src/b.py", "src/c.py", "docs/guide.md"):
        user.write(name, "saved\n")
    user.write(".gitignore", "dist/\n*.local\n")
    user.commit_all()
    for name in ("src/a.py", "src/b.py", "src/c.py", "draft.txt", "new/idea.py", "dist/app.js"):
        user.write(name, "not saved\n")
    user.write("tuning.local")
    return user


@pytest.mark.parametrize(
    ("command", "effect", "loses"),
    [
        ("rm -rf src", "hold", "3 files with uncommitted changes (src/a.py, src/b.py, src/c.py)"),
        ("git reset --hard", "hold", "3 files with uncommitted changes"),
        ("git clean -fd", "hold", "2 untracked files"),
        ("git restore src/a.py", "hold", "1 file with uncommitted changes"),
        ("git checkout src", "hold", "3 files with uncommitted changes"),
        ("rm src/[ab].py", "hold", "with uncommitted changes"),
        ("rm -r new", "hold", "1 untracked file (new/idea.py)"),
        ("rm draft.txt", "ask", "1 untracked file"),
        ("rm tuning.local", "ask", "1 ignored path"),
        ("echo x > src/a.py", "allow", "1 file"),
        ("cp docs/guide.md src/a.py", "allow", "1 file"),
        ("mv src gone && rm -rf gone", "hold", "3 files with uncommitted changes"),
        ("mv src /tmp/jevtui-test-nowhere", "hold", "3 files with uncommitted changes"),
        ("find . -name '*.py' -delete", "hold", "3 files with uncommitted changes"),
        ("find src -name '*.py' -exec cp /dev/null {} ';'", "hold", "3 files"),
        ("git ls-files src | xargs truncate -s 0", "hold", "3 files"),
        ("truncate -s 0 src/*.py", "hold", "3 files"),
        ("grep -rl x src | xargs sed -i d", "ask", "3 files"),
        ("mv src dist && rm -rf dist", "hold", "3 files"),
        ("mv src a && mv a node_modules && rm -rf node_modules", "hold", "3 files"),
        ("mv draft.txt x && rm x", "ask", "1 untracked file"),
        ("git checkout other -- draft.txt", "allow", "1 untracked file"),
        ("git restore -s other new", "allow", "1 untracked file"),
        ("git restore '*.py'", "hold", "3 files"),
        ("frob > tuning.local", "ask", "1 ignored path"),
        ("rm -rf dist ~/Pictures", "hold", ""),
        ("git stash clear; rm docs/guide.md", "hold", ""),
        ("rm -rf .git", "hold", ""),
        ("rm -rf .git/refs docs", "hold", ""),
        ("rm absent.txt", "allow", "Nothing that"),
        ("git restore docs/*.md", "allow", "Nothing"),
        ("grep -rl x docs | xargs sed -i s/a/b/", "allow", "Nothing"),
        ("find docs -name '*.md' -delete", "allow", "Nothing"),
        ("rm -rf docs", "allow", "Nothing"),
        ("rm docs/*.md", "allow", "Nothing"),
        ("rm -rf dist", "allow", "Nothing"),
        ("git restore docs/guide.md", "allow", "Nothing"),
        ("echo x > docs/guide.md", "allow", "Nothing"),
    ],
)
def test_a_trusted_project_allows_only_what_can_be_undone(repository, command, effect, loses):
    facts, plan = assess(repository, command, trusted=True)

    assert plan.effect == effect
    assert loses in facts.loses if loses else not facts.loses


def test_a_folder_is_build_output_only_if_git_ignores_it(repository):
    repository.write("build/notes.txt")
    repository.write("docs/__pycache__/a.pyc")

    assert effect_of(repository, "rm -rf build", trusted=True) == "ask"
    assert effect_of(repository, "rm -rf docs/__pycache__", trusted=True) == "allow"


def test_a_search_may_find_gits_own_files(user):
    user.commit_all()

    assert effect_of(user, "find . -type f -exec sed -i d {} +", trusted=True) == "ask"
    assert effect_of(user, "find . -name index -delete", trusted=True) == "ask"
    assert effect_of(user, "find src -type f -exec sed -i d {} +", trusted=True) == "allow"


def test_a_clean_project_still_has_its_history_to_lose(user):
    user.commit_all()

    assert assess(user, "rm -rf ../project").facts.loses.startswith("1 repository with its history")


def test_what_is_only_staged_can_be_lost_where_no_file_is(repository):
    repository.git("add", "draft.txt")
    (repository.project / "draft.txt").unlink()

    assert effect_of(repository, "git rm -f draft.txt", trusted=True) == "hold"


def test_a_patch_that_deletes_unsaved_work_is_no_ordinary_edit(repository):
    assert effect_of(repository, "src/a.py", action="edit") == "allow"
    assert effect_of(repository, "src/a.py", action="edit", removes=["src/a.py"]) == "hold"


def test_the_judge_is_told_what_would_be_lost(repository, judge):
    assess(repository, "rm draft.txt")

    assert json.loads(judge.requests[0])["state"]["would_lose"] == "1 untracked file (draft.txt)"


def test_a_git_that_hangs_allows_nothing(repository, monkeypatch):
    monkeypatch.setattr(git, "MAX_GIT_SECONDS", 0)

    assert effect_of(repository, "rm -rf docs", trusted=True) == "hold"
    assert effect_of(repository, "rm -rf dist", trusted=True) == "ask"


def test_changes_that_git_was_told_to_overlook_are_not_taken_as_saved(repository):
    repository.git("update-index", "--assume-unchanged", "docs/guide.md")
    repository.write("docs/guide.md", "changed\n")

    assert effect_of(repository, "rm -rf docs", trusted=True) == "hold"


def test_gathering_runs_nothing_that_the_repository_configures(repository):
    witness = repository.home / "ran"
    for key in ("core.fsmonitor", "filter.x.clean", "filter.y.process"):
        repository.git("config", key, f"touch {witness}; false")
    repository.write(".gitattributes", "a.py filter=x\nb.py filter=y\n")
    for name in ("src/a.py", "src/b.py"):
        # The same size as what was saved, so that git has to read the file.
        repository.write(name, "SAVED\n")

    facts, _ = assess(repository, "rm -rf src")

    assert "3 files" in facts.loses
    assert not witness.exists()
    repository.run("git", "status")
    assert witness.exists()
