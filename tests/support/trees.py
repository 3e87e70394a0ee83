"""Small repositories to change, and a way to compare them byte for byte."""

import os
import stat
import subprocess
from pathlib import Path

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def sh(folder, command, check=True):
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | GIT_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    assert not (check and done.returncode), done.stderr
    return done.stdout


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def repository(folder, files):
    write(folder, files)
    sh(folder, "git init -qb main && git add -A && git commit -qm first")
    return Path(folder).resolve()


def tree_of(folder):
    """Every file, link and folder outside `.git`, with its mode and content."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for name in folders + files:
            path = Path(parent, name)
            mode = path.lstat().st_mode
            content = (
                path.readlink() if stat.S_ISLNK(mode) else path.is_file() and path.read_bytes()
            )
            found[str(path.relative_to(folder))] = (oct(mode), content)
    return found


def git_state(folder):
    """What the person sees of the repository."""
    return sh(
        folder,
        "git status --porcelain -b; git ls-files --stage; git branch -v; git tag; "
        "git stash list --format='%H %gs'",
    )
