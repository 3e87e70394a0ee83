"""Changes reach the project exactly as the command made them, and nothing is lost on the way."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from jevtui.sandbox import applying
from jevtui.sandbox.changes import Action
from jevtui.sandbox.folders import remove
from tests.support.sandbox import Contained, tree

NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/a", "'odd name'", "$'\\xff'"]
STEPS = [
    *("echo {n} > {x}", "echo {n} >> {x}", "rm -rf {x}", "mkdir -p {x}", "mv {x} {y}"),
    *("cp -r {x} {y}", "chmod 750 {x}", "rm -rf {x}; ln -s nowhere/else {x}", ": <> {x}"),
    "rm -rf {x}; mkdir {x}; echo {n} > {x}/new",
]
BUSY = """
    echo 2 > a; rm -r d; echo 3 > d; rm b; mkdir -p b/c; ln -s a b/l; echo 4 > b/c/e; chmod 555 b
"""


@pytest.fixture(params=["the same file system", "another"])
def anywhere(request, user):
    if request.param == "the same file system":
        yield Contained(user)
        return
    state = Path(tempfile.mkdtemp(dir="/dev/shm"))
    contained = Contained(user, state)
    if problem := contained.sandbox.problem():
        pytest.skip(problem)
    yield contained
    remove(state)


def fill(user):
    remove(user.project)
    for name in ("a", "b", "d/a", "d/e/a"):
        user.write(name, f"old {name}")


def bare_result(user, command):
    twin = shutil.copytree(user.project, user.home / "twin", symlinks=True)
    subprocess.run(["bash", "-c", command], cwd=twin, capture_output=True)
    result = tree(twin)
    remove(twin)
    return result


def test_random_commands_leave_what_they_leave_bare(anywhere, user):
    chance = random.Random(7)
    for _ in range(8):
        fill(user)
        steps = [chance.choice(STEPS) for _ in range(10)]
        command = "; ".join(
            step.format(n=n, x=chance.choice(NAMES), y=chance.choice(NAMES[:2]))
            for n, step in enumerate(steps)
        )
        expected = bare_result(user, f"exec 2>&-; {command}")

        anywhere.run_and_apply(f"exec 2>&-; {command}")

        assert tree(user.project) == expected, command
        assert not any(os.listxattr(p) for p in user.project.rglob("*") if not p.is_symlink())


def test_an_engine_that_dies_at_any_step_is_finished_by_the_next(anywhere, user, monkeypatch):
    fill(user)
    expected = bare_result(user, BUSY)
    deaths = 0
    while True:
        fill(user)
        run = anywhere.run(BUSY)
        changes = run.changes()
        if not (child := os.fork()):
            die_after(deaths, monkeypatch)
            run.apply(changes)
            os._exit(0)
        has_died = os.waitpid(child, 0)[1]
        (found,) = anywhere.sandbox.runs()
        left = found.finish_applying() if found.is_half_applied else found.apply(found.changes())
        found.close()

        assert (left, tree(user.project)) == ({}, expected)
        if not has_died:
            break
        deaths += 1
    assert deaths >= 10


def die_after(count, monkeypatch):
    remaining = iter(range(count))

    def mortal(function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            if next(remaining, None) is None:
                os._exit(1)
            return result

        return call

    for module, name in [*((os, n) for n in ("replace", "unlink", "mkdir")), (shutil, "copy2")]:
        monkeypatch.setattr(module, name, mortal(getattr(module, name)))


def test_what_someone_changed_meanwhile_is_marked_or_spared(contained, user):
    fill(user)
    run = contained.run("echo theirs > a; echo same > b; rm -r d; mkdir out; echo 1 > out/one")
    for name, text in {"a": "mine", "b": "same\n", "d/a": "mine", "out/two": "mine"}.items():
        user.write(name, text)

    changes = run.changes()
    run.apply([change for change in changes if not change.is_contested])

    assert [change.path for change in changes if change.is_contested] == [str(user.project / "a")]
    files = {name: text for name, (text, _) in tree(user.project).items() if text}
    assert files == {
        **dict.fromkeys(("a", "d/a", "out/two"), b"mine"),
        "b": b"same\n",
        "out/one": b"1\n",
    }


def test_a_file_changed_after_the_list_was_made_is_left_alone(contained, user):
    fill(user)
    (outside := user.home / "outside").mkdir()
    run = contained.run("echo theirs > a; rm b; echo theirs > d/new")
    changes = run.changes()
    user.write("a", "mine")
    user.write("b", "mine")
    remove(user.project / "d")
    (user.project / "d").symlink_to(outside)

    left = run.apply(changes)

    assert sorted(os.path.relpath(path, user.project) for path in left) == ["a", "b", "d/new"]
    assert [(user.project / name).read_text() for name in "ab"] == ["mine", "mine"]
    assert not list(outside.iterdir())


def test_a_file_keeps_its_time_and_gains_no_privilege(contained, user):
    run = contained.run("touch -d 2020-01-01 made; chmod 4755 made; touch src/app.py")
    changes = run.changes()
    run.apply(changes)

    assert [change.action for change in changes] == [Action.CREATE, Action.EDIT]
    made = (user.project / "made").stat()
    assert (made.st_mode & 0o7777, made.st_mtime) == (0o755, 1577836800)


def test_a_journal_of_a_later_format_is_refused(tmp_path):
    (journal := tmp_path / "journal.json").write_text('{"format": 2, "changes": []}')

    with pytest.raises(ValueError, match="format"):
        applying.resume(journal)
