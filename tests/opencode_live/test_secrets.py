"""Secrets are hidden in every view that the real OpenCode gives, and survive being written back."""

import json
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

from jevtui.client.commands import stop_engine
from tests.support.chat_model import shell
from tests.support.hosts import V2, both_hosts
from tests.support.made_up import MadeUp, leaked

MARKER = re.compile(r"\[REDACTED:[a-z-]+\]")


def as_read(result):
    return "".join(f"{line}\n" for line in re.findall(r"^\d+: (.*)", result, re.MULTILINE))


def stored_messages(user):
    with closing(sqlite3.connect(user.locations.opencode_storage)) as storage:
        tables = {name for (name,) in storage.execute("SELECT name FROM sqlite_master")}
        wanted = tables & {"session_message", "session_part", "part"}
        return str([storage.execute(f"SELECT * FROM {name}").fetchall() for name in wanted])


def kept_by_jevtui(user):
    stop_engine(user.locations)
    files = [*user.locations.ledger.parent.glob("ledger*"), *user.locations.state.iterdir()]
    return str([path.read_bytes() for path in files if path.is_file()])


@both_hosts
def test_no_view_of_a_file_shows_its_secrets(opencode, user):
    made = MadeUp(1)
    key, token, old_token, wide = made.key_lines(), made.token(), made.token(), made.password()
    pem = "\n".join(made.armoured(key))
    user.write("app.js", f'const API_TOKEN =\n  "{old_token}"\nconst port = 80\n')
    user.write("conf/tls.py", f'DEBUG = True\nKEY = """{pem}"""\n')
    user.commit_all()
    user.write("app.js", f'const API_TOKEN =\n  "{token}"\nconst port = 80\n')
    (user.project / "wide.ini").write_text(f"[db]\r\npassword={wide}\r\n", encoding="utf-16")
    # A tool of the person's, whose error starts as jevtui's own do.
    user.write(
        user.locations.opencode_config / "plugins" / "failing.js",
        f"""function fail(tool) {{
          if (tool === "glob") throw new Error("jevtui: API_TOKEN={token}")
        }}
        export default {{ id: "failing", setup: async () => {{}},
          server: async () => ({{ "tool.execute.before": async ({{ tool }}) => fail(tool) }}) }}
        """,
    )

    results = opencode.run(
        ("read", {"path": "app.js"}),
        ("read", {"path": "app.js", "offset": 2, "limit": 1}),
        ("read", {"path": "conf/tls.py", "offset": 5, "limit": 4}),
        ("grep", {"pattern": f"{key[3][:3].replace('+', '.')}|^  "}),
        shell("git diff"),
        shell("git diff -U0"),
        shell("grep -n -A2 API_TOKEN app.js"),
        shell("cd conf && sed -n 4,9p *.py"),
        shell("grep -rh '^  ' ."),
        shell("cat wide.ini"),
        *([] if opencode.host is V2 else [("glob", {"pattern": "*"})]),
    )

    for result in results:
        assert MARKER.search(result), result
    assert "copy the marker exactly" in results[0]
    assert not leaked([*key, token, old_token], json.dumps(opencode.model.requests))
    assert wide not in results[9].replace("\0", "")


@both_hosts
def test_what_was_read_can_be_written_back_and_the_secrets_stay_in_their_file(
    opencode, user, judge
):
    made = MadeUp(2)
    key, password, other = made.key_lines(), made.password(), made.password()
    pem = "\n".join(made.armoured(key))
    settings = f'DEBUG = True\nKEY = """{pem}"""\n'
    pod = f"port: 80\nenv:\n- name: DB_PASSWORD\n  value: {password}\n"
    pod += f"- name: X_PASSWORD\n  value: {other}\n"
    fixture = 'login(password="secret123")\n'
    user.write(".gitignore", "settings_local.py\n")
    user.write("pod.yaml", pod)
    user.write("tests/test_login.py", fixture)
    user.commit_all()
    user.write("settings_local.py", settings)
    user.configure(
        "[approvals]\nescalate = true\n"
        "[[approvals.permissions]]\naction = 'edit'\nresource = '*'\neffect = 'allow'\n"
    )
    names = "settings_local.py", "pod.yaml", "tests/test_login.py"
    seen_settings, seen_pod, seen_test = map(
        as_read, opencode.run(*(("read", {"path": name}) for name in names))
    )
    first, second = MARKER.findall(seen_pod)
    stop_engine(user.locations)

    def edit(old, new):
        return "edit", {"path": "pod.yaml", "oldString": old, "newString": new}

    results = opencode.run(
        ("write", {"path": names[0], "content": seen_settings.replace("True", "False")}),
        edit(f"{first}\n- name: X_PASSWORD", f"{first}\n- name: Y_PASSWORD"),
        edit(f"  value: {first}\n- name: NOT_THERE", f"  value: {first}\n"),
        ("write", {"path": "copy.yaml", "content": seen_pod}),
        ("write", {"path": "tests/test_copy.py", "content": seen_test}),
        shell(f"echo '{second}' > copy.txt"),
        ("write", {"path": "notes.md", "content": "A key reads as [REDACTED:secret].\n"}),
        options=("--auto", "-c"),
    )[3:]

    assert (user.project / names[0]).read_text() == settings.replace("True", "False")
    assert (user.project / "pod.yaml").read_text() == pod.replace("X_PASS", "Y_PASS")
    assert "Could not find" in results[2]
    for refused, name in (results[3], "copy.yaml"), (results[5], "copy.txt"):
        assert "read the file again" in refused
        assert not (user.project / name).exists()
    assert (user.project / "tests/test_copy.py").read_text() == fixture
    assert (user.project / "notes.md").exists()
    sent_again = [
        json.loads(call["function"]["arguments"])
        for message in opencode.model.conversation
        for call in message.get("tool_calls") or ()
    ]
    assert sent_again[3]["content"] == seen_settings.replace("True", "False")
    assert all(
        first in call["oldString"] and first in call["newString"] for call in sent_again[4:6]
    )
    secrets = [*key, password, other]
    assert not leaked(secrets, json.dumps(opencode.model.requests))
    assert not leaked(secrets, stored_messages(user))
    assert not leaked(secrets, "".join(judge.requests) + kept_by_jevtui(user))


@both_hosts
def test_a_patch_keeps_the_secrets_among_its_lines(opencode, user, model):
    password = MadeUp(3).password()
    file = user.write("db.yaml", f"port: 80\npassword:\n  {password}\nhost: a\n")
    user.commit_all()
    # OpenCode offers its patch tool only to models with such a name.
    models = model.opencode_config["providers"]
    models["local"]["models"] = {"gpt-5-puppet": models["local"]["models"]["puppet"]}
    opencode.install(model="local/gpt-5-puppet", providers=models)
    [marker] = MARKER.findall(opencode.run(("read", {"path": "db.yaml"}))[0])

    def patch(*lines):
        text = "\n".join(["*** Begin Patch", "*** Update File: db.yaml", "@@", *lines])
        return "patch", {"patchText": f"{text}\n*** End Patch"}

    results = opencode.run(
        patch(f"   {marker}", "-host: a", "+host: b"), patch(f"   {marker}", "-absent", "+host: c")
    )

    assert file.read_text() == f"port: 80\npassword:\n  {password}\nhost: b\n"
    assert marker in results[-1]
    assert not leaked([password], json.dumps(model.requests) + kept_by_jevtui(user))


@both_hosts
def test_a_slice_that_the_person_attaches_or_prints_hides_its_secrets(opencode, user):
    made = MadeUp(4)
    key = made.key_lines()
    file = user.write("tls.py", "\n".join(['KEY = """', *made.armoured(key), '"""']))
    session = opencode.serve().session("local/puppet")
    lines = SimpleNamespace(as_uri=lambda: f"{file.as_uri()}?start=4&end=6")

    session.turn("Read this.", rests_on="local/puppet", attached=lines)
    as_version_1 = {} if opencode.host is V2 else {"agent": "build", "model": session.selected}
    session.post("shell", command="sed -n 7,8p tls.py", **as_version_1)
    session.turn("Go on.", rests_on="local/puppet")

    assert len(set(MARKER.findall(json.dumps(opencode.model.conversation)))) == 5
    assert not leaked(key, json.dumps(opencode.model.requests))


@both_hosts
def test_a_secret_file_that_was_read_redacted_is_written_back_whole(opencode, user):
    text = "# for the shop\nCOLOUR=heliotrope\nexport SHADE='deep amaranth' # old\nPORT=80\n"
    file = user.write(".env", text)

    def approved(step):
        turn = opencode.start(step)
        card = opencode.waiting()
        user.jevtui("approve", card["id"], check=True)
        turn.wait(60)
        return json.dumps(card)

    approved(("read", {"path": ".env"}))
    seen = as_read(opencode.model.tool_results[0])
    card = approved(("write", {"path": ".env", "content": f"{seen}NEW=1\n"}))

    assert file.read_text() == f"{text}NEW=1\n"
    shown = card + json.dumps(opencode.model.requests) + stored_messages(user)
    assert not leaked(["heliotrope", "deep amaranth"], shown + kept_by_jevtui(user))
