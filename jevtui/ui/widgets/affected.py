"""Tuning's list: the past requests that a change would touch, and the rules worth adding."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from textual.content import Content

from jevtui.ledger.habits import Habit
from jevtui.ledger.reading import verdicts_in_rows
from jevtui.ledger.scores import ScoreHistory
from jevtui.protocol.messages import Judgment, Verdict
from jevtui.text import ago
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import request_line

LISTED = 30
# A filter looks through this many of each group's newest.
SEARCHED = 1000

# A heading, a past request, or a suggested rule.
Row = Content | Verdict | Habit


class Affected(Rows[Row]):
    def __init__(self) -> None:
        super().__init__(lambda row, width: _line(row, self.question, width), _key, id="affected")
        # Whose score each request is listed with. For any other name, the one that decided.
        self.question = ""

    async def list_groups(
        self,
        ledger: Path,
        history: ScoreHistory,
        groups: Mapping[str, int | Sequence[Habit]],
        search: str,
    ) -> None:
        """Each group is a set of the history's requests, or some rules."""
        ids = {
            title: list(islice(history.row_ids(group), SEARCHED if search else LISTED))
            for title, group in groups.items()
            if isinstance(group, int)
        }
        verdicts = await verdicts_in_rows(ledger, [row for rows in ids.values() for row in rows])
        listed: list[Row] = []
        for title, group in groups.items():
            rows: list[Row]
            if isinstance(group, int):
                found = [verdicts[row] for row in ids[title] if row in verdicts]
                rows = [each for each in found if search.lower() in each.subject.lower()]
                older = group.bit_count() - len(ids[title])
            else:
                rows, older = [each for each in group if search.lower() in each.resource.lower()], 0
            if rows:
                listed += [*[Content("")] * bool(listed), marks.heading(title), *rows]
                listed += [Content.styled(f"and {older:,} older", MUTED)] * bool(older)
        self.show(listed, "Nothing matches." * bool(search), keep=self.has_focus)


def _line(row: Row, question: str, width: int) -> Content:
    if isinstance(row, Verdict):
        sign = marks.sign(row.effect) + Content.styled(" wrong" * row.wrong, marks.BAD)
        score = f"{_score(row.judgment, question):.2f}" if row.judgment else ""
        figures = Content.styled(f"{ago(row.time)} {score}", MUTED)
        return columns(sign + " " + request_line(row.action, row.subject), figures, width)
    if isinstance(row, Habit):
        rule = Content.styled("+ ", "$text-success") + request_line(row.action, row.resource)
        return columns(rule, Content.styled(f"{row.approvals:,} times", MUTED), width)
    return row


def _score(judgment: Judgment, question: str) -> float:
    score = judgment.scores.get("harmful" if question == "refuse" else question)
    return score.value if score else judgment.confidence


def _key(row: Row) -> Hashable | None:
    return None if isinstance(row, Content) else row.id if isinstance(row, Verdict) else row[:3]
