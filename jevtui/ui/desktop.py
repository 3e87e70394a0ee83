"""Asks the terminal for a desktop notification, also from inside tmux."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from jevtui.text import one_line

TMUX_SECONDS = 2
# By a part of the terminal's name. Most others know OSC 777, or ignore it.
_PROTOCOLS = {"kitty": "osc99", "iterm": "osc9"}
_NAMING_VARIABLES = ("TERM", "TERM_PROGRAM", "LC_TERMINAL")


def notify_desktop(title: str, text: str, protocol: str, environment: Mapping[str, str]) -> str:
    """Returns what the caller has to write to its own terminal, which may be nothing."""
    name = " ".join(environment.get(variable, "") for variable in _NAMING_VARIABLES)
    # tmux drops these sequences unless it is set up to pass them on, so they go around it.
    if clients := _tmux_clients(environment):
        for device, client_name in clients:
            _write(device, _sequence(title, text, protocol, f"{client_name} {name}"))
        return ""
    sequence = _sequence(title, text, protocol, name)
    if "TMUX" in environment or environment.get("TERM", "").startswith("tmux"):
        doubled = sequence.replace("\x1b", "\x1b\x1b")
        return f"\x1bPtmux;{doubled}\x1b\\"
    return sequence


def _sequence(title: str, text: str, protocol: str, terminal: str) -> str:
    # A semicolon would end the field, and what is not printable could end the sequence.
    title, text = (one_line(each).replace(";", "\N{FULLWIDTH SEMICOLON}") for each in (title, text))
    if protocol == "auto":
        known = (each for part, each in _PROTOCOLS.items() if part in terminal.lower())
        protocol = next(known, "osc777")
    if protocol == "osc99":
        return f"\x1b]99;i=jevtui:d=0;{title}\x1b\\\x1b]99;i=jevtui:p=body;{text}\x1b\\"
    if protocol == "osc9":
        return f"\x1b]9;{title}: {text}\x07"
    return f"\x1b]777;notify;{title};{text}\x07"


def _tmux_clients(environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """The device and the name of each terminal that shows this tmux server."""
    if "TMUX" not in environment:
        return []
    # A control client, such as iTerm2's integration, reads its terminal as tmux's protocol.
    form = "#{?client_control_mode,,#{client_tty} #{client_termtype} #{client_termname}}"
    try:
        listed = subprocess.run(
            ["tmux", "list-clients", "-F", form],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TMUX_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    lines = (line.partition(" ") for line in listed.splitlines())
    return [(device, name) for device, _, name in lines if device.startswith("/dev/")]


def _write(device: str, sequence: str) -> None:
    with suppress(OSError):
        terminal = os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            os.write(terminal, sequence.encode())
        finally:
            os.close(terminal)
