"""Times the scrubber beside detect-secrets: `python -m benchmarks.scrub TRANSCRIPT...`.

It needs the `bench` extra. A transcript is JSON lines, and every string in it is one input, as a
tool's result is. Speed is by processor time: our best of five passes, and one of detect-secrets,
which is given each input as lines of a file, with its default plugins and filters and without its
online verification. The file is of no known type, as a result is; told the language, it would find
more unquoted values. It only detects, where we also replace.

Accuracy is on seeded, generated inputs: secrets of each kind in each setting, and harmless lines
that resemble them. The generator was written with the scrubber, so it shows that what we claim to
cover is covered, and is no neutral test. A secret counts for us if no eight characters of it are
left, and for detect-secrets if it reports anything at all in that input. A false change is a
harmless input that is changed, or reported.

`--packages FOLDER` takes a folder of unpacked packages, and counts the text files that the agent
would read changed. It needs no transcript.
"""

import base64
import json
import random
import string
import textwrap
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from detect_secrets.core import scan
from detect_secrets.settings import default_settings

from jevtui.secrets.names import is_example, is_secret_path
from jevtui.secrets.values import find_values, is_dummy, scrub_data

CHANCE = random.Random(0)
ALNUM, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
URL64, UPPER = f"{ALNUM}-_", string.ascii_uppercase + "234567"
TOKEN_SETTINGS = ["{}", 'client = Client("{}")', "run -p{}", "a\\n{}", "?next=key%3D{}", "-{}"]
KEY_SETTINGS = ["API_KEY={}", "  client_secret: {}", '"accessToken": "{}",', "secret_key = '{}'"]
PASSWORD_SETTINGS = [
    *("DB_PASSWORD={}", 'password = "{}"', "  password: {}", "postgres://app:{}@db/shop"),
    *("curl -u me:{} https://example.com", "deploy --password {}", "mysql -u root -p{}"),
]
PEM_SETTINGS = ["{}", "-{}", "+{}", "# {}", '    "{}\\n"', "12: {}"]
HOSTILE = ["a", "password=", "token=a1", "eyJaaaaaaaaa.", "a://b:", "curl -u a:", "sk-", "\\"]
HOSTILE += ["PASSWORD=a1&", "password='a ", "password a1", "cookie: sid="]
HOSTILE += ["token=", "token= ", "password:\n", '"is_secret": true,']


def made(length: int, alphabet: str = ALNUM) -> str:
    return "".join(CHANCE.choices(alphabet, k=length))


def planted() -> Iterator[tuple[str, str, str]]:
    """The kind, the input and the secret in it."""
    tokens = [
        *(f"sk-proj-{made(120, URL64)}", f"sk-ant-api03-{made(95, URL64)}", f"ghp_{made(36)}"),
        *(f"sk-or-v1-{made(64, HEX)}", f"github_pat_{made(22)}_{made(59)}", f"npm_{made(36)}"),
        *(f"AKIA{made(16, UPPER)}", f"glpat-{made(20, URL64)}", f"AIza{made(35, URL64)}"),
        *(f"xoxb-{made(12, string.digits)}-{made(13, string.digits)}-{made(24)}", f"hf_{made(34)}"),
        *(f"sk_live_{made(24)}", f"gsk_{made(52)}", f"SG.{made(22, URL64)}.{made(43, URL64)}"),
        ".".join([_base64url({"alg": "HS256"}), _base64url({"sub": made(9)}), made(43, URL64)]),
    ]
    for token in tokens:
        yield from (("provider tokens", each.format(token), token) for each in TOKEN_SETTINGS)
    for key in made(20), made(32, HEX), made(40, f"{ALNUM}+/"), _uuid():
        yield from (("named keys", each.format(key), key) for each in KEY_SETTINGS)
    phrase = "".join(CHANCE.sample(["Amber", "Otter", "Maple", "Quartz"], 2)) + made(2, "123456789")
    for word in made(12), made(16, f"{ALNUM}!%^*"), phrase:
        yield from (("passwords", each.format(word), word) for each in PASSWORD_SETTINGS)
    body = textwrap.wrap(base64.b64encode(CHANCE.randbytes(600)).decode(), 64)
    lines = ["-----BEGIN PRIVATE" + " KEY-----", *body, "-----END PRIVATE KEY-----"]
    for each in PEM_SETTINGS:
        yield "private keys", "\n".join(map(each.format, lines)), "".join(body)


def harmless() -> list[str]:
    digest = base64.b64encode(CHANCE.randbytes(64)).decode()
    return [
        *(f"commit {made(40, HEX)}", f'"integrity": "sha512-{digest}"', f'id = "{_uuid()}"'),
        *(f'checksum = "{made(64, HEX)}"', f'"nextPageToken": "{made(30)}"', "password: string"),
        *(f"image: app@sha256:{made(64, HEX)}", f'"id": "call_{made(24)}"', "token = self.token2"),
        *('api_key = "your-api-key-here"', 'password = os.environ["PASSWORD"]', "TOKEN=${TOKEN}"),
        *("postgres://user:password@localhost", '"password": "Passwort"', "max_tokens = 128000"),
    ]


def _base64url(value: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def _uuid() -> str:
    return str(uuid.UUID(int=CHANCE.getrandbits(128), version=4))


def is_gone(text: str, secret: str) -> bool:
    scrubbed = scrub_data(text)
    return not any(secret[start : start + 8] in scrubbed for start in range(len(secret) - 7))


def is_reported(text: str) -> bool:
    # What `scan_file` runs on a file's lines. Its public `scan_line` drops the entropy limits.
    lines = list(enumerate(text.splitlines(), start=1))
    return bool(list(scan._process_line_based_plugins(lines, filename="output.txt")))


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def timed(check: Callable[[str], object], texts: list[str]) -> tuple[float, int]:
    """Seconds, and how many inputs it was true for."""
    started = time.process_time()
    count = sum(bool(check(text)) for text in texts)
    return time.process_time() - started, count


def row(name: str, ours: str, theirs: str = "") -> None:
    print(f"{name:<38}{ours:>14}{theirs:>18}")


def compare(texts: list[str]) -> None:
    def is_changed(text: str) -> bool:
        return scrub_data(text) != text

    row("", "jevtui", "detect-secrets")
    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6
    both = min(timed(is_changed, texts) for _ in range(5)), timed(is_reported, texts)
    row(f"{megabytes:.1f} MB of transcripts", *(f"{megabytes / s:.2f} MB/s" for s, _ in both))
    row(f"  changed, of {len(texts):,} inputs", *(str(count) for _, count in both))
    short = ["git status --short && ls -la src"] * 1000
    row(
        "A short command",
        *(f"{timed(c, short)[0] * 1000:.1f} µs" for c in (scrub_data, is_reported)),
    )
    cases = [case for _ in range(20) for case in planted()]
    for kind in dict.fromkeys(case[0] for case in cases):
        some = [case[1:] for case in cases if case[0] == kind]
        counts = sum(is_gone(*case) for case in some), sum(is_reported(case[0]) for case in some)
        row(f"Found, of {len(some):,} {kind}", *(f"{n / len(some):.1%}" for n in counts))
    lines = [line for _ in range(20) for line in harmless()]
    shares = (timed(check, lines)[1] / len(lines) for check in (is_changed, is_reported))
    row(f"False changes, of {len(lines)} lines", *(f"{share:.1%}" for share in shares))


def count_changes(folder: Path) -> None:
    counts: Counter[str] = Counter()
    seconds = size = 0.0
    for path in filter(Path.is_file, folder.glob("*/**/*")):
        try:
            text = path.read_bytes().decode()
        except UnicodeDecodeError:
            continue
        if "\0" in text:
            continue
        started = time.process_time()
        values = find_values(text)
        seconds, size = seconds + time.process_time() - started, size + path.stat().st_size
        name = "/".join(path.relative_to(folder).parts[1:])
        found = [each for each in values if not is_dummy(text, each, is_example(name))]
        counts["files"] += 1
        counts["changed"] += bool(found)
        counts["  of those, for a private key"] += any(v.label == "private-key" for v in found)
        counts["  of those, secret files by name"] += bool(found) and is_secret_path(name)
        counts["changed if the name is not known"] += not all(
            is_dummy(text, v, None) for v in values
        )
    files = counts.pop("files")
    row(f"{size / 1e6:.0f} MB in {files:,} files", f"{size / 1e6 / seconds:.0f} MB/s")
    for name, count in counts.items():
        row(f"  {name}", str(count), f"{count / files:.2%}")


@click.command(help=__doc__)
@click.argument("transcripts", nargs=-1, type=click.Path(True, path_type=Path))
@click.option("--packages", multiple=True, type=click.Path(True, path_type=Path))
def main(transcripts: tuple[Path, ...], packages: tuple[Path, ...]) -> None:
    if not (transcripts or packages):
        raise click.UsageError("Name a transcript, or a folder of packages.")
    for folder in packages:
        count_changes(folder)
    if not transcripts:
        return
    lines = [line for path in transcripts for line in path.read_bytes().splitlines() if line]
    with default_settings() as settings:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
        )
        compare([text for line in lines for text in strings(json.loads(line))])
    for size in 25_000, 100_000:
        slowest = max(timed(scrub_data, [unit * (size // len(unit))])[0] for unit in HOSTILE)
        row(f"Slowest hostile input of {size // 1000} kB", f"{slowest * 1000:.0f} ms")
    row("2 MB of `token=`", f"{timed(scrub_data, ['token=' * 333_333])[0] * 1000:.0f} ms")


if __name__ == "__main__":
    main()
