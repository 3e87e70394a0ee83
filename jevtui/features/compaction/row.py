"""The wording of a compaction pass."""

from pydantic import JsonValue

from jevtui.features.row import Detail, Item, Row
from jevtui.text import compact


class CompactionRow(Row):
    @property
    def gist(self) -> str:
        is_pruned = self.verdict.outcome == "pruned"
        return self._change if is_pruned and self._change else super().gist

    @property
    def details(self) -> list[Detail]:
        return [Detail("Context", self._change), *super().details]

    @property
    def items(self) -> list[Item]:
        """What was cut and then what was kept."""
        listed = self.verdict.facts.get("items")
        if not isinstance(listed, list):
            return []
        items = [_item(each) for each in listed if isinstance(each, dict)]
        return sorted(items, key=lambda item: item.is_unchanged)

    def detail(self, name: str, value: JsonValue) -> Detail | None:
        if name == "items" or (self._change and name in ("tokensBefore", "tokensAfter")):
            return None
        return super().detail(name, value)

    @property
    def _change(self) -> str:
        match self.verdict.facts:
            case {"tokensBefore": int(before) | float(before), "tokensAfter": int(n) | float(n)}:
                return f"{compact(before)} → {compact(n)} tokens"
        return ""


def _item(stored: dict[str, JsonValue]) -> Item:
    size, is_kept = stored.get("characters"), bool(stored.get("kept"))
    note = f"{compact(size)} characters: " if isinstance(size, int) else ""
    return Item(
        fate="kept" if is_kept else "cut",
        is_unchanged=is_kept,
        action=str(stored.get("tool", "")),
        subject=str(stored.get("subject", "")),
        why=f"{note}{stored.get('why', '')}",
    )
