import os
import sqlite3
import time
from itertools import count

import pytest

from jevtui.errors import JevtuiError
from jevtui.saving.model import Call, CannotSave, Limits, Rebuilt, Repository, Scope, State
from jevtui.saving.store import Store
from jevtui.saving.undo import preview, undo
from tests.support.trees import git_state, repository, sh, tree_of, write

CALLS = count()
MEGABYTE = 2**20


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "saved")
    yield store
    store.close()


@pytest.fixture
def root(tmp_path):
    files = {"a.txt": "a\n", "src/b.py": "b\n", "src/c.py": "c\n", ".gitignore": "*.db\ndist\n"}
    root = repository(tmp_path / "project", files)
    write(root, {"a.txt": "edited\n", "notes.md": "mine\n", "data.db": b"\0\1"})
    return root


def run(store, root, command, *names, **scope):
    scope = Scope(tuple(str(root / name) for name in names), **scope)
    with store.recording(Call("s", f"c{next(CALLS)}", str(root), command), scope) as change:
        sh(root, command, check=False)
    return change


def run_git(store, root, command, **options):
    return run(store, root, command, repositories=(Repository(str(root), **options),))


def stored_bytes(store):
    return store.database.rows("SELECT total(length(data)) FROM piece")[0][0]


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("echo x > notes.md; rm data.db", ["notes.md", "data.db"]),
        ("rm -r src", ["src"]),
        ("mkdir -p x/y && echo 1 > x/y/z", ["x/y/z"]),
        ("mv src lib", ["src", "lib"]),
        ("rm -r src; echo 1 > src", ["src"]),
        ("rm notes.md; mkdir notes.md; echo 1 > notes.md/x", ["notes.md"]),
        ("mv src lib; ln -s lib src", ["src", "lib"]),
        ("chmod 700 src a.txt", ["src", "a.txt"]),
        ("rm -r odd", ["odd"]),
        ("ln -sfn a.txt odd/link", ["odd/link"]),
    ],
)
def test_undo_and_redo_are_exact(store, root, command, names):
    write(root, {"odd/new\nline *.txt": "1", os.fsdecode(b"odd/\xff"): "", "odd/ro/f": "2"})
    sh(root, "mkdir odd/empty; ln -s nowhere odd/link; chmod 400 odd/ro/f; chmod 750 odd/ro")
    before = tree_of(root)
    change = run(store, root, command, *names)
    after = tree_of(root)
    assert after != before
    assert not preview(store, change).changed_since
    undone = undo(store, change)
    assert (undone.failures, tree_of(root)) == ({}, before)
    assert not store.change(change).undoable
    undo(store, undone.redo)
    assert tree_of(root) == after
    assert store.change(change).undoable


@pytest.mark.parametrize(
    ("prepare", "command", "options"),
    [
        ("echo s > src/b.py; git add src; echo t > src/b.py", "git reset --hard", {}),
        ("git rm -q src/b.py; git add notes.md; git commit -qam 2", "git reset --hard @~", {}),
        ("git commit -qam 2", "git reset HEAD~", {}),
        ("mkdir empty", "git clean -fdx", {"takes_ignored": True}),
        ("", "git stash -u", {"takes_untracked": True}),
        ("git stash; echo 2 > a.txt; git stash", "git stash clear", {"changes_files": False}),
        ("git stash", "git stash pop", {}),
        ("git update-index --assume-unchanged src/b.py; echo m > src/b.py", "git reset --hard", {}),
        (
            "git switch -c x; git commit -qam 2; git tag -am t t; git switch main",
            "git branch -D x; git tag -d t",
            {"drops_refs": True, "changes_files": False},
        ),
        (
            "git switch -c x; mkdir d; echo 1 > d/e; git add -f d data.db; git commit -qm 2;"
            "git switch main; echo precious > data.db",
            "git checkout x",
            {"revisions": ("checkout", "x", "@{u}")},
        ),
        (
            "git switch -c x; git commit -qam 2; git switch main; echo > a.txt; git commit -qam 3",
            "git merge x",
            {"revisions": ("x",)},
        ),
    ],
)
def test_git_commands_are_undone_even_after_a_clean_up(store, root, prepare, command, options):
    sh(root, prepare)
    before = tree_of(root), git_state(root)
    change = run_git(store, root, command, **options)
    after = tree_of(root), git_state(root)
    assert after != before
    if "stash" not in command:
        sh(root, "git reflog expire --expire=now --all")
    sh(root, "git gc -q --prune=now")
    assert not preview(store, change).changed_since
    undone = undo(store, change)
    assert (undone.failures, (tree_of(root), git_state(root))) == ({}, before)
    undo(store, undone.redo)
    assert (tree_of(root), git_state(root)) == after


def test_a_call_that_changes_nothing_leaves_nothing(store, root):
    run(store, root, "true", "src", "notes.md")
    run_git(store, root, "true", drops_refs=True)
    assert (list(store.changes()), stored_bytes(store)) == ([], 0)
    assert "jevtui" not in sh(root, "git for-each-ref")


def test_the_last_save_for_a_call_counts(store, root):
    call, scope = Call("s", "c", str(root), "x"), Scope((str(root / "notes.md"),))
    store.save(call, scope)
    write(root, {"notes.md": "typed during the wait"})
    change = store.save(call, scope).change
    (root / "notes.md").unlink()
    assert [each.id for each in store.changes()] == [change]
    undo(store, None)
    assert (root / "notes.md").read_text() == "typed during the wait"


def test_one_file_is_undone_alone_and_a_later_edit_is_named_and_kept(store, root):
    change = run(store, root, "echo 1 | tee a.txt notes.md", "a.txt", "notes.md")
    write(root, {"notes.md": "2\n"})
    assert [item.path for item in preview(store, change).changed_since] == [str(root / "notes.md")]
    undone = undo(store, change, [str(root / "notes.md")])
    assert sh(root, "cat a.txt notes.md") == "1\nmine\n"
    undo(store, undone.redo)
    assert sh(root, "cat a.txt notes.md") == "1\n2\n"


def test_undo_does_not_write_through_a_link_made_since(store, root, tmp_path):
    change = run(store, root, "rm src/b.py", "src/b.py")
    sh(root, f"mv src {tmp_path}/elsewhere; ln -s {tmp_path}/elsewhere src")
    assert "link" in str(undo(store, change).failures)
    assert not (tmp_path / "elsewhere/b.py").exists()


def test_a_large_tree_is_saved_by_its_ids_where_git_has_the_same_bytes(store, tmp_path):
    files = {f"src/{n}.txt": f"{n}\n" * 300 for n in range(400)}
    files |= {"src/crlf.txt": "a\r\n", "src/x.bat": "b\n"}
    root = repository(tmp_path / "big", files | {".gitattributes": "* text\n*.bat eol=crlf\n"})
    sh(root, "chmod 600 src/1.txt; echo m > src/2.txt; git update-index --skip-worktree src/3.txt")
    write(root, {"src/3.txt": "x\n" * 300})
    before = tree_of(root)
    change = run(store, root, "rm -r src", "src")
    assert stored_bytes(store) < 1000
    undo(store, change)
    assert tree_of(root) == before


def test_build_output_is_skipped_but_for_what_a_call_put_there(store, root):
    def rebuilt(path):
        return Rebuilt.IF_IGNORED if path.endswith(("/dist", "/build")) else Rebuilt.NO

    write(root, {"dist/bundle.js": "x" * 5000, "build/script.sh": "source"})
    run(store, root, "mv notes.md dist/", "notes.md", "dist/notes.md", rebuilt=rebuilt)
    undo(store, run(store, root, "rm -r dist build", "dist", "build", rebuilt=rebuilt))
    assert sh(root, "cat dist/* build/*") == "mine\nsource"
    assert stored_bytes(store) < 5000


def test_each_content_is_kept_once_and_for_its_owner_alone(store, root):
    write(root, dict.fromkeys(("x", "y"), os.urandom(3 * MEGABYTE)))
    run(store, root, "rm x", "x")
    run(store, root, "rm y", "y")
    assert stored_bytes(store) == 3 * MEGABYTE
    folder = store.database.path.parent
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))


def test_limits_of_size_and_age(root, tmp_path, monkeypatch):
    store = Store(tmp_path / "small", lambda: Limits(2 * MEGABYTE, 4 * MEGABYTE, days=1))
    write(root, {"huge": bytes(3 * MEGABYTE)})
    with pytest.raises(CannotSave, match=r"too large to save \(3.0 MB; the limit is 2.0 MB\)"):
        run(store, root, "rm huge", "huge")
    notes = run(store, root, "rm notes.md", "notes.md")
    run_git(store, root, "git reset --hard")
    for _ in range(8):
        write(root, {"junk": os.urandom(MEGABYTE)})
        last = run(store, root, "rm junk", "junk")
        store.tidy()
    assert store.database.path.stat().st_size < 5 * MEGABYTE
    assert store.change(notes)
    assert store.change(last)
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    store.tidy()
    assert (list(store.changes()), stored_bytes(store)) == ([], 0)
    assert "jevtui" not in sh(root, "git for-each-ref")


def test_a_full_disk_is_named_and_the_store_stays_usable(store, root):
    store.database.rows("PRAGMA max_page_count = 100")
    write(root, {"big": os.urandom(MEGABYTE)})
    with pytest.raises(CannotSave, match="the disk is full"):
        run(store, root, "rm big", "big")
    assert (
        store.change(run(store, root, "rm a.txt", "a.txt")).entries[0].after.state is State.ABSENT
    )


def test_a_damaged_copy_is_never_restored(store, root):
    change = run(store, root, "echo 1 > notes.md", "notes.md")
    store.database.rows("UPDATE piece SET data = x'00'")
    assert "damaged" in str(undo(store, change).failures)
    assert sh(root, "cat notes.md; ls -A | grep -c jevtui", check=False) == "1\n0\n"


def test_a_store_of_a_newer_format_is_left_alone(store, root):
    run(store, root, "rm a.txt", "a.txt")
    store.close()
    sqlite3.connect(store.database.path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(JevtuiError, match="newer jevtui"):
        list(store.changes())
