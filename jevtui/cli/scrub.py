"""`jevtui scrub`."""

import sys
from typing import BinaryIO

import click

# A byte order mark decodes to a character like any other, and so is written back.
_WIDE_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
def scrub(file: BinaryIO) -> None:
    """Copy a file or standard input, changing only the secrets."""
    from jevtui.secrets import values

    content = file.read()
    wide = _WIDE_ENCODINGS.get(content[:2]) if len(content) % 2 == 0 else None
    codec = (wide, "surrogatepass") if wide and b"\0" in content else ("utf-8", "surrogateescape")
    sys.stdout.buffer.write(values.scrub_data(content.decode(*codec)).encode(*codec))
