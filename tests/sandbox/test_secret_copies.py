"""A secret file is hidden under its other names, and in git's history."""

import os

import pytest

from jevtui.sandbox import history

EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


def test_a_hard_link_to_a_secret_file_is_hidden(contained, user):
    secrets = [".env", user.home / ".ssh/id_rsa", user.home / ".config/gh/hosts.yml", "a.pem"]
    names = ["notes.txt", "src/key", "src/hosts", "node_modules/a/b.js"]
    plain = user.write("plain", "value=ordinary\n")
    os.link(plain, user.project / "src/plain")
    user.write("node_modules/a/index.js")
    contained.run("true")
    for secret, name in zip(secrets, names, strict=True):
        os.link(user.write(secret, "value=plain-words\n"), user.project / name)

    contained.run("grep -r ^value= . | sort")

    assert contained.output.split() == ["./plain:value=ordinary", "./src/plain:value=ordinary"]


@pytest.mark.parametrize("storage", ["loose", "packed", "packed with sha256"])
def test_no_version_of_a_secret_file_is_in_the_history(contained, user, storage):
    if "sha256" in storage:
        user.run("rm", "-rf", ".git")
        user.git("init", "-q", "--object-format=sha256")
    # So alike that git stores one as its differences from another.
    shared = "".join(f"NAME_{number}=default\n" for number in range(50))
    user.write(".env.example", shared)
    user.write(".npmrc", "node-linker=hoisted\n")
    user.write("old/id_rsa", "plain-words")
    user.write("renamed", "plain-words, under another name at first")
    for version in ("one", "two"):
        user.write(".env", f"{shared}VALUE=plain-words {version}\n")
        user.write("src/app.py", f"{version}\n")
        user.commit_all()
        contained.run("true")
    user.git("rm", "-rq", "old")
    user.git("mv", "renamed", "secrets.yaml")
    user.commit_all()
    user.git("tag", "v1")
    if storage != "loose":
        user.git("gc", "-q")
    user.write("staged.key", "plain-words, staged and taken back")
    user.git("add", "staged.key")
    user.git("reset", "-q")
    user.write("src/app.py", "three\n")

    # The objects are also read from their files, by a repository that knows nothing of this one.
    contained.run(f"""git show HEAD:.env; git log -p; {EVERY_OBJECT}
        git init -q --bare --object-format=$(git rev-parse --show-object-format) /tmp/raw
        for pack in .git/objects/pack/*.pack; do git -C /tmp/raw unpack-objects < $pack; done
        cp -rn .git/objects/?? /tmp/raw/objects; cd /tmp/raw; {EVERY_OBJECT}""")
    assert "plain-words" not in contained.output
    assert "+two" in contained.output

    contained.run("""set -e; git describe --tags; git log --format=%s -1 -- src; git status -s src
        git diff | grep '^[-+][a-zA-Z#]'; git show HEAD:.npmrc; git show HEAD:.env.example | tail -1
        git log -p > /dev/null; git clone -q . /tmp/clone; cat /tmp/clone/.env""")
    assert contained.output.splitlines() == [
        *("v1", "Save", " M src/app.py", "-two", "+three", "node-linker=hoisted"),
        *("NAME_49=default", "# jevtui hides this file from contained commands."),
    ]


def test_a_secret_file_that_was_only_staged_is_hidden(contained, user):
    user.git("init", "-q")
    staged = user.write(".env", "plain-words")
    user.git("add", ".env")
    staged.unlink()

    contained.run("git cat-file -p :.env")

    assert contained.output == "# jevtui hides this file from contained commands.\n"


def test_a_fetch_or_a_repack_between_commands_uncovers_nothing(contained, user):
    user.commit_all()
    user.git("clone", "-q", ".", "../other")
    contained.run("true")
    user.write(user.home / "other/.env", "plain-words")
    user.git("-C", "../other", "add", ".env")
    user.git("-C", "../other", "commit", "-qm", "Add")

    for step in ("fetch -q ../other", "branch theirs FETCH_HEAD", "repack -qad"):
        user.git(*step.split())
        contained.run("git show FETCH_HEAD:.env")
        assert contained.output == "# jevtui hides this file from contained commands.\n"


def test_the_histories_of_inner_repositories_are_covered_too(contained, user):
    user.write(".env", "plain-words")
    user.commit_all()
    user.git("gc", "-q")
    user.git("clone", "-q", ".", "../other")
    user.git("clone", "-q", ".", "nested")
    user.git("-c", "protocol.file.allow=always", "submodule", "add", "../other", "sub")

    contained.run("for each in nested sub; do git -C $each cat-file -p HEAD:.env; done")

    assert contained.output == "# jevtui hides this file from contained commands.\n" * 2


def test_an_opened_or_a_withheld_file_is_the_same_in_the_history(contained, user):
    for name in (".env.test", "pay.csv"):
        user.write(name, f"text of {name}\n")
    user.commit_all()

    contained.run(
        "git grep -h 'text of' HEAD",
        readable=(str(user.project / ".env.test"),),
        is_withheld=lambda path: path.endswith(".csv"),
    )

    assert contained.output == "text of .env.test\n"


def test_of_a_pack_too_large_to_copy_the_commits_and_staged_files_stay(
    contained, user, monkeypatch
):
    monkeypatch.setattr(history, "MAX_COPIED_PACK_BYTES", 0)
    user.write(".env", "plain-words")
    for version in ("one", "two"):
        user.write("src/app.py", f"version {version}\n")
        user.commit_all()
    user.git("gc", "-q")

    contained.run(f"git log --format=%s -2; {EVERY_OBJECT} | grep -a '^version\\|plain-words'")

    assert contained.output.splitlines() == ["Save", "Save", "version two"]


def test_a_history_that_cannot_be_searched_is_hidden_whole(contained, user):
    user.write(".env", "plain-words")
    user.commit_all()
    user.write(".git/index", "damaged")

    contained.run("ls -A .git/objects")

    assert (contained.status, contained.output) == (0, "")
