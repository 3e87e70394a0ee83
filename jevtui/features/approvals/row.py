"""The wording of an approval."""

from jevtui.features.row import Row, relative_paths
from jevtui.protocol.words import EFFECT_WORDS, STEP_WORDS, state_word

_ENDINGS = {"timed out": "Nobody answered.", "granted": "The next try will run."}


class ApprovalRow(Row):
    is_approval = True

    @property
    def outcome(self) -> str:
        return state_word(self.verdict.effect, self.verdict.ending)

    @property
    def outcome_in_full(self) -> str:
        verdict, text = self.verdict, self.outcome
        if text == "ran":
            text = "approved" if verdict.ending else "allowed"
        if verdict.ending not in ("timeout", "withdrawn"):
            text += f" by {self.decider}"
        if verdict.outcome:
            text += f", {verdict.outcome}"
        if verdict.waited_as:
            text += f", after being {EFFECT_WORDS[verdict.waited_as]}"
        if verdict.step is not None:
            text += f" ({STEP_WORDS[verdict.step]})"
        return f"{text}, marked wrong" if verdict.wrong else text

    @property
    def tag(self) -> str:
        if self.outcome not in ("ran", "denied"):
            return self.outcome
        # Most requests are known to be safe, and a list is calmer if it does not say so each time.
        if (self.outcome, self.decider) == ("ran", "jevtui"):
            return self.verdict.outcome
        return self.decider

    @property
    def gist(self) -> str:
        verdict = self.verdict
        return relative_paths(verdict.action, verdict.subject, verdict.project)

    @property
    def why(self) -> str:
        return (
            self.verdict.note or f"{_ENDINGS.get(self.outcome, '')} {self.verdict.reason}".strip()
        )

    @property
    def is_trouble(self) -> bool:
        return super().is_trouble and self.outcome != "granted"

    @property
    def keywords(self) -> list[str]:
        verdict = self.verdict
        effects = [verdict.waited_as, None if self.outcome == "granted" else verdict.effect]
        history = [word for effect in effects if effect for word in (effect, EFFECT_WORDS[effect])]
        return [
            *super().keywords,
            *history,
            verdict.outcome,
            "approved" if verdict.ending == "approved" else "",
        ]
