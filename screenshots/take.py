"""Takes every picture in this folder from the demo: `make screenshots`."""

import asyncio
import re
from pathlib import Path

from jevtui.demo.stage import NOTE, staged
from jevtui.ui.app import Dashboard
from tests.support.pane import NO_WAITS, Pane

FOLDER = Path(__file__).parent
NARROW, WIDE = (48, 36), (130, 32)
HELD = "git status --short &&"


async def take() -> None:
    async with staged(pause=0.05) as context:
        context.pace = NO_WAITS
        app = Dashboard(context, note=NOTE)
        async with app.run_test(size=WIDE) as pilot:
            pane = Pane(pilot)

            async def save(name: str, *keys: str, showing: str) -> None:
                for key in keys:
                    await pane.press(key)
                    await pane.settles()
                await pane.shows(showing)
                await pane.settles()
                svg = standalone(app.export_screenshot(title="jevtui"))
                (FOLDER / f"{name}.svg").write_text(svg, encoding="utf-8")

            await pane.shows("Waiting: 2")
            await pane.click(HELD)
            await save("live", showing="Loses")
            await save("sessions", "2", "down", "down", showing="routing switched")
            await save("stats", "3", showing="Prompts saved")
            await save("tuning", "4", *"HHHHHH", showing="You denied these")
            await save("changes", "7", showing="src/checkout.py")
            await save("cache", "5", showing="Can it be undone?")
            # From the end of the list, since the checks at its top describe this machine.
            await save(
                "setup", "6", "G", "c", *"npm test && git push -f", "enter", showing="dangerous"
            )
            await pane.press("escape", "1")
            await pilot.resize_terminal(*NARROW)
            await pane.settles()
            await pane.click("pip install weasyprint")
            await save("side-pane", showing="reversible")


def standalone(svg: str) -> str:
    """With no web font to fetch, and its spaces kept by every viewer."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "'DejaVu Sans Mono', Menlo, Consolas, monospace")
    # At this size the font fills its cells, even where a viewer ignores `textLength`.
    svg = svg.replace("font-size: 20px", "font-size: 20.27px")
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


if __name__ == "__main__":
    asyncio.run(take())
