import json

from jevtui.demo.store import called, said
from tests.support.storage import store
from tests.support.user import made_up_secret


def test_check_explains_each_part_and_touches_nothing(user):
    user.write("package.json", '{"scripts": {"test": "jest"}}')

    shown = user.jevtui("check", "npm test | head > ../out").stdout

    assert shown.startswith("hold  by jevtui, at step 4 (dangerous)")
    for piece in ("npm test", "    jest", "runs the tests", "writes ~/out, outside the project"):
        assert piece in shown
    assert sorted(path.name for path in user.home.iterdir()) == ["project"]


def test_batch_answers_every_line_in_order_and_never_allows_a_bad_one(user):
    lines = ['\ufeff{"id": 1, "resource": "ls"}', "", "oops", '{"id": "c", "action": "shell"}']
    lines += ['{"id": "d", "action": "read", "resource": ".env", "label": "x"}']

    done = user.jevtui("check", "--batch", input="\r\n".join(lines))

    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["id"], each["effect"], each["by"]) for each in verdicts] == [
        (1, "allow", "local"),
        (None, "deny", "fail"),
        ("c", "deny", "fail"),
        ("d", "hold", "gate"),
    ]
    assert "Line 3" in done.stderr
    assert done.returncode == 1


def test_an_agents_text_stays_text_in_the_terminal(user):
    shown = user.jevtui("check", "frob \x1b[2J\u202e").stdout

    assert "frob \\x1b[2J\\u202e" in shown


def test_backtest_replays_the_history_without_a_judge_or_an_engine(user, judge):
    store(
        user,
        said("Tidy up"),
        called("shell", command="git status"),
        called("shell", command="pytest"),
        called("shell", wrong="arguments"),
        called("write", path="src/a.py", content=""),
        called("patch", patchText="*** Begin Patch\n*** Add File: ../a\n+x\n*** End Patch"),
        called("shell", command=f"frob {made_up_secret()}"),
        ("assistant", {"unheard of": 1}),
    )

    rows, summary = user.json_lines("backtest"), user.jevtui("backtest").stdout

    assert [row["effect"] for row in rows] == ["allow", "ask", "allow", "hold", "hold"]
    assert "40%  would have run unasked" in summary
    assert "trusted, 60% would have run" in summary
    assert made_up_secret() not in summary + json.dumps(rows)
    assert judge.requests == []
    assert not user.locations.state.exists()


def test_backtest_names_a_missing_or_damaged_history(user):
    assert "has stored no session" in user.jevtui("backtest").stderr
    assert "not a database" in user.jevtui("backtest", "--db", user.write("x", "x" * 999)).stderr
    assert "not a database" in user.jevtui("--db", "x", "backtest").stderr


def test_a_folder_that_is_gone_is_an_error_and_no_traceback(user):
    done = user.run("sh", "-c", "mkdir gone && cd gone && rmdir ../gone && jevtui check ls")

    assert done.stderr.startswith("Error: ")
    assert "No such file or directory" in done.stderr
