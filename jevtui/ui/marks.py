"""How effects look, and the one way that an agent's text gets onto the screen."""

from textual.content import Content
from textual.style import Style

from jevtui.text import one_line, visible

MUTED = "$foreground 60%"
# Each colour comes with a sign, so that none carries a meaning alone.
EFFECTS = {
    "allow": ("✓", "$text-success"),
    "ask": ("?", "$text-warning"),
    "hold": ("■", "$text-accent"),
    "deny": ("✗", "$text-error"),
    "late": ("◷", MUTED),
    "granted": ("◷", "$text-success"),
}
BAD = "bold $text-error"
WRONG = Content.styled("wrong", BAD)
WARNING = Content.styled("!", "bold $text-warning")
SWITCH = Content.styled("⇄", "bold $text-primary")
_KEY_NAMES = {"esc": "escape", "enter": "enter", "tab": "tab"}


def sign(effect: str) -> Content:
    glyph, colour = EFFECTS[effect]
    return Content.styled(glyph, f"bold {colour}")


def plain(text: str, style: str = "") -> Content:
    """Text with no markup and no control characters in force."""
    return Content(visible(text)).stylize(style) if style else Content(visible(text))


def line(text: str, style: str = "") -> Content:
    return plain(one_line(text[:400]), style)


def heading(text: str) -> Content:
    return line(text, "bold $text-primary")


def remark(text: str) -> Content:
    return line(text, "bold $text-warning")


def cut_mark(hidden: int, advice: str = "") -> Content:
    note = f"\n[{hidden:,} more characters{advice}]" if hidden > 0 else ""
    return Content.styled(note, "bold $text-warning")


def key_hint(shown: str, label: str, key: str = "") -> Content:
    """A key and what it does. A click on it presses the key."""
    hint = Content.assemble((shown, "bold $text-primary"), f" {label}")
    key = key or _KEY_NAMES.get(shown, shown if len(shown) == 1 else "")
    return hint.stylize(Style.from_meta({"key": key})) if key else hint


def key_hints(*hints: tuple[str, str], width: int = 1000) -> Content:
    """In as many lines as it takes to keep each key beside its label."""
    lines: list[Content] = []
    for hint in (key_hint(*each) for each in hints):
        if lines and len(lines[-1]) + 2 + len(hint) <= width:
            lines[-1] += Content("  ") + hint
        else:
            lines.append(hint)
    return Content("\n").join(lines)


def diff(lines: list[str]) -> Content:
    colours = {"+": "$text-success", "-": "$text-error", "@": MUTED}
    return Content("\n").join(plain(text, colours.get(text[:1], "")) for text in lines)
