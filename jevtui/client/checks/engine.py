"""Whether the engine runs, and on which config."""

from collections.abc import Iterator

from jevtui.client.checks.check import RESTART_ENGINE, Check, Situation


def check_engine(situation: Situation) -> Iterator[Check]:
    if not (status := situation.status):
        mend = "`jevtui engine run` shows the whole error."
        yield Check("engine", "fault", situation.engine_fault, mend)
        return
    yield Check("engine", "ok", f"jevtui {status.version}, pid {status.pid}")
    if problem := status.problems.get("ledger"):
        yield Check("ledger", "fault", problem, "They are kept and saved once it can be written.")


def check_config(situation: Situation) -> Iterator[Check]:
    path, status = situation.locations.config, situation.status
    name = situation.locations.abbreviate(path)
    if situation.config_fault:
        mend = "Mend that line. No restart is needed."
        yield Check("config", "fault", situation.config_fault, mend)
    elif status and status.config != str(path):
        text = f"The engine reads another file, {status.config}."
        yield Check("config", "fault", text, RESTART_ENGINE)
    else:
        yield Check("config", "ok", name if path.exists() else f"Defaults ({name} is absent)")
