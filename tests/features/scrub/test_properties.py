"""The four promises about secrets, on generated files, through a real engine."""

import asyncio
import json
import os
import random
import re
import subprocess

import pytest

from jevtui.client.commands import stop_engine
from jevtui.features.approvals.judge_inquiry import inquiry_for
from jevtui.secrets.markers import tagged_markers
from jevtui.secrets.values import scrub_data
from tests.features.scrub.generated_files import generated_file
from tests.support.agent import until
from tests.support.deciding import assess, set_rules
from tests.support.made_up import MadeUp, leaked
from tests.support.plugin import Plugin

SEEDS = range(int(os.environ.get("JEVTUI_TEST_SEEDS", "12")))
VIEWS = [
    *("cat {path}", "cat -n {path}", "sed -n {a},{b}p {path}", "tail -n {a} {path}"),
    *("cd conf && head -n {b} {stem}.* | tail -n 2", "nl -ba {path} | sed -n {a},{b}p"),
    *("head -c {c} {path}", "tail -c {c} {path}", "cut -c1-34 {path}", "sort {path}"),
    *("grep -n -A2 -i -e token -e password {path}", "grep -rn '[0-9][A-Za-z]' conf"),
    *("grep -rh -v = .", "grep -r -B1 --color=always '[0-9]' .", "git grep -n -e '^ '"),
    *("git diff", "git diff -U0", "git log -p -1", "git show HEAD:{path} | sed -n {a},{b}p"),
    "git blame -L {a},+1 {path}",
]


@pytest.fixture
async def plugin(user):
    async with Plugin(user) as plugin:
        yield plugin


def put(user, name, text):
    path = user.write(name)
    path.write_bytes(text.encode())
    return path


async def read(plugin, path, first=1, count=2000):
    """What the model reads of the read tool's result."""
    lines = path.read_text().splitlines()[first - 1 : first - 1 + count]
    listing = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, first))
    return await plugin.result(listing, "read", source=str(path))


def content(listing):
    return "".join(f"{line}\n" for line in re.findall(r"^\d+: (.*)", listing, re.MULTILINE))


async def output(plugin, command):
    request = {"action": "shell", "resources": [command], "hostEffect": "allow"}
    exposure = (await plugin.call("approval.request", **request))["exposure"]
    printed = plugin.user.run("bash", "-c", command, stdin=subprocess.DEVNULL).stdout
    return printed, await plugin.result(printed, "shell", source=command, exposure=exposure)


async def restore(plugin, tool, **given):
    reply = await plugin.call("input.restore", tool=tool, input=given)
    return reply["refusal"] or given | reply["texts"]


@pytest.mark.parametrize("encode", [str, lambda text: text.encode("utf-16").decode("latin-1")])
def test_scrubbing_a_whole_file_hides_every_layout(encode):
    for seed in range(len(SEEDS) * 10):
        file = generated_file(seed)
        assert not leaked(file.secrets, scrub_data(encode(file.text)).replace("\0", "")), seed


async def test_a_value_is_hidden_in_every_view_of_its_file(plugin, user):
    shown = 0
    for seed in SEEDS:
        old, file, chance = generated_file(seed + 1000), generated_file(seed), random.Random(seed)
        path = put(user, "conf/app.cfg", old.text)
        user.commit_all()
        put(user, "conf/app.cfg", file.text)
        lines = min(old.text.count("\n"), file.text.count("\n"))
        for view in VIEWS:
            a = chance.randint(1, lines - 1)
            b, c = a + chance.randint(0, 6), chance.randint(30, len(file.text))
            command = view.format(path="conf/app.cfg", stem="app", a=a, b=b, c=c)
            printed, seen = await output(plugin, command)
            secrets = file.secrets + old.secrets
            shown += len(leaked(secrets, printed))
            assert not leaked(secrets, re.sub(r"\x1b\[[\d;]*[mK]", "", seen)), (seed, command)
            assert not leaked(secrets, await read(plugin, path, a, b - a + 1)), (seed, a, b)
    assert shown > 10 * len(SEEDS)


async def test_writing_back_what_was_read_keeps_the_secrets_after_a_restart(user):
    files, seen = {}, {}
    async with Plugin(user) as plugin:
        for seed in range(len(SEEDS) * 4):
            # In a secret file every value is hidden, whatever it looks like.
            name = f"{seed}/.env" if seed % 4 == 0 else f"{seed}.cfg"
            path = put(user, name, generated_file(seed).text)
            text = path.read_text()
            about = {"source": str(path), "exposure": {"whole": name.endswith(".env")}}
            listing = "\n".join(f"{n}: {line}" for n, line in enumerate(text.splitlines(), 1))
            files[name], seen[name] = text, content(await plugin.result(listing, "read", **about))
    await asyncio.to_thread(stop_engine, user.locations)

    async with Plugin(user) as plugin:
        for number, (name, text) in enumerate(files.items()):
            assert tagged_markers(seen[name])
            lines, seen_lines = text.splitlines(True), seen[name].splitlines(True)
            order = random.Random(number).sample(range(len(lines)), len(lines))
            part = slice(*sorted(order[:2]))
            old, seen_old = "".join(lines[part]), "".join(seen_lines[part])

            written = await restore(plugin, "write", path=name, content=f"new = 1\n{seen[name]}")
            edit = {"filePath": name, "oldString": seen_old, "newString": f"{seen_old}new = 1\n"}
            moved = "".join(f"+{seen_lines[place]}" for place in order)
            patched = await restore(plugin, "patch", patchText=f"*** Add File: {name}\n{moved}")

            assert written == {"path": name, "content": f"new = 1\n{text}"}
            assert await restore(plugin, "edit", **edit) == edit | {
                "oldString": old,
                "newString": f"{old}new = 1\n",
            }
            assert patched["patchText"].endswith("".join(f"+{lines[place]}" for place in order))


async def test_no_call_puts_a_new_marker_on_disk(plugin, user):
    for seed in SEEDS:
        path = put(user, "own.cfg", generated_file(seed).text)
        put(user, "other.cfg", generated_file(seed + 1000).text)
        marker = random.Random(seed).choice(tagged_markers(await read(plugin, path)))
        patch = f"*** Update File: own.cfg\n {marker}\n*** Add File: new.cfg\n+{marker}"
        refusals = [
            await restore(plugin, "write", path="new.cfg", content=f"see {marker} there"),
            await restore(plugin, "edit", path="other.cfg", oldString="x", newString=marker),
            await restore(plugin, "patch", patchText=patch),
            await restore(plugin, "files_save", nested={"text": [marker]}),
        ]
        for request in (
            {"action": "shell", "resources": [f"echo '{marker}' >> own.cfg"]},
            {"action": "shell", "resources": [f"python -c 'save(\"{marker}\")'"]},
            {"action": "edit", "resources": ["new.md"], "detail": f"@@\n+see {marker}\n"},
        ):
            reply = await plugin.call("approval.request", hostEffect="allow", **request)
            assert reply["effect"] == "deny"
            refusals.append(reply["message"])
        assert all("read the file again" in refusal for refusal in refusals), refusals

        put(user, "manual.md", f"It reads as {marker}.\n")
        mention = {"path": "manual.md", "content": f"{marker} or [REDACTED:secret], it reads.\n"}
        assert await restore(plugin, "write", **mention) == mention
        for request in (
            {"action": "edit", "resources": ["manual.md"], "detail": f"+{mention['content']}"},
            {"action": "shell", "resources": [f"grep -rF '{marker}' ."]},
        ):
            reply = await plugin.call("approval.request", hostEffect="allow", **request)
            assert reply["effect"] != "deny"


async def test_a_restored_value_reaches_no_card_judge_ledger_or_model(user):
    secrets, cards, results, inquiries = [], [], [], []
    set_rules(user, ("edit", "*.cfg", "ask"))
    async with Plugin(user) as plugin:
        for seed in SEEDS:
            file = generated_file(seed)
            path = put(user, f"{seed}/.env" if seed % 3 == 0 else f"{seed}.cfg", file.text)
            # Without the lines around them, the values no longer look like secrets.
            bare = "\n".join(f"+{marker}" for marker in tagged_markers(await read(plugin, path)))
            diff = (await restore(plugin, "write", path=str(path), content=bare))["content"]
            assert leaked(file.secrets, diff) == file.secrets
            edit = {"action": "edit", "resources": [str(path)], "detail": diff, "canPrompt": False}
            asking = asyncio.create_task(plugin.call("approval.request", hostEffect="ask", **edit))
            [card] = await until(lambda: plugin.call("approval.pending"))
            await plugin.call("approval.answer", id=card["verdict"]["id"], choice="approve")
            await asking
            results.append(await plugin.result(diff, "edit", source=str(path), failed=True))
            edited = await asyncio.to_thread(assess, user, str(path), action="edit", detail=diff)
            inquiries.append(json.dumps(inquiry_for(edited.facts, ()).state))
            path.write_text(diff)
            results.append(await read(plugin, path))
            secrets += file.secrets
            cards.append(card)
    await asyncio.to_thread(stop_engine, user.locations)

    assert all("[REDACTED:" in card["detail"] for card in cards)
    assert all("[REDACTED:" in inquiry for inquiry in inquiries)
    ours = [*user.locations.ledger.parent.glob("ledger*"), *user.locations.state.glob("*.*")]
    kept = str([path.read_bytes() for path in ours if path.is_file()])
    for place in json.dumps(cards), "".join(inquiries), kept, "".join(results):
        assert not leaked(secrets, place)


async def test_a_value_can_be_moved_in_two_edits_but_not_written_over_a_newer_one(plugin, user):
    made = MadeUp(0)
    moved, rotated = (f"{name}_TOKEN = '{made.token()}'\n" for name in "AB")
    path = put(user, "app.py", moved + rotated)
    seen_moved, seen_rotated = content(await read(plugin, path)).splitlines(True)

    await restore(plugin, "edit", path="app.py", oldString=seen_moved, newString="")
    put(user, "app.py", f"B_TOKEN = '{made.token()}'\n")

    assert (await restore(plugin, "write", path="app.py", content=seen_moved))["content"] == moved
    for name, text in ("other.py", seen_moved), ("app.py", seen_rotated):
        assert "read the file again" in await restore(plugin, "write", path=name, content=text)


async def test_a_dummy_is_shown_in_a_test_and_hidden_in_a_setting(plugin, user):
    real = MadeUp(0).password()
    text = "".join(
        f'login(password="{value}")\n' for value in ("secret" + "123", "s3kr" + "it", real)
    )

    in_test = await read(plugin, put(user, "tests/test_login.py", text))
    in_source = await read(plugin, put(user, "src/settings.py", text))

    assert [len(tagged_markers(seen)) for seen in (in_test, in_source)] == [1, 3]
    assert real not in in_test


@pytest.mark.parametrize(
    ("command", "denied"),
    [("bash run.sh", "run.sh"), ("./run.sh", "*.sh"), ("make go", "Makefile")],
)
def test_code_that_a_read_rule_denies_is_not_sent_to_the_judge(user, judge, command, denied):
    user.write("run.sh", "frobnicate walrus\n")
    user.write("Makefile", "go:\n\tfrobnicate walrus\n")
    assess(user, command)
    assert "walrus" in judge.requests.pop()

    set_rules(user, ("read", denied, "deny"))
    plan = assess(user, command).plan

    assert "walrus" not in "".join(judge.requests)
    assert plan.effect != "allow"
