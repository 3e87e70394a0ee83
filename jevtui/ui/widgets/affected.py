"""Tuning's list: the past requests that a change would touch, and the rules worth adding."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from textual.content import Content

from jevtui.features.wording import row_of
from jevtui.ledger.reading import Repeated, distinct_in_rows
from jevtui.ledger.scores import ScoreHistory
from jevtui.ledger.suggested_rules import SuggestedRule
from jevtui.protocol.messages import Judgment
from jevtui.text import ago
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import request_line, sign_of

LISTED = 30
# This many of each group's newest are looked through, for repeats and by a filter.
SEARCHED = 1000

# A heading, a past request, or a suggested rule.
Row = Content | Repeated | SuggestedRule


class Affected(Rows[Row]):
    def __init__(self) -> None:
        super().__init__(lambda row, width: _line(row, self.question, width), _key, id="affected")
        # Whose score each request is listed with. For any other name, the one that decided.
        self.question = ""

    async def list_groups(
        self,
        ledger: Path,
        history: ScoreHistory,
        groups: Mapping[str, int | Sequence[SuggestedRule]],
        search: str,
    ) -> None:
        """Each group is a set of the history's requests, or some rules."""
        listed: list[Row] = []
        for title, group in groups.items():
            if isinstance(group, int):
                rows = await _requests(ledger, history, group, search)
            else:
                rows = [each for each in group if search.lower() in each.resource.lower()]
            if rows and listed:
                listed.append(Content(""))
            if rows:
                listed += [marks.heading(title), *rows]
        self.show(listed, "Nothing matches." if search else "", keep=self.has_focus)


async def _requests(ledger: Path, history: ScoreHistory, group: int, search: str) -> list[Row]:
    if not group:
        return []
    ids = list(islice(history.row_ids(group), SEARCHED))
    found = await distinct_in_rows(ledger, ids, search, LISTED)
    older = group.bit_count() - (len(ids) if search else sum(each.times for each in found))
    if found and older:
        return [*found, Content.styled(f"and {older:,} older", MUTED)]
    return list(found)


def _line(row: Row, question: str, width: int) -> Content:
    if isinstance(row, Repeated):
        verdict = row.verdict
        words = [sign_of(verdict), request_line(verdict.action, row_of(verdict).gist)]
        if verdict.wrong:
            words.insert(1, marks.WRONG)
        figures = [f"{row.times:,} times" if row.times > 1 else ago(verdict.time)]
        if verdict.judgment:
            figures.append(f"{_score(verdict.judgment, question):.2f}")
        return columns(Content(" ").join(words), Content.styled(" ".join(figures), MUTED), width)
    if isinstance(row, SuggestedRule):
        rule = Content.styled("+ ", "$text-success") + request_line(row.action, row.resource)
        return columns(rule, Content.styled(f"{row.approvals:,} times", MUTED), width)
    return row


def _score(judgment: Judgment, question: str) -> float:
    score = judgment.scores.get("harmful" if question == "refuse" else question)
    return score.value if score else judgment.confidence


def _key(row: Row) -> Hashable | None:
    if isinstance(row, Repeated):
        return row.verdict.id
    return None if isinstance(row, Content) else row[:3]
