"""The rules that OpenCode stores when you answer "always" at its own prompt."""

from pathlib import Path
from typing import NamedTuple

from jevtui.errors import JevtuiError
from jevtui.opencode.storage import reading
from jevtui.projects import project_of


class SavedRule(NamedTuple):
    action: str
    resource: str


async def saved_rules(database: Path, project: str) -> list[SavedRule]:
    """Those of one project. None if OpenCode's storage cannot be read, which doctor reports."""
    try:
        async with reading(database) as store:
            rows = await store.execute_fetchall(
                """SELECT worktree, action, resource FROM permission
                   JOIN project ON project.id = project_id ORDER BY permission.time_created"""
            )
    except JevtuiError:
        return []
    # All folders without git share one project, whose folder is the root.
    folders = {project} if Path(project, ".git").exists() else {project, "/"}
    return [SavedRule(*rule) for worktree, *rule in rows if project_of(worktree) in folders]
