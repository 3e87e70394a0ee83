"""Bounds on the work that one command line can cause. A command past them is held."""

# Twice what Linux lets `bash -c` take.
MAX_COMMAND_BYTES = 256 * 1024
MAX_NESTING = 24
MAX_PARTS = 2000
MAX_WORDS = 20_000
# Nested scripts are parsed again, and variables repeat their text.
MAX_WORK_BYTES = 8 * MAX_COMMAND_BYTES


class OverLimit(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self._bytes = self._words = 0

    def spend_on_pattern(self, word: str) -> None:
        """To read a glob, each `[` that is never closed is followed to the end."""
        unclosed = word.rpartition("]")[2]
        self.spend(unclosed.count("[") * len(unclosed))

    def spend(self, size: int = 0, words: int = 0) -> None:
        self._bytes += size
        self._words += words
        if self._bytes > MAX_WORK_BYTES:
            raise OverLimit(f"expands to more than {MAX_WORK_BYTES:,} bytes")
        if self._words > MAX_WORDS:
            raise OverLimit(f"expands to more than {MAX_WORDS:,} words")
