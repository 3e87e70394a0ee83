"""The settings that Setup switches on and off."""

from typing import NamedTuple


class Switch(NamedTuple):
    key: str
    label: str
    meaning: str
    # Switching a guard off is confirmed first.
    is_guard: bool = False


SWITCHES = {
    "Guards": (
        Switch(
            "approvals.enabled", "Approvals", "Without it, OpenCode's rules alone decide.", True
        ),
        Switch(
            "approvals.gates.secrets", "Hold secrets", "Holds a read of one until you answer.", True
        ),
        Switch("scrub.enabled", "Scrub secrets", "Redacts them in prompts and results.", True),
        Switch("contain.enabled", "Contain unknown code", "Runs it in a sandbox, with no prompt."),
        Switch("approvals.readonlyAllow", "Read-only commands run", "With no prompt and no judge."),
        Switch("approvals.stats", "Record verdicts", "Stats and Tuning need this."),
    ),
    "Fewer tokens": (
        Switch("find.enabled", "Find", "Lets the agent search code by meaning."),
        Switch("compaction.enabled", "Compaction", "Prunes old tool output from the context."),
    ),
    "With a judge": (
        Switch("screen.enabled", "Screen pages", "Withholds pages that instruct the agent.", True),
        Switch("approvals.escalate.enabled", "Escalation", "Judges what OpenCode allows, too."),
        Switch("tools.enabled", "Agent's tools", "Lets the agent put questions to the judge."),
        Switch("commands.enabled", "Slash commands", "Adds the /jev-… commands to OpenCode."),
        Switch("auto.enable", "Model routing", "Adds Auto to OpenCode's model picker."),
        Switch("effort.auto", "Effort routing", "Chooses each turn's reasoning effort."),
        Switch("doneCheck.auto", "Done check", "Says if the agent stops before it is done."),
        Switch(
            "watchers.needsHuman.enabled", "Watch prompts", "Alerts if a prompt needs a person."
        ),
        Switch(
            "watchers.errorSeverity.enabled", "Watch errors", "Alerts if a turn's error will last."
        ),
        Switch(
            "watchers.sensitiveEdit.enabled", "Watch edits", "Alerts if an edit touches security."
        ),
        Switch(
            "watchers.questions.judge",
            "Answer questions",
            "Answers those that your prompt settles.",
        ),
        Switch("cache", "Cache its answers", "The same request is then judged only once."),
    ),
}
