import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.secrets.values import redact_values

GONE = "[REDACTED:value]"
PREFIXES = ["", "12: ", "00012| ", "    12\t", "12:", "app/.env:12:", ".env:", "  Line 12: "]
LINES = [
    "PORT=<>",
    "export S3_BUCKET='<>'",
    'declare -x HOME="<>"',
    "# OLD_HOST=<>",
    "# <>",
    "aws_access_key_id = <>",
    "  - clientId: <>",
    '  "user": "<>",',
    '{"a": {"b": ["<>", "<>"], "retries": <>}}',
    "//registry.example.com/:_authToken=<>",
    "<>",
]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_names_and_structure_stay_and_values_go(prefix):
    text = "".join(f"{prefix}{line}\r\n" for line in [*LINES, "[profile work]", "EMPTY_ONE=", "}"])

    assert redact_values(text.replace("<>", "plain words")) == text.replace("<>", GONE)


@pytest.mark.parametrize(
    "text",
    [
        "machine example.com login me password hidden",
        "hidden.example.com:5432:hidden:hidden:hidden",
        "https://me:hidden@example.com/?a=b",
        "me:hidden",
        'A="one\nhidden=two\nhidden: three"',
        "a = '''\n[hidden]\n'''",
        "a: |\n  hidden: one\n\n  hidden=two",
        "A=one\\\nhidden=two",
        "A=one # hidden",
        '["hidden"]',
        '{"a": "cut short, hidden',
        "<password>hidden</password>",
    ],
)
def test_what_is_not_understood_goes(text):
    assert "hidden" not in redact_values(text)


def test_names_are_read_again_after_a_long_value():
    assert redact_values('A="x\ny"\nB=z\nc: |\n  x\nd: y') == (
        f"A={GONE}\n{GONE}\nB={GONE}\nc: |\n  {GONE}\nd: {GONE}"
    )


def test_a_bare_key_is_not_taken_for_a_name():
    chance = random.Random(1)
    for size in [*range(8, 50)] * 20:
        for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.b32encode):
            assert redact_values(encode(chance.randbytes(size)).decode()).lstrip("+-") == GONE


@given(st.text(), st.sampled_from([None, 2]))
def test_json_stays_json_whatever_its_values(value, indent):
    text = json.dumps({"outer": {"inner": [f"x{value}"]}}, indent=indent)

    assert json.loads(redact_values(text)) == {"outer": {"inner": [GONE]}}
