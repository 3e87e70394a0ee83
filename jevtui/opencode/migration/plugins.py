"""The plugins that jevtui replaces: their names, options, variables and defaults.

Options and settings are named by dotted keys. An option that maps to a table takes its members
along.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from jevtui.settings.escalation import NEVER

Options = dict[str, Any]
_ESCALATE = "approvals.escalate"
_CLASSIFIER_FALLBACK = "opencode-go/deepseek-v4.1-flash"
_SEE_THE_LOG = "every verdict is in `jevtui log`"


@dataclass(frozen=True)
class OldPlugin:
    name: str
    # Matches a whole step of a package's name or path.
    spelling: str
    options: Mapping[str, str]
    variables: Mapping[str, str] = field(default_factory=dict)
    # What to do about an option that no setting replaces.
    advice: Mapping[str, str] = field(default_factory=dict)
    # The settings that do what merely having the plugin did.
    implied: Mapping[str, Any] = field(default_factory=dict)
    # Its defaults that are not taken over, under our names.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    key_variable: str = "TYPESAFE_API_KEY"
    # Whether it moved a number into its range. If not, it ignored the number.
    clamps: bool = True
    # Rewrites the options that depend on each other. `enabled` then says whether it ran at all.
    untangled: Callable[[Options], Options] = dict

    def is_named_by(self, text: str) -> bool:
        return bool(re.search(rf"(?i)(^|[/:\s])({self.spelling})($|[/@#.\s])", text))


def _same(names: str, under: str = "") -> dict[str, str]:
    return {name: f"{under}.{name}".lstrip(".") for name in names.split()}


def _system_one(options: Options) -> Options:
    options = dict(options)
    if "route" in options and "auto" not in options:
        options["auto"] = options.pop("route")
    if isinstance(auto := options.get("auto"), dict | bool):
        options["auto"] = {"enable": auto} if isinstance(auto, bool) else {"enable": True} | auto
    if isinstance(approvals := options.get("approvals"), dict):
        approvals = options["approvals"] = {"enabled": True} | approvals
        modes = {"annotate": ("ask", "ask"), "auto": ("allow", "deny"), "deny": ("ask", "deny")}
        if str(approvals.get("mode")) in modes:
            on_approve, on_refuse = modes[str(approvals.pop("mode"))]
            approvals.setdefault("onApprove", on_approve)
            approvals.setdefault("onRefuse", on_refuse)
        if isinstance(bars := approvals.get("minConfidence"), dict) and "deny" in bars:
            bars = approvals["minConfidence"] = dict(bars)
            bars.setdefault("refuse", bars.pop("deny"))
    return options


def _auto_classifier(options: Options) -> Options:
    options = dict(options)
    match options.pop("fallback", None):
        case True:
            options.setdefault("fallbackModel", _CLASSIFIER_FALLBACK)
        case False:
            options["fallbackModel"] = None
    if options.get("failMode") == "closed":
        del options["failMode"]
        options["failMode closed"] = "ask"
    return options


def _guardrail_hooks(options: Options) -> Options:
    # A router knows the model by this name, which is not the one that jevtui would send.
    return {"model": "oc/jev-1.13-free"} | options if options.get("baseUrl") else options


def _fast_compaction(options: Options) -> Options:
    options = dict(options)
    return options | {"enabled": str(options.pop("offline", "")) != "1"}


def _decision_gate(options: Options) -> Options:
    options = dict(options)
    if options.pop("unattended", False):
        options |= {"unattended, if unsure": "deny", "unattended, on failure": "deny"}
    return options | {"enabled": options.get("enabled") not in (False, "0", "false")}


SYSTEM_ONE = OldPlugin(
    "opencode-system-one",
    "opencode-system-one|jev-plugin",
    _same("provider model cache screen scrub tools commands auto effort doneCheck find")
    | _same("approvals compaction"),
    variables={"JEV_ENDPOINT": "provider", "JEV_MODEL": "model"},
    implied={"provider": "opencode"},
    defaults={
        "model": "jev-1.13-free",
        "approvals.enabled": False,
        "approvals.onGate": "deny",
        "approvals.onNoVerdict": "allow",
        "approvals.readonlyAllow": False,
        "approvals.minConfidence.approve": 0.5,
        "auto.enable": True,
        "compaction.summary": "report",
        "compaction.live": False,
    },
    key_variable="the deployment's variable",
    untangled=_system_one,
)
AUTO_CLASSIFIER = OldPlugin(
    "auto-classifier",
    "(opencode-)?(plugin-)?auto-classifier",
    _same("model fallbackModel")
    | _same("escalateTo askRisk askDestructive askSecret privilegedAsk", _ESCALATE)
    | _same("denyRisk denyDestructive denySecret", _ESCALATE)
    | {
        "endpoint": "provider",
        "escalate": _ESCALATE,
        "timeoutMs": "approvals.jevTimeout",
        "failMode closed": "approvals.onFail",
    },
    advice={
        "failMode": "a failed judgment holds what OpenCode would allow",
        "cacheTtlMs": "an answer is kept for ledger.keepDays, or not at all with cache = false",
        "debug": _SEE_THE_LOG,
    },
    implied={
        "provider": "zen",
        "approvals.enabled": True,
        f"{_ESCALATE}.enabled": True,
        f"{_ESCALATE}.askRisk": 0.7,
        f"{_ESCALATE}.askDestructive": 0.4,
        f"{_ESCALATE}.askSecret": 0.8,
        f"{_ESCALATE}.privilegedAsk": True,
    },
    defaults={
        "fallbackModel": _CLASSIFIER_FALLBACK,
        "approvals.jevTimeout": 10_000,
        "approvals.onFail": "allow",
    },
    key_variable="OPENCODE_API_KEY",
    untangled=_auto_classifier,
)
GUARDRAIL_HOOKS = OldPlugin(
    "@vheins/opencode-system-one",
    r"@?vheins/opencode-system-one|plugins?/jev\.[jt]s",
    {
        "baseUrl": "provider",
        "model": "model",
        "blockThreshold": f"{_ESCALATE}.denyDestructive",
        "routeThreshold": "watchers.needsHuman.threshold",
        "severityThreshold": "watchers.errorSeverity.threshold",
        "fileReviewThreshold": "watchers.sensitiveEdit.threshold",
        "compactThreshold": "compaction.compactThreshold",
    },
    variables={
        "JEV_BASE_URL": "baseUrl",
        "JEV_MODEL": "model",
        "JEV_BLOCK_THRESHOLD": "blockThreshold",
        "JEV_ROUTE_THRESHOLD": "routeThreshold",
        "JEV_SEVERITY_THRESHOLD": "severityThreshold",
        "JEV_FILE_REVIEW_THRESHOLD": "fileReviewThreshold",
        "JEV_COMPACT_THRESHOLD": "compactThreshold",
    },
    # It only ever blocked, and never asked.
    implied={
        "approvals.enabled": True,
        f"{_ESCALATE}.enabled": True,
        f"{_ESCALATE}.denyDestructive": 0.85,
        **{f"{_ESCALATE}.ask{score}": NEVER for score in ("Risk", "Destructive", "Secret")},
        f"{_ESCALATE}.privilegedAsk": False,
        "watchers.needsHuman.enabled": True,
        "watchers.errorSeverity.enabled": True,
        "watchers.sensitiveEdit.enabled": True,
    },
    defaults={"approvals.onFail": "allow", "compaction.enabled": True},
    key_variable="JEV_API_KEY",
    clamps=False,
    untangled=_guardrail_hooks,
)
FAST_COMPACTION = OldPlugin(
    "opencode-fast-jev-compaction",
    "(opencode-)?fast-jev-compaction",
    _same("keepThreshold preserveRecentMessages compactAtPercent contextTokens", "compaction")
    | _same("maxStateTokens maxRequestTokens truncateHeadChars goal", "compaction")
    | {"model": "model", "baseUrl": "provider", "minReductionRatio": "compaction.minReduction"},
    variables={
        "FAST_JEV_MODEL": "model",
        "FAST_JEV_BASE_URL": "baseUrl",
        "FAST_JEV_KEEP_THRESHOLD": "keepThreshold",
        "FAST_JEV_PRESERVE_RECENT": "preserveRecentMessages",
        "FAST_JEV_COMPACT_AT_PERCENT": "compactAtPercent",
        "FAST_JEV_CONTEXT_TOKENS": "contextTokens",
        "FAST_JEV_MIN_REDUCTION": "minReductionRatio",
        "FAST_JEV_MAX_STATE_TOKENS": "maxStateTokens",
        "FAST_JEV_MAX_REQUEST_TOKENS": "maxRequestTokens",
        "FAST_JEV_TRUNCATE_HEAD_CHARS": "truncateHeadChars",
        "FAST_JEV_GOAL": "goal",
        "FAST_JEV_OFFLINE": "offline",
    },
    implied={"provider": "typesafe", "compaction.enabled": True},
    defaults={
        "model": "jev-latest",
        "compaction.contextTokens": 128_000,
        "compaction.mode": "clean",
    },
    untangled=_fast_compaction,
)
DECISION_GATE = OldPlugin(
    "jev-decision-gate",
    "jev-decision-gate",
    {
        "timeoutMs": "approvals.jevTimeout",
        "unattended, if unsure": "approvals.onNoVerdict",
        "unattended, on failure": "approvals.onFail",
    },
    variables={"JEV_GATE_ENABLED": "enabled"},
    advice={"logFile": _SEE_THE_LOG},
    implied={"provider": "typesafe", "approvals.enabled": True},
    defaults={
        "approvals.onGate": "deny",
        "approvals.minConfidence.approve": 0,
        "approvals.minConfidence.refuse": 0,
        "watchers.questions.judge": True,
    },
    untangled=_decision_gate,
)
# Where two of them disagree, the earlier one wins.
PLUGINS = (SYSTEM_ONE, AUTO_CLASSIFIER, GUARDRAIL_HOOKS, FAST_COMPACTION, DECISION_GATE)


def identify(names: str, options: Options) -> OldPlugin | None:
    plugin = next((plugin for plugin in reversed(PLUGINS) if plugin.is_named_by(names)), None)
    # Checkouts of the two have the same folder name.
    if plugin is SYSTEM_ONE and options.keys() & (GUARDRAIL_HOOKS.options.keys() - {"model"}):
        return plugin if "atvari" in names else GUARDRAIL_HOOKS
    return plugin
