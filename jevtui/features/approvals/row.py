"""The wording of an approval."""

from jevtui.features.row import Row

_ENDINGS = {"timeout": "Nobody answered.", "withdrawn": "Withdrawn."}


class ApprovalRow(Row):
    is_approval = True

    @property
    def outcome_in_full(self) -> str:
        verdict = self.verdict
        text = f"{verdict.effect} by {self.decider}"
        if verdict.ending:
            text += ", after an ask" if verdict.waited_as == "ask" else ", after a hold"
        if verdict.step is not None and verdict.step.label != verdict.by:
            text += f" ({verdict.step.label})"
        return f"{text}, marked wrong" if verdict.wrong else text

    @property
    def why(self) -> str:
        ending = _ENDINGS.get(self.verdict.ending or "", "")
        return self.verdict.note or f"{ending} {self.verdict.reason}".strip()
