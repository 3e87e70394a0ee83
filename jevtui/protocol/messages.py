"""The parameters and results of every method."""

import re
from enum import IntEnum
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from jevtui.protocol import PROTOCOL_VERSION
from jevtui.protocol.evidence import Evidence
from jevtui.protocol.host_rules import HostRule as HostRule
from jevtui.protocol.host_rules import HostRules

Effect = Literal["allow", "ask", "hold", "deny"]
Decider = Literal["gate", "rule", "local", "judge", "cache", "fallback", "host", "fail", "person"]
Ending = Literal["approved", "denied", "timeout", "withdrawn"]
AbsolutePath = Annotated[str, StringConstraints(pattern=r"^/[^\x00]*$")]


class Step(IntEnum):
    """The rungs of the approval ladder."""

    HOST_DENY = 0
    CATASTROPHE = 1
    SECRET_GATE = 2
    RULES = 3
    DESTRUCTIVE_GATE = 4
    LOCAL_ALLOW = 5
    JUDGE = 6
    HOST = 7


class Message(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Empty(Message):
    pass


class Origin(Message):
    """Where in the host something happens."""

    workspace: AbsolutePath
    session: str = ""
    call: str = ""
    # For a subagent, the session that the person types in.
    root: str = ""

    @property
    def tree(self) -> str:
        """Names a session together with all of its subagents."""
        return self.root or self.session

    @property
    def is_subagent(self) -> bool:
        return self.tree != self.session


MAX_GLOB_LENGTH = 4000


class Asking(Origin):
    """What a host says of itself and the session when it asks about a call."""

    protocol: Literal[1] = PROTOCOL_VERSION
    # The shell that will run a command, as a path or a name. Empty if that is not known.
    shell: str = ""
    # If empty, the session's last prompt.
    task: str = ""
    host_rules: HostRules = ()
    # Whether the host would raise its prompt after an ask.
    can_prompt: bool = True
    # Whether the host can start this command through `contain.launch`.
    can_contain: bool = False
    # Why the session may hold injected instructions. If empty, what screening has found.
    suspicion: str = ""


class ToolCall(Asking):
    """A call as OpenCode 1 has it, from which the engine works out the request."""

    tool: str
    input: dict[str, object]
    # The root of the repository, or `/` if there is none.
    worktree: AbsolutePath
    # The tool is in OpenCode's own registry, as all are but those of MCP servers.
    is_registered: bool = True
    # False once the time for OpenCode's prompt has passed without one.
    will_evaluate: bool = True


class ApprovalRequest(Asking):
    action: str
    # The raw command line, the paths, the URL: whatever the action is done to.
    resources: list[str] = Field(min_length=1)
    # For a search: the glob that picks files out of the first resource. They join `resources`.
    include: str = Field(default="", exclude=True, max_length=MAX_GLOB_LENGTH)
    workdir: str = ""
    # Those of an edit's resources that it deletes.
    removes: tuple[str, ...] = ()
    # A diff, or the arguments of a tool that jevtui does not know.
    detail: str = ""
    # None before the host has applied its own rules.
    host_effect: Literal["allow", "ask"] | None = None
    # In place of `host_effect`: by action, the patterns that the host will match its rules against.
    host_patterns: dict[str, list[str]] | None = None

    @model_validator(mode="after")
    def _name_included_files(self) -> Self:
        if self.include and not self.include.startswith("!"):
            before, _, rest = self.include.partition("{")
            choices, closed, after = rest.partition("}")
            globs = (before + choice + after for choice in choices.split(","))
            root = self.resources[0]
            self.resources += [f"{root}/**/{g}" for g in (globs if closed else [self.include])]
            self.include = ""
        return self

    @property
    def subject(self) -> str:
        return "\n".join(self.resources)


class Exposure(Message):
    """What a call's output may give away. The plugin hands it back with the result.

    The engine keeps no copy, so that one which restarts in between redacts just the same.
    """

    # The secret files that it reads.
    files: tuple[str, ...] = ()
    # The other files that it reads, of which it may show a part.
    read: tuple[str, ...] = ()
    # The folders that it searches.
    searched: tuple[str, ...] = ()
    # Where those searches start, which the names that they print are relative to.
    directories: tuple[str, ...] = ()
    # It does nothing but print secrets.
    whole: bool = False
    # The person lets the agent read them.
    revealed: bool = False


class ApprovalReply(Message):
    """What the plugin carries out. A hold has ended by the time it gets one."""

    id: str
    effect: Literal["allow", "ask", "deny"]
    by: Decider
    # For the agent on a deny, and for the host's prompt on an ask.
    message: str
    # Notes for the agent's context, each sent once in a session.
    hints: tuple[str, ...] = ()
    exposure: Exposure | None = None
    # For a request with `host_patterns`: the actions whose prompts the plugin approves by itself.
    answered_prompts: tuple[str, ...] = ()
    # The command may only be started through `contain.launch`.
    contained: bool = False
    # For an edit that is asked about: the files that the plugin keeps if the engine then cannot.
    overwrites: tuple[str, ...] = ()


class HostPrompt(Origin):
    """A prompt that the host has raised for a call, and that `answered_prompts` does not cover."""

    action: str
    patterns: list[str]


class Score(Message):
    value: float
    bar: float
    # Whether an approval needs the value at most, or else at least, at the bar.
    is_ceiling: bool

    @property
    def passes(self) -> bool:
        return self.value <= self.bar if self.is_ceiling else self.value >= self.bar


class Judgment(Message):
    """What the judge said, or why it could not."""

    outcome: Literal["approve", "refuse", "unclear", "fail"]
    # Of a request that the host allows, and so on other questions.
    is_escalation: bool = False
    scores: dict[str, Score] = {}
    # The score that decided: the harm of a refusal, and else the weakest towards an approval.
    confidence: float = 0
    # The first question that missed its bar.
    missed: str = ""
    seen_whole: bool = True
    fault: str = ""
    model: str = ""
    input_tokens: int = 0
    cache_key: str = ""
    # Not stored: the verdict repeats these.
    reason: str = Field(default="", exclude=True)
    by: Decider = Field(default="fail", exclude=True)


class Verdict(Message):
    """One request as the ledger keeps it. All of its text is scrubbed."""

    id: str
    time: int
    feature: str = "approvals"
    project: str
    session: str
    call: str
    action: str
    subject: str
    # The program and subcommand, or the action: what statistics group by.
    slice: str
    effect: Effect
    by: Decider
    # None for every feature but approvals.
    step: Step | None = None
    reason: str
    ms: float
    # What another feature found or did, in a word, and the figures behind it.
    outcome: str = ""
    facts: dict[str, JsonValue] = {}
    judgment: Judgment | None = None
    # Once a wait ends, `effect` and `by` give the outcome, and these what began the wait.
    waited_as: Literal["ask", "hold"] | None = None
    raised_by: Decider | None = None
    ending: Ending | None = None
    ended: int | None = None
    note: str = ""
    # The one rule that "always" would have written.
    rule: str = ""
    # The person says that this automatic verdict was a mistake.
    wrong: bool = False

    @property
    def is_automatic(self) -> bool:
        return self.effect in ("allow", "deny") and not self.waited_as and self.by != "person"


class AllowRule(Message):
    model_config = ConfigDict(frozen=True)

    action: str
    resource: str


MAX_RULES = 5
MAX_RULE_CHARACTERS = 300
AllowRules = Annotated[tuple[AllowRule, ...], Field(max_length=MAX_RULES)]
Scope = Literal["session", "project"]


class Card(Message):
    """A request that waits for the person, or timed out and can still be granted once."""

    kind: Literal["approval"] = "approval"
    verdict: Verdict
    # The whole subject: the verdict's may be cut short.
    text: str
    # Where the risky parts of `text` start and end.
    marks: tuple[tuple[int, int], ...] = ()
    workdir: str = ""
    detail: str = ""
    task: str = ""
    loses: str = ""
    # Whether undo would take all of it back, and a sentence about that. Empty if that is moot.
    can_undo: bool = False
    undo: str = ""
    deadline: int | None = None
    # What "always" would write; empty if no rule can cover the request safely.
    always: tuple[AllowRule, ...] = ()
    trust_would_allow: bool = False
    # It reads secrets: approving runs it with them redacted, and "reveal" without.
    can_reveal: bool = False
    # Empty at first: the card is shown again once this has been gathered.
    evidence: tuple[Evidence, ...] = ()

    @property
    def id(self) -> str:
        return self.verdict.id

    @property
    def session(self) -> str:
        return self.verdict.session

    @property
    def timed_out(self) -> bool:
        return self.verdict.ending == "timeout"

    @property
    def needs_confirming(self) -> bool:
        """Whether approving it takes a second step. An ordinary card takes one key."""
        loses = bool(self.loses) or any(item.kind == "loss" for item in self.evidence)
        return loses or "gate" in (self.verdict.by, self.verdict.raised_by)


class Answer(Message):
    id: str = Field(min_length=1)
    choice: Literal["approve", "deny", "always", "reveal"]
    reason: str = ""
    # For "always". With no rules, those on the card are added.
    scope: Scope = "project"
    rules: AllowRules = ()


class Mark(Message):
    id: str
    time: int
    wrong: bool


class Eviction(Message):
    # The start of one key. None evicts every answer.
    key: str | None

    @field_validator("key")
    @classmethod
    def _starts_a_key(cls, key: str | None) -> str | None:
        if key is not None and not re.fullmatch(r"[0-9a-f]{6,64}", key):
            raise PydanticCustomError("key", "give at least the first 6 characters of a listed key")
        return key


class ExplainedPart(Message):
    text: str
    depth: int
    # How each effect weighs, and what it is.
    effects: list[tuple[str, str]]


class Explanation(Message):
    effect: Effect
    by: Decider
    step: Step
    reason: str
    contained: bool = False
    loses: str
    parts: list[ExplainedPart]


class HostReply(Message):
    """An ask was answered at the host's own prompt."""

    id: str
    reply: Literal["once", "always", "reject"]
    waited_ms: float


class Withdrawal(Message):
    """Names one waiting request, or all of a session's."""

    id: str | None = None
    session: str | None = None


class Closed(Message):
    id: str


class Answered(Message):
    """The person answered an ask in jevtui: the plugin closes the host's prompt to match."""

    id: str
    approved: bool
    message: str
    exposure: Exposure | None = None


class Notice(Message):
    """Something that the person should see at once."""

    title: str
    message: str
    session: str = ""


class Glance(Message):
    """A verdict in a line of safe text, for the host's own screen."""

    id: str
    session: str
    effect: Effect
    by: Decider
    # Who decided, in the dashboard's word. Empty for what is known to be safe.
    tag: str
    subject: str
    reason: str


class Post(Message):
    """A row for a session's timeline. The model reads it with the next prompt."""

    session: str
    text: str


class Trust(Message):
    project: AbsolutePath
    trusted: bool = True


class StatusQuery(Message):
    project: AbsolutePath = "/"


class Status(Message):
    version: str
    protocol: int
    build: list[int]
    pid: int
    config: str
    # The judge's deployment and model; empty if none is set up.
    judge: str
    # Whether the project that was asked about is trusted.
    trusted: bool
    waiting: int
    # What is wrong, by the part that has it: config, judge or ledger.
    problems: dict[str, str]


class Snapshot(Message):
    cards: list[Card]
    verdicts: list[Verdict]
