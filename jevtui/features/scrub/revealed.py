"""What the person reveals to the agent is not thereby meant for a judge.

The note stays in the host's history, so it outlasts the engine, a pruning and a recall.
"""

from jevtui.secrets.values import scrub_data

NOTE = "[jev-scrub] The user revealed these secrets to you. Do not repeat them."


def for_judge(text: str) -> str:
    """A part of a session's history, scrubbed, and without what follows the note."""
    before, note, _ = text.partition(NOTE)
    return scrub_data(before) + note
