"""A card while it is on show in OpenCode's terminal: its pages, and what each key does."""

import secrets
import time
from typing import Literal

from jevtui.engine.card_text import stake_of, title_of, wrapped
from jevtui.features.activity import now_ms
from jevtui.protocol.contain import Review
from jevtui.protocol.messages import Card
from jevtui.protocol.terminal import Line, Press, Sheet, View
from jevtui.text import counted

# Each is pressed with Ctrl, so that no text can answer.
APPROVE, DENY, REASON, MORE = "y", "n", "r", "o"
# A key counts if this long has passed since any other key, and since the card appeared.
PAUSE_MS = 1000
_TOO_SOON = "That came too soon to count. Wait a second, and press it again."
_FEWEST_COLUMNS, _FEWEST_BODY_ROWS = 20, 3


class TerminalCard:
    def __init__(self, card: Card, body: list[Line], refusal: str) -> None:
        """`refusal` says why this terminal may not answer, and is empty if it may."""
        self.card, self.body, self.refusal = card, body, refusal
        self.ticket = secrets.token_hex(8)
        self.remark = ""
        self._shown_at = now_ms()
        self._page = 0
        self._is_confirming = False

    def update(self, card: Card, body: list[Line]) -> None:
        """A card that has changed must be read, and confirmed, afresh."""
        if body != self.body:
            self._is_confirming, self._shown_at = False, now_ms()
        self.card, self.body = card, body

    def press(self, press: Press) -> Literal["approve", "deny", "ask why"] | None:
        self.remark = ""
        if press.key == MORE:
            self._page += 1
        elif self.refusal:
            pass
        elif press.key == REASON:
            self._is_confirming = False
            return "ask why" if press.reason is None else "deny"
        elif min(press.quiet_ms, now_ms() - self._shown_at) < PAUSE_MS:
            self.remark = _TOO_SOON
        elif press.key == DENY:
            return "deny"
        elif press.key == APPROVE and self.card.needs_confirming and not self._is_confirming:
            self._is_confirming, self._shown_at, self._page = True, now_ms(), 0
        elif press.key == APPROVE:
            return "approve"
        return None

    def sheet(self, view: View, *, others: int) -> Sheet:
        columns = max(view.columns, _FEWEST_COLUMNS)
        head = wrapped([Line(text=self._title(others), tone="warning")], columns)
        keys = self._keys()
        foot = wrapped(self._remarks(), columns) + _legend(keys, columns)
        body = wrapped(self.body, columns)
        room = max(view.rows - len(head) - len(foot), _FEWEST_BODY_ROWS + 1)
        if len(body) > room:
            pages = [body[start : start + room - 1] for start in range(0, len(body), room - 1)]
            number = self._page % len(pages)
            mark = f"… page {number + 1} of {len(pages)} · ctrl+{MORE} more"
            body = [*pages[number], Line(text=mark, tone="warning")]
            keys[MORE] = ""
        return Sheet(lines=[*head, *body, *foot], keys=list(keys), ticket=self.ticket)

    def _title(self, others: int) -> str:
        parts = [title_of(self.card)]
        if self.card.deadline and not self.refusal:
            parts.append(time.strftime("until %H:%M", time.localtime(self.card.deadline / 1000)))
        if others:
            parts.append(f"{counted(others, 'other')} waiting")
        return " · ".join(parts)

    def _remarks(self) -> list[Line]:
        lines = [Line(text=" ")]
        if self.refusal:
            elsewhere = f"Answer in `jevtui`, or run: jevtui approve {self.card.id}"
            lines.append(Line(text=f"{self.refusal} {elsewhere}", tone="warning"))
        if self._is_confirming:
            lines.append(Line(text=f"Are you sure? {stake_of(self.card)}", tone="error"))
        if self.remark:
            lines.append(Line(text=self.remark, tone="warning"))
        return lines

    def _keys(self) -> dict[str, str]:
        if self.refusal:
            return {}
        if isinstance(self.card, Review):
            first, second, deny = "apply all", "yes, apply them", "drop all"
        else:
            first = "run redacted" if self.card.can_reveal else "approve"
            second, deny = "yes, run it", "deny"
        approve = second if self._is_confirming else first
        return {APPROVE: approve, DENY: deny, REASON: f"{deny} with a reason"}


def _legend(keys: dict[str, str], columns: int) -> list[Line]:
    """A key and its label stay on one row."""
    rows: list[str] = []
    for entry in (f"ctrl+{key} {label}" for key, label in keys.items()):
        if rows and len(joined := f"{rows[-1]}   {entry}") <= columns:
            rows[-1] = joined
        else:
            rows.append(entry)
    return [Line(text=row, tone="strong") for row in rows]
