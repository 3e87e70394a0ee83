"""A full garbage collection takes longer than a repaint, so it waits for a pause in the typing."""

import gc
import time

# In collections of the middle generation: when a full one is worth it, and when it cannot wait.
DUE, OVERDUE = 40, 300
PAUSE_SECONDS = 1


class Collector:
    def __init__(self) -> None:
        self._last_input = time.monotonic()

    def take_over(self) -> None:
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], OVERDUE)

    def note_input(self) -> None:
        self._last_input = time.monotonic()

    def collect_in_a_pause(self) -> None:
        if gc.get_count()[2] >= DUE and time.monotonic() - self._last_input >= PAUSE_SECONDS:
            gc.collect()
