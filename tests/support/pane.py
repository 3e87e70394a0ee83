"""A dashboard under Textual's pilot, read as a person would read it."""

from tests.support.agent import until


class Pane:
    def __init__(self, pilot):
        self._pilot = pilot
        self.press = pilot.press

    @property
    def text(self):
        """The screen, with each run of blanks as one space."""
        strips = self._pilot.app.screen._compositor.render_strips()
        return "\n".join(" ".join(strip.text.split()) for strip in strips)

    async def shows(self, text):
        try:
            await until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on:\n{self.text}") from None
