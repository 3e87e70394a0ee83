"""Which System One deployment judges, and with which key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from jevtui.judge.faults import Fault, JudgeError
from jevtui.settings.models import Settings


class Provider(NamedTuple):
    url: str
    key_variable: str
    # Pinned, because the bars are tuned to one model's scores.
    model: str


PROVIDERS = {
    "typesafe": Provider("https://api.typesafe.ai/v1/systemone", "TYPESAFE_API_KEY", "jev-1.14.0"),
    "zen": Provider("https://opencode.ai/zen/v1/systemone", "OPENCODE_API_KEY", "jev-1.13"),
    "opencode": Provider(
        "https://opencode.ai/inference/v1/systemone", "OPENCODE_API_KEY", "jev-1.13"
    ),
    "opencode-go": Provider(
        "https://opencode.ai/zen/go/v1/systemone", "OPENCODE_GO_API_KEY", "jev-1.13"
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1/systemone", "OPENROUTER_API_KEY", "typesafe/jev-1.14"
    ),
    "vercel": Provider(
        "https://ai-gateway.vercel.sh/typesafe/v1/systemone",
        "AI_GATEWAY_API_KEY",
        "typesafe-ai/jev-1.14.0",
    ),
}
_BY_URL = {provider.url: name for name, provider in PROVIDERS.items()}
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Deployment:
    name: str
    url: str
    model: str
    key: str = field(repr=False)
    is_local: bool = False

    def __post_init__(self) -> None:
        if not (self.key.isascii() and self.key.isprintable()):
            raise JudgeError(Fault.SETUP, "the key holds characters that no key has")

    def __str__(self) -> str:
        return f"{self.model} at {self.name}"


def choose_deployment(settings: Settings, environment: Mapping[str, str]) -> Deployment | None:
    """The judge that the person has set up, or None: then nothing leaves the machine."""
    choice = environment.get("JEV_ENDPOINT") or settings.provider
    if not choice:
        if not environment.get("TYPESAFE_API_KEY"):
            return None
        choice = "typesafe"
    model = settings.model or environment.get("JEV_MODEL")
    name = _BY_URL.get(choice, choice)
    if name not in PROVIDERS:
        return _at_url(choice, model, environment)
    url, key_variable, default_model = PROVIDERS[name]
    if not (key := environment.get(key_variable, "").strip()):
        raise JudgeError(Fault.SETUP, f"{name} needs {key_variable} in the engine's environment")
    return Deployment(name, url, model or default_model, key)


def _at_url(url: str, model: str | None, environment: Mapping[str, str]) -> Deployment:
    try:
        address = urlsplit(url)
        name = f"{address.hostname}:{address.port}" if address.port else address.hostname
    except ValueError as error:
        raise JudgeError(Fault.SETUP, f"the URL is malformed: {error}") from error
    if address.scheme not in ("http", "https") or not name:
        raise JudgeError(Fault.SETUP, f"the provider is a URL or one of {', '.join(PROVIDERS)}")
    is_local = address.hostname in _LOOPBACK
    if address.scheme == "http" and not is_local:
        raise JudgeError(Fault.SETUP, f"{name} is another machine, so its URL must be https")
    # TypeSafe's key may go to a proxy on this machine, but never to another company.
    key = environment.get("JEV_API_KEY") or (is_local and environment.get("TYPESAFE_API_KEY"))
    # `jev-latest` is the one name that every compatible server must accept.
    return Deployment(name, url, model or "jev-latest", (key or "").strip(), is_local)
