"""What a feature that is switched on still needs before it can work."""

from functools import reduce

from jevtui.settings.models import Features

A_JUDGE, MODELS = "a judge", "models"
# By the key of each one's switch. Find and compaction work without a judge too.
_JUDGED = {
    "screen.enabled": "screening",
    "approvals.escalate.enabled": "escalation",
    "tools.enabled": "the agent's tools",
    "auto.enable": "model routing",
    "effort.auto": "effort routing",
    "doneCheck.auto": "the done check",
    "watchers.needsHuman.enabled": "watching prompts",
    "watchers.errorSeverity.enabled": "watching errors",
    "watchers.sensitiveEdit.enabled": "watching edits",
    "watchers.questions.judge": "answering questions",
    "cache": "",
}


def is_on(key: str, project: Features) -> bool:
    return bool(reduce(dict.__getitem__, key.split("."), project.model_dump(by_alias=True)))


def needs_of(key: str, project: Features, *, has_judge: bool) -> list[str]:
    """For the switch with that key, whether it is on or not."""
    needs = [A_JUDGE] if key in _JUDGED and not has_judge else []
    auto = project.auto
    has_models = auto.candidates or auto.sources.favorites or auto.sources.opencode.enabled
    return [*needs, MODELS] if key == "auto.enable" and not has_models else needs


def waiting_for_a_judge(project: Features) -> list[str]:
    return [name for key, name in _JUDGED.items() if name and is_on(key, project)]
