"""Lists the files that `.gitignore` leaves, by git's own reading of it, in a repository or not.

Git is given an empty repository of ours, so it never sees what the project's own one configures.
"""

import os
import subprocess
import tempfile

from jevtui.errors import JevtuiError
from jevtui.git_folders import common_folder, work_tree_of


def list_files(workspace: str, folder: str) -> list[str]:
    """The absolute paths of those under a folder of the workspace. No link is followed."""
    with tempfile.TemporaryDirectory() as empty:
        for name in ("objects", "refs"):
            os.mkdir(f"{empty}/{name}")
        with open(f"{empty}/HEAD", "w") as head:
            head.write("ref: refs/heads/none\n")
        root = work_tree_of(folder) or workspace
        files = _list(empty, root, folder)
        # A repository further up, such as one of dotfiles, may ignore the whole workspace.
        return (
            _list(empty, workspace, folder) if not files and len(root) < len(workspace) else files
        )


def _list(empty: str, root: str, folder: str) -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", f"--git-dir={empty}", f"--work-tree={root}"]
    command += ["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard"]
    repository = os.path.realpath(common_folder(root))
    if os.path.isfile(exclude := f"{repository}/info/exclude"):
        command.append(f"--exclude-from={exclude}")
    try:
        done = subprocess.run(
            [*command, "--", os.path.relpath(folder, root)],
            cwd=root,
            env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
            capture_output=True,
        )
    except OSError as error:
        raise JevtuiError(f"The search needs git to list the files: {error}") from error
    if done.returncode:
        raise JevtuiError(f"Git could not list the files: {os.fsdecode(done.stderr).strip()}")
    files = []
    for name in os.fsdecode(done.stdout).split("\0")[:-1]:
        path = f"{root.rstrip('/')}/{name}"
        if not name.endswith("/"):
            files.append(path)
        # Git stops at any repository inside this one. A worktree of this one would repeat each hit.
        elif os.path.realpath(common_folder(inner := path[:-1])) != repository:
            files += _list(empty, inner, inner)
    return files
