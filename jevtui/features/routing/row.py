"""The wording of a routed turn."""

from pydantic import JsonValue

from jevtui.features.row import Detail, Row


class RoutingRow(Row):
    @property
    def is_switch(self) -> bool:
        return self.verdict.outcome == "switched"

    @property
    def gist(self) -> str:
        facts = self.verdict.facts
        if not facts.get("to"):
            return super().gist
        confidence = facts.get("confidence")
        sureness = f" ({confidence:.2f})" if isinstance(confidence, float) else ""
        return f"{'to' if self.is_switch else 'on'} {facts['to']}{sureness}"

    @property
    def why(self) -> str:
        if self.is_switch and (before := self.verdict.facts.get("from")):
            return f"From {before}. {self.verdict.reason}"
        return super().why

    @property
    def is_worth_explaining(self) -> bool:
        return True

    @property
    def is_scored_by_chat_model(self) -> bool:
        # In these rows "fallback" is the model for a turn that could not be routed.
        return False

    def detail(self, name: str, value: JsonValue) -> Detail | None:
        if name == "savedUsd" and isinstance(value, int | float):
            sign = "-" if value < 0 else ""
            return Detail("Saved", f"{sign}${abs(value):.4f}, an estimate")
        return super().detail(name, value)
