"""Writes the generated parts of the reference from the code: `python -m docs.generate`."""

from pathlib import Path

from docs.generate import commands, keys, settings

REFERENCE = Path(__file__).parent.parent / "reference"
GENERATORS = {
    REFERENCE / "commands.md": commands.sections,
    REFERENCE / "keys.md": keys.sections,
    REFERENCE / "settings.md": settings.sections,
}
BEGIN = "<!-- Generated from here on by `python -m docs.generate`. -->\n"


def current_text(page: Path) -> str:
    """The page's own introduction, followed by what the code says now."""
    text = page.read_text(encoding="utf-8")
    return text[: text.index(BEGIN)] + BEGIN + "".join(GENERATORS[page]())
