"""Live's compact panes on the last day. Each is shown only while it has something to say."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from textual.content import Content

from jevtui.features.row import Row
from jevtui.features.wording import row_of
from jevtui.ledger.reading import Period, latest_of_feature
from jevtui.ledger.statistics import FeatureTally, Statistics, Tally
from jevtui.protocol.messages import Verdict
from jevtui.protocol.words import EFFECT_WORDS
from jevtui.text import counted
from jevtui.ui import marks
from jevtui.ui.marks import MUTED
from jevtui.ui.widgets.rows import Rows, columns
from jevtui.ui.widgets.verdict import clock_or_age, summary

LOOKED_THROUGH, LISTED = 100, 20


class Pane(Rows[Verdict | Content]):
    def __init__(self) -> None:
        super().__init__(_line, lambda row: row.id if isinstance(row, Verdict) else None)
        self.display = False

    async def load(self, ledger: Path, period: Period, statistics: Statistics) -> None:
        raise NotImplementedError


class ApprovalsPane(Pane, can_focus=False):
    async def load(self, ledger: Path, period: Period, statistics: Statistics) -> None:
        total = statistics.total
        self.border_title = f"Approvals · 24 hours{'' if period.project else ', all projects'}"
        self.show(list(filter(None, [_effects(total), _answers(total)])))


class FeaturePane(Pane):
    """A feature's latest rows that are worth a look, under a title that counts them all."""

    def __init__(self, feature: "PaneFeature") -> None:
        super().__init__()
        self._feature = feature

    async def load(self, ledger: Path, period: Period, statistics: Statistics) -> None:
        name, title, is_notable = self._feature
        tally = statistics.features.get(name)
        if tally is None:
            self.show([])
            return
        latest = await latest_of_feature(ledger, period, name, LOOKED_THROUGH)
        notable = [each for each in latest if is_notable(row_of(each))]
        self.border_title = marks.line(title(tally))
        self.show((notable or latest[:1])[:LISTED], keep=self.has_focus)


class PaneFeature(NamedTuple):
    name: str
    title: Callable[[FeatureTally], str]
    is_notable: Callable[[Row], bool]


def _screening_title(tally: FeatureTally) -> str:
    screened = tally.outcomes.total() - tally.outcomes["released"]
    title = f"Screening · {counted(screened, 'result')}"
    return f"{title}, {tally.stopped:,} withheld" if tally.stopped else title


def _routing_title(tally: FeatureTally) -> str:
    turns = counted(tally.outcomes.total(), "turn")
    return f"Routing · {tally.outcomes['switched']:,} of {turns} switched"


_FEATURES = (
    PaneFeature("screen", _screening_title, lambda row: row.is_trouble),
    PaneFeature("routing", _routing_title, lambda row: row.is_switch or row.is_trouble),
)


def all_panes() -> list[Pane]:
    return [ApprovalsPane(), *map(FeaturePane, _FEATURES)]


def _line(row: Verdict | Content, width: int) -> Content:
    if isinstance(row, Content):
        return row
    age = Content.styled(clock_or_age(row.time), MUTED)
    return columns(summary(row, names_feature=False), age, width)


def _effects(total: Tally) -> Content:
    """A denial counts whoever gave it, so a request can be both held and denied."""
    counts = {**total.effects, "deny": total.denied}
    return Content("  ").join(
        marks.sign(effect) + f" {count:,} {word}"
        for effect, word in EFFECT_WORDS.items()
        if (count := counts.get(effect))
    )


def _answers(total: Tally) -> Content:
    counts = {word: total.outcomes[f"{word} by you"] for word in ("approved", "denied", "granted")}
    said = ", ".join(f"{word} {count:,}" for word, count in counts.items() if count)
    late = total.outcomes["timed out"]
    parts = [said and f"You {said}", f"{late:,} timed out" if late else ""]
    return Content.styled("; ".join(filter(None, parts)), MUTED)
