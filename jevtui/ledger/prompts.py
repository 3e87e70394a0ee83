"""The requests that were put to the person."""

from pathlib import Path

from jevtui.ledger.reading import Period, reading


async def past_prompts(path: Path, project: str, limit: int) -> list[tuple[str, str]]:
    """The action and subject of each, the newest first."""
    condition, values = Period(project).project_as_sql()
    async with reading(path) as ledger:
        rows = await ledger.execute_fetchall(
            f"""SELECT action, subject FROM verdict
                WHERE waited_as IS NOT NULL AND feature = 'approvals' AND {condition}
                ORDER BY time DESC LIMIT ?""",
            [*values, limit],
        )
    return [(action, subject) for action, subject in rows]
