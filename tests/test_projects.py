"""A project is a repository: its root, its worktrees and its submodules, and nothing else."""

import os
import shutil
import subprocess

import pytest

from jevtui.projects import project_of, worktrees_of
from tests.support.deciding import assess, effect_of, set_rules

PUSH = "git push --force-with-lease"


@pytest.fixture
def repository(user):
    for name in ("packages/web/index.js", "packages/api/index.js", "migrations/1.sql"):
        user.write(name, "1\n")
    user.commit_all()
    return user


def add_worktree(user, path):
    user.git("worktree", "add", "-q", "--detach", path)
    return path


def new_repository(user, path):
    user.write(path / "file", "1\n")
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Save"]):
        user.git("-C", path, *arguments)
    return path


def trust(user, folder, more=""):
    user.configure(f'[projects."{folder}"]\ntrusted = true\n{more}')


def edit(user, path, workspace):
    return effect_of(user, str(path), action="edit", workspace=str(workspace))


def test_a_start_in_one_package_reaches_the_others(repository):
    web = repository.project / "packages/web"

    assert edit(repository, "../api/index.js", web) == "allow"
    assert edit(repository, "../../../notes.txt", web) == "hold"
    assert edit(repository, "../../.git/config", web) == "hold"
    for command in ("rm -rf ../..", "rm -rf ..", "rm -rf ."):
        assert effect_of(repository, command, workspace=str(web), trusted=True) == "hold"


@pytest.mark.parametrize(
    "place", ["elsewhere", ".local/share/opencode/worktree/a/b", "project/.opencode/trees/b"]
)
def test_a_worktree_is_the_same_project(repository, place):
    worktree = add_worktree(repository, repository.home / place)
    trust(repository, repository.project)

    assert project_of(worktree / "src") == str(repository.project)
    assert worktrees_of(str(repository.project)) == [str(worktree)]
    assert effect_of(repository, "pytest", workspace=str(worktree)) == "allow"
    assert effect_of(repository, f"cd {worktree} && pytest") == "allow"
    assert edit(repository, worktree / "src/app.py", repository.project) == "allow"
    for guarded in (".git", ".env", "opencode.json"):
        assert edit(repository, guarded, worktree) == "hold"


def test_a_submodule_belongs_to_its_superproject(repository):
    library = new_repository(repository, repository.home / "library")
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")

    assert project_of(repository.project / "lib") == str(repository.project)


def test_worktrees_of_a_bare_repository_are_one_project(repository):
    bare, one, two = (repository.home / name for name in ("bare.git", "one", "two"))
    repository.git("clone", "-q", "--bare", ".", bare)
    for worktree in (one, two):
        repository.git("-C", bare, "worktree", "add", "-q", "--detach", worktree)

    assert edit(repository, two / "src/app.py", one) == "allow"


def test_no_file_in_a_folder_makes_it_part_of_a_trusted_project(repository):
    worktree = add_worktree(repository, repository.home / "real")
    trust(repository, repository.project)
    for name, target in [("a", ".git"), ("b", ".git/worktrees/real"), ("c", ".git/modules/c")]:
        repository.write(repository.home / name / ".git", f"gitdir: {repository.project / target}")
        assert effect_of(repository, "pytest", workspace=str(repository.home / name)) == "ask"
    assert effect_of(repository, "pytest", workspace=str(worktree)) == "allow"


def test_a_repository_in_the_home_directory_is_no_project(user):
    user.git("-C", user.home, "init", "-q")

    assert project_of(user.project) == str(user.project)
    assert edit(user, "../notes.txt", user.project) == "hold"


@pytest.mark.parametrize(
    ("workspace", "name"),
    [(".ssh", "authorized_keys"), ("project/.git", "config"), (".config/opencode", "plugins/a.js")],
)
def test_guarded_names_are_told_by_their_whole_path(repository, workspace, name):
    assert edit(repository, name, repository.home / workspace) == "hold"


def test_a_project_may_be_kept_in_a_folder_called_secrets(user):
    assert edit(user, "data.json", new_repository(user, user.home / "secrets/app")) == "allow"


def test_a_plan_may_be_written_and_a_plugin_may_not(repository):
    assert edit(repository, ".opencode/plans/x.md", repository.project) == "allow"
    for name in ("plans/x.js", "plugins/x.md", "plans/../agents/x.md"):
        assert edit(repository, f".opencode/{name}", repository.project) == "hold"


def test_a_projects_rule_covers_only_what_lands_in_it(repository):
    worktree = add_worktree(repository, repository.home / "tree")
    new_repository(repository, repository.home / "web")
    new_repository(repository, repository.project / "vendored")
    rules = [f'{{resource = "{each}", effect = "allow"}}' for each in (PUSH, "git *")]
    trust(repository, repository.project, f"approvals.permissions = [{rules[1]}, {rules[0]}]")

    for here in ("", "cd src && ", f"cd {worktree} && "):
        assert effect_of(repository, here + PUSH) == "allow"
    for elsewhere in ("cd ../web && ", "cd vendored && ", 'cd "$OTHER" && ', "env -C ../web "):
        assert effect_of(repository, elsewhere + PUSH) == "hold"
    assert effect_of(repository, PUSH, workdir="../web") == "hold"
    assert effect_of(repository, "git -C ../web commit -m x") != "allow"


def test_a_rules_path_is_from_the_start_or_from_the_root(repository):
    worktree = add_worktree(repository, repository.home / "tree")
    set_rules(repository, ("edit", "migrations/*", "deny"), ("edit", "index.js", "deny"))
    web = repository.project / "packages/web"

    for path in ("../../migrations/1.sql", worktree / "migrations/1.sql", "index.js"):
        assert edit(repository, path, web) == "deny"


def test_trust_is_given_to_and_taken_from_the_whole_repository(repository):
    web = repository.project / "packages/web"
    repository.jevtui("trust", web, check=True)
    assert effect_of(repository, "pytest") == "allow"

    trust(repository, web)
    repository.jevtui("trust", "--revoke", check=True)
    assert effect_of(repository, "pytest", workspace=str(web)) == "ask"


@pytest.mark.parametrize(
    ("folder", "effect"),
    [("src", "allow"), ("../tree", "allow"), ("~/.ssh", "hold"), (".git", "hold"), ("..", "hold")],
)
def test_a_session_moves_freely_only_within_its_project(repository, folder, effect):
    add_worktree(repository, repository.home / "tree")

    assert effect_of(repository, folder, action="session_move", host_effect="allow") == effect


@pytest.fixture
def disk_that_ignores_case(tmp_path):
    folder, image = tmp_path.resolve() / "disk", tmp_path / "disk.img"
    folder.mkdir()
    if (tmp_path / "DISK").exists():
        yield folder
        return
    if os.geteuid() or not shutil.which("mount.exfat-fuse"):
        pytest.skip("on Linux, such a disk takes root and exfat-fuse")
    image.write_bytes(bytes(8 * 2**20))
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    if subprocess.run(["mount", "-t", "exfat-fuse", "-o", "loop", image, folder]).returncode:
        pytest.skip("this machine cannot mount a disk image")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_another_spelling_of_a_name_is_the_same_file(disk_that_ignores_case, user):
    project = disk_that_ignores_case / "app"
    user.write(project / "src/app.py", "committed\n")
    user.write(project / "Café/1.sql")
    new_repository(user, project)
    user.write(project / "src/app.py", "changed\n")
    set_rules(user, ("edit", "Café/*", "deny"))
    misspelled = str(disk_that_ignores_case / "APP")

    facts, plan = assess(user, "rm -rf Src", workspace=misspelled, trusted=True)

    assert plan.effect == "hold"
    assert "src/app.py" in facts.loses
    assert edit(user, "CAFÉ/1.sql", project) == "deny"
    assert effect_of(user, "rm -rf ../App", workspace=str(project), trusted=True) == "hold"
    assert project_of(misspelled) == str(project)
