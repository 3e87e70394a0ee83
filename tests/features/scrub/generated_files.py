"""Files that hold secrets in the layouts that people and formatters give them."""

import json
from typing import NamedTuple

from tests.support.made_up import MadeUp

_ANY_VALUE = [
    '{name} = "{value}"',
    "{name}={value}",
    'const {name} =\n  "{value}";',
    '{name} = (\n    "{value}"\n)',
    '{name} = \\\n    "{value}"',
    'x = os.getenv(\n    "{name}",\n    "{value}",\n)',
    'x = config(\n    "{name}",\n    default="{value}",\n)',
    'const x =\n  process.env.{name} ||\n  "{value}";',
    "{name}:\n  {value}",
    "{name}: >-\n    {value}",
    "- name: {name}\n  value: {value}",
    '{{\n  "name": "{name}",\n  "value": "{value}"\n}}',
    '{{"name": "HOOK", "is_secret": true, "value": "{value}"}}',
    '{{\n  "name": "HOOK",\n  "value": "{value}",\n  "note": "x",\n  "sensitive": true\n}}',
    "<key>{name}</key>\n<string>{value}</string>",
]
_PASSWORD = [
    "url = postgres://app:{value}@db/shop",
    "sqlplus -s app/{value}@orcl @report.sql",
    "mysql -u root -p{value} shop",
]
_PHRASE = ["BACKUP_PASSPHRASE={value}", "  passphrase: {value}", 'password = "{value}"']
_KEY_LINE = ["{}", "    {}", '    "{}\\n"', "# {}"]


class File(NamedTuple):
    text: str
    secrets: list[str]


def generated_file(seed):
    made = MadeUp(seed)
    blocks, secrets = [], []
    for number in range(made.randint(2, 5)):
        blocks += (
            f"option_{number}_{n} = {made.randint(1, 99)}" for n in range(made.randint(1, 4))
        )
        block, hidden = made.choice([_token, _password, _password, _phrase, _key])(made)
        blocks.append(block)
        secrets += hidden
    text = "\n".join(["DEBUG = True", *blocks, "# the end", ""])
    return File(text.replace("\n", made.choice(["\n", "\n", "\r\n"])), secrets)


def _token(made):
    value = made.choice([made.token, made.token, made.prefixed_token])()
    name = made.choice(["API_TOKEN", "clientSecret", "stripe_api_key"])
    return made.choice(_ANY_VALUE).format(name=name, value=value), [value]


def _password(made):
    value = made.password()
    name = made.choice(["DB_PASSWORD", "password", "adminPassword"])
    return made.choice(_ANY_VALUE + _PASSWORD).format(name=name, value=value), [value]


def _phrase(made):
    value = made.phrase()
    return made.choice(_PHRASE).format(value=value), [value]


def _key(made):
    lines = made.key_lines()
    whole = made.armoured(lines)
    block = "\n".join(map(made.choice(_KEY_LINE).format, whole))
    if made.random() < 0.2:
        block = f'"private_key": {json.dumps(chr(10).join(whole))}'
    return block, [line for line in lines if len(line) > 8]
