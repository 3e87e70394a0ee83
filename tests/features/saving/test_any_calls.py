"""Seeded trees and calls: undoing every call, newest first, gives the tree back byte for byte."""

import os
import random
import shlex

import pytest

from tests.support.acting import Actor
from tests.support.examples import scaled
from tests.support.trees import git_state, sh, tree_of, write

SEEDS = range(int(os.environ.get("JEVTUI_TEST_SEEDS", 6)))
FOLDERS = ["", "src/", "src/deep/", "docs/", "odd dir/", "private/"]
NAMES = ["a.txt", "b.py", "c.md", "d.local", "e f.txt", "é.py", "it's.md", "[x].txt", "run.sh"]
CALLS = [
    *("echo {n} > {file}", "echo {n} >> {file}", "echo {n} > {new}", ": > {file}", "touch {new}"),
    *("echo {n} | tee {file} {new}", "truncate -s 1 {file}", "sort -o {file} {other}"),
    *("sed -i -n s/a/b/ {file}", "sed -i.bak s/1/2/ {file}", "gzip {file}", "chmod +x {file}"),
    *("rm {file}", "rm -f {file} {other}", "rm -rf {folder}", "rm -f {folder}/*.txt"),
    *("mv {file} {other}", "mv {file} {new}", "mv {file} {folder}/", "mv {folder} {new}"),
    *(
        "cp {file} {other}",
        "cp -r {folder} {new}",
        "cp -r {folder}/. docs",
        "ln -sf {file} {other}",
    ),
    *("mkdir -p {new}/x/y", "mkdir {new} && mv {file} {new}", "mv {file} {new} && rm {new}"),
    *("cd {folder} && echo {n} > a.txt", 'for f in {folder}/*.py; do echo {n} > "$f"; done'),
    *("find {folder} -name '*.md' -delete", "find . -name '*.py' -exec sed -i d {{}} +"),
    *(
        "git checkout other",
        "git switch main",
        "git checkout other -- {file}",
        "git restore {file}",
    ),
    *("git reset --hard", "git reset --hard other", "git clean -fdx", "git checkout -f other"),
    *("git checkout other -- .", "git restore --source=other {folder}", "cp -r {folder}/. ."),
    *(
        "git reset other",
        "git rebase other",
        "git cherry-pick other",
        "git clean -fd",
        "git switch -c {new}",
    ),
    *("git stash", "git stash -u", "git stash pop", "git stash drop", "git branch -D other"),
    *("git rm -rf {folder}", "git mv {file} {new}", "git merge other", "git restore --staged ."),
]


def some_files(chance, count):
    names = [chance.choice(FOLDERS) + chance.choice(NAMES) for _ in range(count)]
    return {name: chance.randbytes(chance.choice([0, 5, 300])) + b"a1\n" for name in names}


def plant(chance, root):
    write(root, some_files(chance, 14) | {".gitignore": "*.local\nprivate/\n"})
    sh(root, "git init -qb main; git add -A; git commit -qm 1; git switch -qc other")
    write(root, some_files(chance, 6))
    sh(root, "git add -Af; git commit -qm 2; git switch -q main")
    write(root, some_files(chance, 4))
    sh(root, "git add -A")
    mine = some_files(chance, 12)
    write(root, mine)
    for name in chance.sample(sorted(mine), 3):
        (root / name).chmod(chance.choice([0o600, 0o755, 0o640]))
    (root / "link").symlink_to(chance.choice(sorted(mine)))
    (root / "empty").mkdir()


def a_call(chance, root, number):
    tree = tree_of(root)
    folders = [name for name in sorted(tree) if (root / name).is_dir()] or ["src"]
    files = [n for n in sorted(tree) if n not in folders and n != ".gitignore"] or ["a.txt"]
    words = {"file": chance.choice(files), "other": chance.choice(files)}
    words |= {"folder": chance.choice(folders), "new": f"new{number}"}
    quoted = {key: shlex.quote(word) for key, word in words.items()}
    return chance.choice(CALLS).format(n=number, **quoted), words["file"]


@pytest.mark.parametrize("seed", SEEDS[: max(1, scaled(len(SEEDS)))])
async def test_undoing_every_call_restores_the_tree(user, seed):
    chance, root = random.Random(seed), user.project
    plant(chance, root)
    user.configure(f'[projects."{root}"]\ntrusted = true\n')
    steps = []
    async with Actor(user) as actor:
        for number in range(14):
            before = tree_of(root), git_state(root)
            command, file = a_call(chance, root, number)
            if chance.random() < 0.1 and (root / file).exists():
                command = f"write {file}"
                await actor.write(file, "written", approve=True)
            else:
                await actor.run(command, approve=True)
            steps.append((f"call-{number}", command, before))
        changes = {change["call"]: change for change in await actor.changes()}
        assert len(changes) > 4
        for call, command, before in reversed(steps):
            if call in changes:
                await actor.undo(changes[call])
            assert tree_of(root).items() ^ before[0].items() == set(), command
            assert git_state(root) == before[1], command
