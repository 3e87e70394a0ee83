"""`jevtui scrub`."""

import os
import sys
from typing import BinaryIO

import click

# A byte order mark decodes to a character like any other, and so is written back.
_WIDE_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
def scrub(file: BinaryIO) -> None:
    """Copy a file or standard input, changing only the secrets."""
    from jevtui.projects import is_within, project_of, real_path
    from jevtui.secrets.markers import replace
    from jevtui.secrets.names import is_example
    from jevtui.secrets.values import secrets_in

    content = file.read()
    wide = _WIDE_ENCODINGS.get(content[:2]) if len(content) % 2 == 0 else None
    codec = (wide, "surrogatepass") if wide and b"\0" in content else ("utf-8", "surrogateescape")
    text, path, project = content.decode(*codec), real_path(str(file.name)), project_of(".")
    is_in_project = os.path.isfile(path) and is_within(path, project)
    example = is_example(os.path.relpath(path, project)) if is_in_project else None
    sys.stdout.buffer.write(replace(text, secrets_in(text, is_example=example)).encode(*codec))
