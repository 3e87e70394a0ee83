"""The wording of a screened text."""

from jevtui.features.row import Row


class ScreenRow(Row):
    shares = ("junk", "injection", "secret")

    @property
    def is_withheld(self) -> bool:
        return self.verdict.effect == "deny"

    @property
    def outcome(self) -> str:
        return "withheld" if self.is_withheld else self.verdict.outcome

    @property
    def outcome_in_full(self) -> str:
        found = self.verdict.outcome
        return f"{found}, and withheld from the agent" if self.is_withheld else found

    @property
    def is_trouble(self) -> bool:
        return super().is_trouble or self.verdict.outcome in ("flagged", "unsafe", "unscreened")
