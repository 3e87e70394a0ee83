import base64
import json
import random
import re
import string
import subprocess
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.secrets.names import is_secret_path
from jevtui.secrets.values import find_secret, scrub, scrub_data, scrub_json
from tests.support.user import BIN, made_up_secret

CHANCE = random.Random(0)
MARKER = re.compile(r"\[REDACTED:[a-z-]+\]")
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.fixture(autouse=True)
def _same_values_in_any_order():
    CHANCE.seed(0)


def generated(length=40, alphabet=string.ascii_letters + string.digits):
    return "".join(CHANCE.choices(alphabet, k=length))


def hexadecimal(length):
    return generated(length, "0123456789abcdef")


def key_lines(size=400):
    return textwrap.wrap(base64.b64encode(CHANCE.randbytes(size)).decode(), 64)


def shape(text, scrub=scrub):
    return MARKER.sub("<>", scrub(text))


PREFIXES = """sk- sk-ant-api03- sk-proj- ghp_ github_pat_ glpat- xoxb- npm_ oc_sk_ vck_ gsk_ xai-
hf_ sk_live_ rk_live_ whsec_ AIza GOCSPX- ya29. pypi-Ag hvs. dop_v1_ sb_secret_ tskey-auth-"""
BODY = made_up_secret("")
TOKENS = [
    *(prefix + body for prefix in PREFIXES.split() for body in (BODY, generated())),
    "sk-or-v1-" + hexadecimal(64),
    "AKIA" + BODY.upper()[:16],
    "AGE-SECRET-KEY-1" + BODY.upper(),
    ".".join(["eyJ" + BODY, BODY, BODY]),
    ".".join(["SG", generated(22), generated(43)]),
]
SECRETS = [*TOKENS, "\n".join([BEGIN, BODY, "Zq==", END])]
AROUND = st.text(" \n\"'=:(),é測\udc80", min_size=1, max_size=6)


@given(AROUND, st.sampled_from(SECRETS), AROUND)
def test_a_known_format_goes_and_the_rest_stays(before, secret, after):
    assert shape(before + secret + after) == f"{before}<>{after}"
    assert find_secret(before + secret + after)


@pytest.mark.parametrize(
    "before", ["a\\n", "q%3D", "tool -p", "-", "+", "${A:-", "\x1b[01;31m", "\\u003d", "x_"]
)
def test_a_token_is_found_wherever_a_word_can_start(before):
    assert {shape(before + token) for token in TOKENS} == {f"{before}<>"}


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer <>",
        "authorization: token <>",
        "-H 'X-Api-Key: <>'",
        '"api_key": "<>"',
        '{\\"clientSecret\\":\\"<>\\"}',
        "aws_secret_access_key = <>",
        "export STRIPE_KEY=<>",
        "SECRET_KEY_BASE: <>",
        "ENV API_TOKEN <>",
        'const apiKey: string = "<>";',
        'token := "<>"',
        "os.environ['TYPESAFE_API_KEY'] = '<>'",
        'os.getenv("JEV_API_KEY", "<>")',
        "https://example.com/?key=1&access_token=<>&page=2",
        "//registry.example.com/:_authToken=<>",
        "https://hooks.slack.com/services/T0A/B0B/<>",
        "Cookie: theme=dark; sessionid=<>; lang=en",
        "Incorrect API key provided: <>",
        "openai_key = '<>'",
        "HASH_SALT=<>",
        "client_secret: >-\n    <>",
        'const apiKey =\n  "<>"',
        '<string name="api_key"><></string>',
        "process.env.API_TOKEN ?? '<>'",
        "\x1b[36mapi_token\x1b[0m=<>",
    ],
)
def test_a_generated_value_is_known_by_what_stands_around_it(template):
    for value in [generated(), generated(24), hexadecimal(32)]:
        assert shape(template.replace("<>", value)) == template


@pytest.mark.parametrize(
    "template",
    [
        "postgres://app:<>@db/x",
        "redis://:<>@db:6379",
        "DB_PASSWORD=<>\r\n",
        "PGPASSWORD=<> psql",
        "  Password: <>\n",
        "password = '<>'",
        '"dbPass": "<>",',
        "'passwd' => '<>',",
        "<password><></password>",
        "${DB_PASSWORD:-<>}",
        "- name: DB_PASSWORD\n  value: <>\n",
        "curl -s -u me:<> https://example.com",
        "curl --user 'me:<>' https://example.com",
        "tool --password <> --verbose",
        "tool --db-password=<>",
        "mysql -u root -p<> shop",
        "sshpass -p '<>' ssh -p 2222 host",
        "docker login -u me -p <>",
        "app:<>@tcp(db:3306)/shop",
    ],
)
def test_a_chosen_password_is_known_by_what_stands_around_it(template):
    for value in ["hunter" + "22", "S3cr" + "3t!P@ss", "correcthorse" + "battery", generated(12)]:
        assert shape(template.replace("<>", value)) == template


@pytest.mark.parametrize(
    "template",
    [
        "define('DB_PASSWORD', '<>');",
        'os.environ.get("DB_PASSWORD", "<>")',
        "ENV DB_PASSWORD <>",
        "requirepass <>",
        "CREATE ROLE app LOGIN PASSWORD '<>';",
        '\x1b[34m"password"\x1b[0m: \x1b[32m"<>"\x1b[0m',
    ],
)
def test_a_password_that_only_follows_its_name_goes(template):
    for value in ["hunter" + "22", "S3cr" + "3t!P@ss", BODY[:14]]:
        assert shape(template.replace("<>", value)) == template


@pytest.mark.parametrize(
    "template", ['PASSWORD="<>"', "  passphrase: '<>'", '{"password": "<>"}', "x --password '<>'"]
)
def test_in_data_a_password_goes_whole_and_in_a_command_it_is_still_noticed(template):
    for value in ["amber otter " + "maple quartz", "xK9" + "$mpv&l5q(8;z", "Tr0ub4" + "dor&3"]:
        text = template.replace("<>", value)

        assert shape(text, scrub_data) == template
        assert scrub(text) != text


@pytest.mark.parametrize(
    "template",
    [
        "1: const API_TOKEN =\n2:   '<>'",
        "src/a-b.js:1:const API_TOKEN =\nsrc/a-b.js-2-  '<>'",
        "a.js:API_TOKEN =\na.js-  '<>'",
        "     1\tAPI_TOKEN = (  # rotated\r\n     2\t    '<>'\r\n",
        "@@ -1,2 +1,2 @@\n API_TOKEN =\n-  '<>'\n+  '<>'\n",
        "  Line 4: password:\n  Line 5:   <>",
        "7: - name: DB_PASSWORD\n8:   value: <>",
        "- key: HOOK\n  value: <>\n  masked: true\n- key: HOST\n  value: example.org",
        '[{"value": "in plain sight"}, {"type": "secret", "value": "<>"}]',
    ],
)
def test_a_value_below_its_name_goes_in_a_listing_whose_file_is_not_known(template):
    for value in [generated(), "Maple" + "otter81"]:
        if "TOKEN" not in template or len(value) > 20:
            assert shape(template.replace("<>", value), scrub_data) == template


@pytest.mark.parametrize("template", ["DB_PASSWORD=<>\n", "  password: <> # db", "password = <>"])
def test_an_unquoted_password_goes_whole_in_data(template):
    values = ["amber otter " + "maple quartz", "Tr0ub4" + "dor&3", "xK9(" + "mpv;L5q8z"]
    for value in [*values, "Test-" + "Kitchen-8841"]:
        assert shape(template.replace("<>", value), scrub_data) == template


@pytest.mark.parametrize(
    "template",
    ["sqlplus -s app/<>@orcl @report.sql", "expdp app/<> full=y", "jdbc:oracle:thin:app/<>@db/x"],
)
def test_a_password_in_an_oracle_login_goes(template):
    assert shape(template.replace("<>", "hunter" + "22")) == template


@pytest.mark.parametrize(
    "template", ["GPG_PASSPHRASE=<>", "passphrase: <>", "passphrase:\n  # old\n  <>\n"]
)
def test_an_unquoted_passphrase_goes(template):
    for value in "Amber Otter " + "Maple", "amber otter " + "quartz 42":
        assert shape(template.replace("<>", value), scrub_data) == template


def test_a_value_that_is_cut_into_several_literals_goes():
    text = f'API_TOKEN = (\n    "{BODY}"\n    "{generated()}"\n)'

    assert shape(text, scrub_data) == 'API_TOKEN = (\n    "<>"\n    "<>"\n)'


def test_a_setting_of_letters_alone_goes():
    for template in 'DB_PASSWORD = "<>"', "POSTGRES_PASSWORD: <>\n":
        assert shape(template.replace("<>", "sun" + "flower")) == template


def test_an_obvious_dummy_stays_unless_it_is_a_setting():
    dummy = "secret" + "123"
    for text in f'login(password="{dummy}")', f"https://me:{dummy}@localhost":
        assert scrub_data(text) == text
    assert shape(f"DB_PASSWORD={dummy}", scrub_data) == "DB_PASSWORD=<>"


def test_basic_authentication_goes():
    login = base64.b64encode(b"me:open sesame").decode()

    assert shape(f"Authorization: Basic {login}") == "Authorization: Basic <>"


def test_a_json_member_is_known_by_its_key():
    assert scrub_json({"a": [{"password": BODY, "id": BODY, "token": "string"}]}) == {
        "a": [{"password": "[REDACTED:secret]", "id": BODY, "token": "string"}]
    }


@pytest.mark.parametrize(
    "line",
    ["-{}", "+{}", "# {}", '  "{}\\n" +', "'{}',", "17: {}", "    17\t{}", "tls/Key2.pem:17:{}"],
)
@pytest.mark.parametrize("part", [slice(None), slice(None, 4), slice(3, None)])
def test_a_private_key_goes_and_what_frames_its_lines_stays(line, part):
    for size in range(390, 440):
        lines = [BEGIN, *key_lines(size), END][part]
        scrubbed = shape("\n".join(map(line.format, lines)))

        for given_line, got in zip(lines, scrubbed.split("\n"), strict=True):
            # A last line of a few letters could be a command.
            if len(given_line) > 8:
                kept = given_line if given_line in (BEGIN, END) else "<>"
                assert got == line.format(kept)


def test_a_keys_last_line_is_no_path_for_having_slashes():
    lines = [BEGIN, *key_lines(384), "/5k2F/u8QaBz", END]

    assert "u8QaBz" not in scrub("\n".join(f"'{line}'," for line in lines))


def test_a_private_key_goes_when_escaped_or_encrypted():
    lines = key_lines()
    headers = ["Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{hexadecimal(32).upper()}", ""]

    assert shape(json.dumps("\n".join([BEGIN, *lines, END]))) == '"<>"'
    assert shape("\n".join([BEGIN, *headers, *lines, END])).split("\n") == [
        *(BEGIN, *headers, *["<>"] * len(lines), END)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "git checkout task-add-retry-logic-to-the-client-2",
        "pip install sk-learn-and-some-other-long-words",
        "const pass = yield* Config.secret()",
        "token = tokenizer.next_token(2)",
        "connect(password=password, token=self.oauth2_token, secret=secret2)",
        "password: string; apiKey: Uint8Array; maxTokens: 128000",
        'PASSWORD_FIELD = "password1"; {"password": "Passwort"}',
        "Authorization: Bearer $TOKEN",
        "Basic configuration, and bearer authentication-schemes",
        "API_KEY=your-api-key-here TOKEN=<token> SECRET=${SECRET} PASSWORD=changeme",
        "OPENAI_API_KEY=sk-" + "x" * 40,
        "postgres://user:password@localhost and https://example.com:8080?to=a@b.c",
        "PWD=/home/dev/project2 TOKEN_FILE=/run/secrets/t0ken SSH_KEY=~/.ssh/id_ed25519",
        "docker run -u 1000:1000 -p 8080:80 app && mkdir -p build2 && date -u +%H:%M",
        "  --password PASSWORD  The --password option is required",
        f"commit {hexadecimal(40)} cache_key={hexadecimal(32)} nextPageToken: {generated()}",
        f'"js-tokens": "^4.0.0", "auth-token": "5.0.2-beta", "integrity": "sha512-{generated(86)}"',
        f"TOKEN_ID={hexadecimal(32)} PUBLIC_KEY={generated()} key: {hexadecimal(32)}",
        f'if line == "{BEGIN}":\n    return readPrivateKeyFromPemFile(line)',
        '{"password": "Enter your password", "pwd": "Mot de passe", "passphrase": "too short"}',
        'BAD_PASSWORD = "that one is not right"; password = "must have 8 characters"',
        'fields = ("password", "sha256", "Uint8Array"); PASSWORD_HASHER=argon2id',
        'password = "^(?=.*[a-z])(?=.*[0-9]).{8,}$"; PASSWORD="$(pass show db)"',
        "HostKeyAlgorithms sk-ssh-ed25519" + "-cert-v01@openssh.com",
        "Token=static:::1a:2b:3c:4d",
        '"secure-password": "npm:argon2@0.31.2"',
        "sqlplus -s @scripts/run.sql; rman target / cmdfile backup/daily.rman",
        "Authorization: AWS4-HMAC-SHA256 Credential=akid/20161107/us-east-1/s3/aws4_request",
        "# First pass: only look at target class",
        "'read_private_key',\n'openssl_x509_checkpurpose',",
        '"output_token": "StreamDescription.Shards[-1].ShardId"',
        "postgresql://scott:tiger@localhost/test",
        "password:\n  type: string\ntoken:\n  - first-item\nif password:\n    login(user2)",
        "password: the one that was chosen\npassword: optional database login string",
        '{"name": "HOOK", "is_secret": false, "value": "in plain sight"}',
    ],
)
def test_ordinary_text_is_untouched(text):
    assert scrub(text) == scrub_data(text) == text


@pytest.mark.parametrize(
    "layout",
    [
        "- value: r2d2c3po\n  name: HOST\n- value: SECRET\n  name: DB_PASSWORD\n",
        '[{"value": "SECRET", "name": "API_TOKEN"}]',
        "- name: HOST\n  value: r2d2c3po\n- name: DB_PASSWORD\n  value: SECRET\n",
        "tool \\\n  --password \\\n  SECRET \\\n  --verbose\n",
        'variable "db_password" {\n  type    = string\n  default = "SECRET"\n}\n',
        'variable "api_token" {\n}\nvariable "a" {\n  default = "r2d2c3po"\n}\ntoken = "SECRET"',
    ],
)
def test_a_value_that_stands_apart_from_its_name_goes_alone(layout):
    text = layout.replace("SECRET", generated())
    assert shape(text, scrub_data) == layout.replace("SECRET", "<>")


@given(
    st.sampled_from(
        [
            *("PASSWORD={}", "eval password='{}'", 'token="{}"', "curl -u me:{}", "a://b:{}@c"),
            *("x --password {}", "mysql -p'{}'", "Bearer {}", "ghp_{}"),
            f"{BEGIN}\n{{}}\n{END}",
        ]
    ),
    st.sampled_from([";{}", "&&{}", "|{}", " {}", "\n{}", "$({})", "`{}`", ">{}", "<({})", "${}"]),
    st.sampled_from(
        ["reboot", "python3", "/usr/sbin/poweroff", "./x1", "HOME", "Makefile", "k3s-x"]
    ),
)
def test_a_marker_never_hides_a_part_of_a_command(template, syntax, word):
    part = syntax.format(word)

    assert part in scrub(template.format(BODY + part))


@pytest.mark.parametrize(
    "command",
    [
        "PASSWORD= deploy2 --now",
        "A=--password deploy2",
        "xargs -I password: python3 x",
        "echo password=>backup2",
        "echo password>backup2<in",
        "A=password deploy22",
        "grep password || 'deploy22'",
        "PASSWORD= 'deploy22'",
        "PASSWORD=\n'deploy22'",
        "echo password:\n deploy22",
        "PASSWORD= deploy every single thing",
        "echo password=>backup22",
    ],
)
def test_a_program_or_a_file_is_not_taken_for_a_value(command):
    assert scrub(command) == command


def test_a_quoted_password_goes_on_both_sides_of_an_operator():
    assert shape("password = 'xK9" + "$mP2v&L5q8'") == "password = '<>$<>&<>'"


FRAGMENTS = [
    *("password", "TOKEN", "curl -u ", "mysql -p", "--token ", "Bearer ", "a://", "me:", "@"),
    *(BEGIN, END, BODY, "a1b2c3", "ghp_", "sk-", "[REDACTED:secret]", "xxxxxx", "\\n"),
    *"=: \n'\"$&.-",
]


@pytest.mark.parametrize("scrub", [scrub, scrub_data])
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=3, max_size=30).map("".join))
def test_scrubbing_twice_is_scrubbing_once_and_only_replaces(scrub, text):
    scrubbed = scrub(text)

    assert scrub(scrubbed) == scrubbed
    assert find_secret(scrubbed) is None
    assert re.fullmatch(".+".join(map(re.escape, MARKER.split(scrubbed))), text, re.DOTALL)


@pytest.mark.parametrize(
    "encode",
    [lambda text: text.encode() + b"\xff\xc3\0", lambda text: text.encode("utf-16-le")],
)
def test_the_command_changes_no_byte_but_the_secrets(tmp_path, encode):
    text = "\ufeffé\r\nkey {}\rlast"
    (file := tmp_path / "log").write_bytes(content := encode(text.format(made_up_secret())))

    for arguments, piped in ([file], b""), ([], content):
        done = subprocess.run(
            [BIN / "jevtui", "scrub", *arguments], input=piped, capture_output=True
        )
        assert done.stdout == encode(text.format("[REDACTED:github-token]"))


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "a/.ENV.local",
        ".env*",
        "prod.env",
        "tls/a.key",
        "secrets/db.yaml",
        "/h/.aws/config",
        "docs/passwords.txt",
        "/h/.local/share/opencode/mcp-auth.json",
        "/h/.local/state/opencode/service.json",
        "/h/.config/opencode/service.json",
        "/h/Library/Application Support/sops/age/keys.txt",
        "/h/Library/Application Support/doctl/config.yaml",
    ],
)
def test_secret_paths(path):
    assert is_secret_path(path)


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        "tokenizer.py",
        "secrets/values.py",
        "id_rsa.pub",
        "design-tokens.json",
        "*",
        "/p/docs/topics/auth/passwords.txt",
        "k8s/service.json",
    ],
)
def test_paths_that_only_look_secret(path):
    assert not is_secret_path(path)
