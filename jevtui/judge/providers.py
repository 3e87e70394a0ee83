"""Which System One deployment judges, and with which key."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlsplit

from jevtui.errors import JevtuiError
from jevtui.judge.credentials import (
    Key,
    from_environment,
    from_key_file,
    from_opencode,
    key_file,
)
from jevtui.judge.faults import Fault, JudgeError
from jevtui.judge.host_config import OwnProvider, filled_in, own_provider
from jevtui.locations import Locations
from jevtui.settings.models import Settings


class Provider(NamedTuple):
    url: str
    key_variables: tuple[str, ...]
    # Pinned, because the thresholds are tuned to one model's scores.
    model: str
    # The names under which `opencode auth login` keeps its key.
    logins: tuple[str, ...]
    # How its keys begin, where that tells them from the others'.
    key_prefix: str = ""
    takes_oauth: bool = True

    @property
    def key_variable(self) -> str:
        return self.key_variables[0]


PROVIDERS = {
    "typesafe": Provider(
        "https://api.typesafe.ai/v1/systemone", ("TYPESAFE_API_KEY",), "jev-1.14.0", ("typesafe",)
    ),
    "opencode": Provider(
        "https://opencode.ai/inference/systemone/v1/systemone",
        ("OPENCODE_API_KEY",),
        "jev-1.13",
        ("opencode",),
        "oc_sk_",
    ),
    "zen": Provider(
        "https://opencode.ai/zen/v1/systemone",
        ("OPENCODE_API_KEY",),
        "jev-1.13",
        ("opencode",),
        "oc_sk_",
        takes_oauth=False,
    ),
    "opencode-go": Provider(
        "https://opencode.ai/zen/go/v1/systemone",
        ("OPENCODE_GO_API_KEY", "OPENCODE_API_KEY"),
        "jev-1.13",
        ("opencode-go", "opencode"),
        "oc_sk_",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1/systemone",
        ("OPENROUTER_API_KEY",),
        "typesafe/jev-1.14",
        ("openrouter",),
        "sk-or-",
    ),
    "vercel": Provider(
        "https://ai-gateway.vercel.sh/typesafe/v1/systemone",
        ("AI_GATEWAY_API_KEY",),
        "typesafe-ai/jev-1.14.0",
        ("vercel",),
        "vck_",
    ),
}
# The one name that every compatible server must accept.
ANY_SERVER_MODEL = "jev-latest"
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Deployment:
    name: str
    url: str
    model: str
    key: Key

    def __post_init__(self) -> None:
        if not (self.key.value.isascii() and self.key.value.isprintable()):
            raise JudgeError(Fault.SETUP, f"{self.key.source} holds characters that no key has")

    def __str__(self) -> str:
        return f"{self.model} at {self.name}"

    @property
    def is_local(self) -> bool:
        return _is_local(self.url)

    @property
    def is_hosted_jev(self) -> bool:
        """These refuse a request that is too long. Any other server may cut it short."""
        return bool(_provider_at(self.url))


def named_deployment(settings: Settings, environment: Mapping[str, str]) -> str:
    """The name or URL that the person has given. While it is empty, Jev is never called."""
    by_key = "typesafe" if environment.get("TYPESAFE_API_KEY") else ""
    name = (environment.get("JEV_ENDPOINT") or settings.provider or by_key).strip()
    return _sdk_url(environment) or name if name == "typesafe" else name


def _sdk_url(environment: Mapping[str, str]) -> str:
    """Where TypeSafe's SDK would send TYPESAFE_API_KEY, if that is not its default address."""
    base = environment.get("TYPESAFE_BASE_URL", "").strip().rstrip("/")
    url = f"{base}/v1/systemone"
    return url if base and url != PROVIDERS["typesafe"].url else ""


def choose_deployment(
    settings: Settings, environment: Mapping[str, str], locations: Locations
) -> Deployment | None:
    """Reads files, and raises `JudgeError` if what the person has named cannot be called."""
    if not (choice := named_deployment(settings, environment)):
        return None
    if "OPENCODE_SESSION_ID" in environment:
        problem = "the agent started this process, and may not choose where a key is sent"
        raise JudgeError(Fault.SETUP, f"{problem}. Run `jevtui engine stop`")
    try:
        deployment = _Finder(environment, locations, settings.provider).find(choice)
    except JudgeError:
        raise
    except JevtuiError as error:
        raise JudgeError(Fault.SETUP, str(error).removesuffix(".")) from error
    return replace(
        deployment, model=settings.model or environment.get("JEV_MODEL") or deployment.model
    )


def variables_read(settings: Settings, locations: Locations) -> set[str]:
    """The environment variables that can bear on `choose_deployment`."""
    own = own_provider(settings.provider, locations) if settings.provider else None
    keys = (name for provider in PROVIDERS.values() for name in provider.key_variables)
    general = {
        "JEV_ENDPOINT",
        "JEV_MODEL",
        "JEV_API_KEY",
        "TYPESAFE_BASE_URL",
        "TYPESAFE_DEFAULT_MODEL",
    }
    return {*general, *keys, *(own.variables if own else ())}


class _Finder:
    def __init__(
        self, environment: Mapping[str, str], locations: Locations, configured: str | None
    ) -> None:
        self._environment, self._locations = environment, locations
        self._configured = configured

    def find(self, choice: str) -> Deployment:
        if choice == _sdk_url(self._environment):
            return self._as_the_sdk_does(choice)
        if "://" in choice:
            return self._at_url(choice)
        known = PROVIDERS.get(choice)
        if own := own_provider(choice, self._locations):
            base = filled_in(own.base_url, self._environment, self._locations).rstrip("/")
            # A known provider that the person has moved elsewhere has its key there too.
            if not (known and _origin(base) == _origin(known.url)):
                return self._own(choice, own, base.removesuffix("/systemone") + "/systemone")
        if not known:
            raise JudgeError(
                Fault.SETUP,
                f"the provider is a URL, one of {', '.join(PROVIDERS)}, "
                "or one with a baseURL in your global OpenCode config",
            )
        return self._known(choice, known.url, self._written_key(own) if own else ())

    def _as_the_sdk_does(self, url: str) -> Deployment:
        host, name = _checked_host(url), _provider_at(url)
        if (key := _first(self._variables(["TYPESAFE_API_KEY"], url))).value:
            model = PROVIDERS[name].model if name else ANY_SERVER_MODEL
            deployment = Deployment(name or host, url, model, key)
        else:
            deployment = self._at_url(url)
        model = self._environment.get("TYPESAFE_DEFAULT_MODEL", "").strip()
        return replace(deployment, model=model or deployment.model)

    def _variables(self, names: Iterable[str], url: str) -> Iterator[Key]:
        """With TYPESAFE_BASE_URL set, TYPESAFE_API_KEY is that host's key and no other's."""
        moved_to = _sdk_url(self._environment)
        if moved_to and _origin(moved_to) != _origin(url):
            names = [name for name in names if name != "TYPESAFE_API_KEY"]
        return from_environment(names, self._environment)

    def _at_url(self, url: str) -> Deployment:
        host = _checked_host(url)
        if name := _provider_at(url):
            return self._known(name, url)
        # TypeSafe's key may go to a proxy on this machine, but never to another company.
        variables = ["JEV_API_KEY", "TYPESAFE_API_KEY"] if _is_local(url) else ["JEV_API_KEY"]
        keys = chain(self._variables(variables, url), self._saved_key_for(url))
        return Deployment(host, url, ANY_SERVER_MODEL, _first(keys))

    def _saved_key_for(self, url: str) -> Iterator[Key]:
        """The key file's key, unless it looks like another deployment's or was saved for one."""
        overrides_provider = self._configured and _origin(self._configured) != _origin(url)
        for key in from_key_file(self._locations):
            if _is_local(url) or not (overrides_provider or _prefix_of(key)):
                yield key

    def _known(self, name: str, url: str, written: Iterable[Key] = ()) -> Deployment:
        provider = PROVIDERS[name]
        logins = from_opencode(provider.logins, self._locations)
        keys = chain(
            self._variables(provider.key_variables, url),
            (key for key in logins if provider.takes_oauth or not key.renewable_login),
            written,
            (key for key in self._loose_keys() if _prefix_of(key) == provider.key_prefix),
        )
        if not (key := _first(keys)).value:
            if provider.key_prefix:
                way = f"give one to `opencode auth login {provider.logins[0]}`"
            else:
                way = f"save one in {self._locations.abbreviate(key_file(self._locations))}"
            raise JudgeError(
                Fault.SETUP, f"{name} has no key: set {provider.key_variable} or {way}"
            )
        return Deployment(name, url, provider.model, key)

    def _own(self, name: str, own: OwnProvider, url: str) -> Deployment:
        host, known = _checked_host(url), PROVIDERS.get(name)
        keys = chain(
            self._variables(known.key_variables if known else (), url),
            from_environment(own.key_variables, self._environment),
            from_opencode([name], self._locations),
            self._written_key(own),
            (key for key in self._loose_keys() if not _prefix_of(key)),
        )
        model = known.model if known else ANY_SERVER_MODEL
        return Deployment(f"{name} ({host})", url, model, _first(keys))

    def _written_key(self, own: OwnProvider) -> Iterator[Key]:
        value = filled_in(own.key, self._environment, self._locations).strip()
        yield Key(value, "OpenCode's config")

    def _loose_keys(self) -> Iterator[Key]:
        """Those whose place does not say which deployment they belong to."""
        yield from from_environment(["JEV_API_KEY"], self._environment)
        yield from from_key_file(self._locations)


def _first(keys: Iterable[Key]) -> Key:
    return next((key for key in keys if key.value), Key())


def _prefix_of(key: Key) -> str:
    prefixes = (provider.key_prefix for provider in PROVIDERS.values())
    return max(filter(key.value.startswith, prefixes), key=len)


def _provider_at(url: str) -> str:
    """The named deployment with this URL, or else one on its host, or else nothing."""
    at_host = [name for name, known in PROVIDERS.items() if _origin(known.url) == _origin(url)]
    return max(at_host, key=lambda name: PROVIDERS[name].url == url, default="")


def _origin(url: str) -> list[str]:
    return url.lower().split("/")[:3]


def _is_local(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def _checked_host(url: str) -> str:
    try:
        address = urlsplit(url)
        host = f"{address.hostname}:{address.port}" if address.port else address.hostname
    except ValueError as error:
        raise JudgeError(Fault.SETUP, f"the URL is malformed: {error}") from error
    if address.scheme not in ("http", "https") or not host:
        raise JudgeError(Fault.SETUP, "the URL must begin with https:// and a host")
    if address.scheme == "http" and not _is_local(url):
        raise JudgeError(Fault.SETUP, f"{host} is another machine, so its URL must be https")
    return host
