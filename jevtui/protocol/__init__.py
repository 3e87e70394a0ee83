"""What the engine and its clients say to each other: see `docs/reference/protocol.md`."""

from typing import Final

PROTOCOL_VERSION: Final = 1
MAX_MESSAGE_BYTES = 8 * 1024 * 1024
