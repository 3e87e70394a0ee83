"""Which deployment is called, and with which key. Only loopback doubles are sent anything."""

import json
import os

import pytest

from jevtui.client.commands import call, ensure_engine
from jevtui.errors import JevtuiError
from jevtui.judge.faults import JudgeError
from jevtui.judge.providers import PROVIDERS, choose_deployment
from jevtui.judge.transport import Transport
from jevtui.protocol.messages import Origin
from jevtui.settings.models import Settings
from tests.support.judge_double import Canned, JudgeDouble
from tests.support.judging import PluginDouble, add_provider, is_it, judges_of, log_in

ELSEWHERE = "https://judge.example/v1/systemone"
ALL_KEYS = {name: name for provider in PROVIDERS.values() for name in provider.key_variables}


def chosen(user, provider=None, **environment):
    return choose_deployment(Settings(provider=provider), environment, user.locations)


def save_key(user, text):
    user.write(user.locations.opencode_config / ".jev-key", text)


def save_legacy(user, **entries):
    user.write(user.locations.opencode_data / "auth.json", json.dumps(entries))


@pytest.fixture
def double():
    """A judge that no variable names."""
    with JudgeDouble() as double:
        yield double


def test_nothing_leaves_the_machine_until_a_judge_is_named(user):
    log_in(user, "opencode", key="k")
    save_key(user, "k")

    assert chosen(user, OPENROUTER_API_KEY="k", OPENCODE_API_KEY="k", JEV_API_KEY="k") is None
    assert str(chosen(user, TYPESAFE_API_KEY="k")) == "jev-1.14.0 at typesafe"


@pytest.mark.parametrize("provider", [None, "typesafe"])
@pytest.mark.parametrize(
    ("base", "url", "model"),
    [
        ("https://openrouter.ai/api", PROVIDERS["openrouter"].url, "typesafe/jev-1.14"),
        (" https://judge.example/ ", ELSEWHERE, "jev-latest"),
        ("https://api.typesafe.ai/", PROVIDERS["typesafe"].url, "jev-1.14.0"),
        (" ", PROVIDERS["typesafe"].url, "jev-1.14.0"),
    ],
)
def test_the_sdks_base_url_takes_the_key_with_it(user, provider, base, url, model):
    deployment = chosen(user, provider, TYPESAFE_API_KEY="k", TYPESAFE_BASE_URL=base)

    assert (deployment.url, deployment.model, deployment.key.value) == (url, model, "k")


def test_a_key_that_the_sdks_base_url_has_moved_goes_nowhere_else(user):
    moved = {"TYPESAFE_API_KEY": "k", "TYPESAFE_BASE_URL": "https://judge.example"}

    assert chosen(user, "http://localhost:1/v1/systemone", **moved).key.value == ""
    assert chosen(user, **moved, TYPESAFE_DEFAULT_MODEL="kev").model == "kev"
    with pytest.raises(JudgeError, match="has no key"):
        chosen(user, PROVIDERS["typesafe"].url, **moved)
    log_in(user, "typesafe", key="typesafe's own")
    assert chosen(user, "typesafe", TYPESAFE_BASE_URL="https://judge.example").key.value == ""


def test_console_is_called_where_opencode_calls_it(user):
    url = chosen(user, "opencode", OPENCODE_API_KEY="k").url

    assert url == "https://opencode.ai/inference/systemone/v1/systemone"


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_deployment_gets_its_own_key_and_no_other(user, name):
    provider = PROVIDERS[name]
    others = {key: key for key in ALL_KEYS if key not in provider.key_variables}
    for login in {"typesafe", "opencode", "openrouter", "vercel"} - set(provider.logins):
        log_in(user, login, key="foreign")
    save_key(user, "vck_foreign" if name == "typesafe" else "foreign")

    for choice in (name, provider.url):
        assert chosen(user, choice, **ALL_KEYS).url == provider.url
        assert chosen(user, choice, **ALL_KEYS).key.value == provider.key_variable
        with pytest.raises(JudgeError, match=f"{name} has no key: set {provider.key_variable}"):
            chosen(user, choice, **others)


def test_the_chain_is_environment_login_legacy_store_key_file(user):
    def key(**environment):
        return chosen(user, "openrouter", **environment).key.value

    save_key(user, "\ufeffsk-or-file\r\n")
    assert key() == "sk-or-file"
    save_legacy(user, openrouter={"type": "api", "key": "legacy"}, other=[])
    assert key() == "legacy"
    log_in(user, "openrouter", key="login")
    log_in(user, "openrouter", key="inactive", active=False)
    assert key() == "login"
    assert key(OPENROUTER_API_KEY="shell\n") == "shell"


def test_console_takes_a_session_token_on_any_of_its_routes_and_zen_does_not(user):
    log_in(user, "opencode", access="token")

    assert chosen(user, "opencode").key.value == "token"
    assert chosen(user, "https://opencode.ai/inference/other/systemone").key.value == "token"
    with pytest.raises(JudgeError, match="zen has no key"):
        chosen(user, "zen")


@pytest.mark.parametrize(
    "url",
    [ELSEWHERE, "https://opencode.ai.judge.example/v1", "https://opencode.ai@judge.example/v1"],
)
def test_another_url_gets_only_the_key_meant_for_it(user, url):
    log_in(user, "opencode", key="login")

    assert chosen(user, url, **ALL_KEYS).key.value == ""
    save_key(user, "file")
    assert chosen(user, url, **ALL_KEYS).key.value == "file"


def test_a_key_saved_for_one_deployment_does_not_follow_a_url_to_another(user):
    save_key(user, "sk-or-file")
    assert chosen(user, ELSEWHERE).key.value == ""

    save_key(user, "file")
    assert chosen(user, "typesafe").key.value == "file"
    assert chosen(user, "typesafe", JEV_ENDPOINT=ELSEWHERE).key.value == ""
    assert chosen(user, ELSEWHERE, JEV_ENDPOINT=f"{ELSEWHERE}/2").key.value == "file"


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("ALL_PROXY", "socks://me:hush@127.0.0.1:1", "_PROXY"),
        ("HTTPS_PROXY", "http://127.0.0.1:port", "_PROXY"),
        ("SSL_CERT_FILE", "gone.pem", "SSL_CERT_FILE"),
    ],
)
def test_a_network_variable_that_cannot_be_used_is_named(user, variable, value, cause):
    os.environ[variable] = value

    with pytest.raises(JudgeError, match=cause) as raised:
        Transport(is_local=False)

    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("provider", "cause"),
    [
        ("http://judge.example/v1", "must be https"),
        ("http://opencode.ai/zen/v1/systemone", "must be https"),
        ("clear", "must be https"),
        ("ftp://judge.example", "must begin with https"),
        ("https://judge.example:port", "malformed"),
        ("opnerouter", "one of typesafe"),
    ],
)
def test_a_bad_address_is_named(user, provider, cause):
    add_provider(user, "clear", baseURL="http://judge.example/v1")

    with pytest.raises(JudgeError, match=cause):
        chosen(user, provider, **ALL_KEYS)


@pytest.mark.parametrize(
    "text",
    [
        '{"providers": {"acme": {"settings": {"baseURL": "URL", "apiKey": "{env:ACME}"}}}}',
        '{"provider": {"acme": {"options": {"baseURL": "URL/", "apiKey": "{file:./key}"}}}}',
        '\ufeff// mine\r\n{"providers": {"acme": {"env": ["ACME"],\r\n'
        '"settings": {"baseURL": "URL/systemone",},},},} // end',
    ],
)
def test_a_provider_in_the_persons_config_is_a_deployment(user, text):
    folder = user.locations.opencode_config
    user.write(folder / "opencode.jsonc", text.replace('"URL', '"https://judge.example/v1'))
    user.write(folder / "key", "own\n")

    deployment = chosen(user, "acme", ACME="own", **ALL_KEYS)

    assert (deployment.url, deployment.key.value) == (ELSEWHERE, "own")


def test_a_login_outranks_the_key_written_in_the_config_as_in_opencode(user):
    add_provider(user, "acme", baseURL=ELSEWHERE, apiKey="placeholder")
    log_in(user, "acme", key="login")

    assert chosen(user, "acme").key.value == "login"


def test_a_known_provider_that_the_person_has_moved_keeps_its_key_there(user):
    add_provider(user, "openrouter", baseURL="https://judge.example/v1")
    log_in(user, "openrouter", key="for-the-proxy")

    assert chosen(user, "openrouter").url == ELSEWHERE


@pytest.mark.parametrize("file", ["auth.json", "opencode.json"])
def test_a_damaged_store_is_named_and_not_quoted(user, file):
    folder = user.locations.opencode_data if file == "auth.json" else user.locations.opencode_config
    user.write(folder / file, '{"vercel": {"apiKey": "hush-hush" oops')

    with pytest.raises(JudgeError, match=file) as raised:
        chosen(user, "vercel")

    assert "hush" not in str(raised.value)


def test_the_agents_process_cannot_send_a_stored_key_anywhere(user, double):
    save_key(user, double.key)
    environment = user.environment | {"JEV_ENDPOINT": double.url}

    as_agent = user.jevtui("check", "frobnicate", env=environment | {"OPENCODE_SESSION_ID": "s"})
    assert "the agent started this process" in as_agent.stdout
    assert double.requests == []
    user.jevtui("check", "frobnicate", env=environment)
    assert double.keys_received == [double.key]


async def test_a_worn_key_is_read_again_once(user, double, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "zen", PROVIDERS["zen"]._replace(url=double.url))
    user.configure('provider = "zen"')
    log_in(user, "opencode", key=double.key)
    async with judges_of(user) as judges:
        await judges.ask(is_it("a"))
        old, double.key = double.key, "second"
        log_in(user, "opencode", key="second")
        await judges.ask(is_it("b"))
        double.key = "third"
        with pytest.raises(JudgeError, match="rejected the key"):
            await judges.ask(is_it("c"))

    assert double.keys_received == [old, old, "second", "second"]


async def test_opencode_is_asked_to_renew_a_worn_token(user, double):
    add_provider(user, "acme", baseURL=f"{double.origin}/v1")
    user.configure('provider = "acme"')
    log_in(user, "acme", access="worn")
    plugin = PluginDouble()
    plugin.on_call = lambda: log_in(user, "acme", access=double.key)

    async with judges_of(user) as judges:
        await judges.ask(is_it(), Origin(workspace=str(user.project), session="s"), plugin)

    assert double.keys_received == ["worn", double.key]
    assert plugin.notices == []


async def test_a_fault_to_mend_is_one_toast_in_each_session_and_noise_is_none(user, judge):
    plugin = PluginDouble()

    async def fail(session, status):
        judge.canned.append(Canned(status, ""))
        with pytest.raises(JudgeError):
            await judges.ask(is_it(retries=0), Origin(workspace="/", session=session), plugin)

    async with judges_of(user) as judges:
        for session, status in [("a", 402), ("a", 402), ("a", 500), ("a", 429), ("a", 401)]:
            await fail(session, status)
        await fail("b", 402)
        user.configure('model = "jev-1.13"')
        await fail("a", 402)

    told = [(notice.session, "no funds" in notice.message) for notice in plugin.notices]
    assert told == [("a", True), ("a", False), ("b", True), ("a", True)]


def judge_lines(done):
    return done.stdout[done.stdout.index(" judge ") - 1 :]


def test_doctor_gives_the_shells_key_to_an_engine_that_never_saw_it(user, double):
    ensure_engine(user.locations)

    done = user.jevtui("doctor", env=user.environment | double.environment)

    assert judge_lines(done).startswith("✓")
    assert "with the key from JEV_API_KEY" in done.stdout
    assert "until it stops" in done.stdout
    assert call(user.locations, "judge.ping")["model"] == "test-double"
    assert double.key not in done.stdout
    files = [path for path in user.home.rglob("*") if path.is_file()]
    assert user.locations.log in files
    assert not [path for path in files if double.key.encode() in path.read_bytes()]


def test_a_shell_never_changes_the_engines_judge(user, judge, double):
    ensure_engine(user.locations)

    done = user.jevtui("doctor", env=user.environment | double.environment | {"JEV_API_KEY": "k"})
    call(user.locations, "judge.ping")

    assert "this shell names another" in judge_lines(done)
    assert (judge.keys_received, double.requests) == ([judge.key], [])


def test_the_agent_cannot_give_the_engine_a_judge(user, double):
    ensure_engine(user.locations)

    user.jevtui("doctor", env=user.environment | double.environment | {"OPENCODE_SESSION_ID": "s"})

    with pytest.raises(JevtuiError, match="No judge"):
        call(user.locations, "judge.ping")


def test_doctor_offers_chat_keys_and_switches_nothing_on(user):
    log_in(user, "vercel", key="login")
    os.environ["OPENROUTER_API_KEY"] = "shell"

    said = judge_lines(user.jevtui("doctor", env=os.environ))

    assert "OPENROUTER_API_KEY could serve: `jevtui config set provider openrouter`" in said
    assert "OpenCode's vercel login could serve" in said
    assert call(user.locations, "engine.status")["judge"] == ""


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (Canned(401, ""), "rejected the key"),
        (Canned(402, ""), "no funds"),
        (Canned(400, {"detail": {"error_type": "api_usage_error"}}), "does not know this model"),
        (Canned(403, "<html>Blocked</html>"), "firewall"),
        (Canned(503, "", {"retry-after-ms": "0"}), "service is failing"),
    ],
)
def test_doctor_names_the_judges_fault(user, judge, response, words):
    judge.canned.extend([response] * 2)

    said = judge_lines(user.jevtui("doctor"))

    assert said.startswith("✗")
    assert words in said
