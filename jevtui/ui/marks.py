"""How effects look, and the one way that an agent's text gets onto the screen."""

from textual.content import Content

from jevtui.text import one_line, visible

MUTED = "$foreground 60%"
# Each colour comes with a sign, so that none carries a meaning alone.
EFFECTS = {
    "allow": ("✓", "$text-success"),
    "ask": ("?", "$text-warning"),
    "hold": ("■", "$text-accent"),
    "deny": ("✗", "$text-error"),
    "late": ("◷", MUTED),
}


def sign(effect: str) -> Content:
    glyph, colour = EFFECTS[effect]
    return Content.styled(glyph, f"bold {colour}")


def plain(text: str, style: str = "") -> Content:
    """Text with no markup and no control characters in force."""
    return Content(visible(text)).stylize(style) if style else Content(visible(text))


def line(text: str, style: str = "") -> Content:
    return plain(one_line(text[:400]), style)


def key_hints(*hints: tuple[str, str]) -> Content:
    # No-break spaces keep a key beside its label when the line wraps.
    return Content("  ").join(
        Content.assemble((key, "bold $text-primary"), f" {label}".replace(" ", "\u00a0"))
        for key, label in hints
    )


def diff(lines: list[str]) -> Content:
    colours = {"+": "$text-success", "-": "$text-error", "@": MUTED}
    return Content("\n").join(plain(text, colours.get(text[:1], "")) for text in lines)
