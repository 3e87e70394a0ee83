import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import scrub
from tests.support.user import made_up_secret

PREFIXES = ["sk-", "sk-ant-api03-", "ghp_", "github_pat_", "glpat-", "xoxb-", "npm_", "oc_sk_"]
BODY = made_up_secret("")
SECRETS = [
    *map(made_up_secret, PREFIXES),
    "AKIA" + BODY.upper()[:16],
    "AGE-SECRET-KEY-1" + BODY.upper(),
    ".".join(["eyJ" + BODY, BODY, BODY]),
    "\n".join(
        ["-----BEGIN RSA PRIVATE" + " KEY-----", BODY, "Zq==", "-----END RSA PRIVATE KEY-----"]
    ),
]
AROUND = st.text(" \n\"'=:(),é", min_size=1, max_size=6)


@given(AROUND, st.sampled_from(SECRETS), AROUND)
def test_a_known_format_goes_and_the_rest_stays(before, secret, after):
    scrubbed = scrub(before + secret + after)

    assert scrubbed.startswith(f"{before}[REDACTED:")
    assert scrubbed.endswith(f"]{after}")
    assert "zq7" not in scrubbed.lower()
    assert scrub(scrubbed) == scrubbed


@pytest.mark.parametrize(
    "template",
    ["Authorization: Bearer {}", "postgres://app:{}@db/x", "DB_PASSWORD={}", '"api_key": "{}"'],
)
def test_a_value_is_known_by_what_stands_around_it(template):
    assert BODY not in scrub(template.format(BODY))


@pytest.mark.parametrize(
    "text",
    [
        "git checkout task-add-retry-logic-to-the-client-2",
        "pip install sk-learn-and-some-other-long-words",
        "token = tokenizer.next_token(2)",
        "PASSWORD=$(rm -rf x)",
        "Authorization: Bearer $TOKEN",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "-----BEGIN PRIVATE" + " KEY-----\nrm important\n-----END PRIVATE KEY-----",
    ],
)
def test_ordinary_text_and_commands_are_never_hidden(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    "path",
    [".env", "a/.ENV.local", ".env*", "prod.env", "tls/a.key", "secrets/db.yaml", "/h/.aws/config"],
)
def test_secret_paths(path):
    assert is_secret_path(path)


@pytest.mark.parametrize(
    "path",
    [".env.example", "tokenizer.py", "secrets/values.py", "id_rsa.pub", "design-tokens.json", "*"],
)
def test_paths_that_only_look_secret(path):
    assert not is_secret_path(path)
