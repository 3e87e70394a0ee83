"""Takes every picture in this folder from the demo: `make screenshots`."""

import asyncio
import re
from pathlib import Path

from jevtui.demo.stage import NOTE, staged
from jevtui.ui.app import Dashboard

FOLDER = Path(__file__).parent
NARROW, WIDE = (48, 34), (130, 34)
# The keys that lead from one picture to the next.
PICTURES = {
    NARROW: {"side-pane": []},
    WIDE: {
        "live": ["down"],
        "sessions": ["2", "down", "down"],
        "stats": ["3"],
        "tuning": ["4", "H", "H", "H", "H", "H", "H"],
        "cache": ["5", "down"],
        "setup": ["6", "c", *"npm test && git push -f", "enter"],
    },
}


async def take() -> None:
    async with staged(pause=0.01) as context:
        for size, pictures in PICTURES.items():
            app = Dashboard(context, note=NOTE)
            async with app.run_test(size=size) as pilot:
                await pilot.pause(1.5)
                for name, keys in pictures.items():
                    for key in keys:
                        await pilot.press(key)
                        await pilot.pause(0.3 if key.isdigit() else 0)
                    await pilot.pause(1)
                    (FOLDER / f"{name}.svg").write_text(
                        standalone(app.export_screenshot(title="jevtui"))
                    )


def standalone(svg: str) -> str:
    """With no web font to fetch, and its spaces kept by every viewer."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "'DejaVu Sans Mono', Menlo, Consolas, monospace")
    # At this size the font fills its cells, even where a viewer ignores `textLength`.
    svg = svg.replace("font-size: 20px", "font-size: 20.27px")
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


if __name__ == "__main__":
    asyncio.run(take())
