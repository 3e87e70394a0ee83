"""Which commands run contained, and which keep their way to the judge or the person."""

import pytest

from tests.support.deciding import assess, set_rules
from tests.support.sandbox import require_bubblewrap


@pytest.fixture
def fate(user):
    require_bubblewrap(user)
    user.commit_all()

    def fate(command, **fields):
        plan = assess(user, command, **{"can_contain": True} | fields).plan
        return "contained" if plan.contained else plan.effect

    return fate


def test_what_cannot_be_read_is_contained_and_what_needs_the_machine_is_not(fate, user):
    user.write("draft.txt")
    expected = {
        "python repro.py": "contained",
        "python -c 'print(1)' > /tmp/jevtui-no-such-file": "contained",
        "/usr/bin/python3 repro.py | head": "contained",
        "frobnicate --all": "contained",
        "pytest -q": "contained",
        'cat "$(ls | head -1)"': "contained",
        "ls": "allow",
        "python repro.py && curl https://example.invalid": "ask",
        "python repro.py && git commit -m x": "ask",
        "python repro.py &": "ask",
        "docker build . && python repro.py": "ask",
        "python upload_all.py": "ask",
        "PORT=3000 node http.js": "ask",
        "frobnicate db push": "ask",
        "python ~/elsewhere.py": "ask",
        "cd .. && python repro.py": "ask",
        "python repro.py; rm draft.txt": "ask",
        "python repro.py .env": "hold",
        "python repro.py > ../out": "hold",
    }

    assert {command: fate(command) for command in expected} == expected


def test_rules_suspicion_and_the_host_come_first(fate, user):
    set_rules(user, ("python a.py", "allow"), ("python b.py", "ask"), ("python c.py", "system-one"))
    allows_all = [{"action": "*", "resource": "*", "effect": "allow"}]

    assert [fate(f"python {name}.py") for name in "abcd"] == ["allow", "ask", "ask", "contained"]
    assert fate("python d.py", suspicion="A page gave orders") == "hold"
    assert fate("python d.py", host_effect="allow", host_rules=allows_all) == "allow"
    assert fate("python d.py", host_effect=None) == "contained"
    assert fate("python d.py", can_contain=False) == "ask"
    assert fate("python d.py", workspace=str(user.home)) == "ask"


def test_a_trusted_task_is_contained_only_on_request(fate, user):
    assert fate("pytest", trusted=True) == "allow"
    user.configure("[contain]\ntasks = true")
    assert fate("pytest", trusted=True) == "contained"
    assert fate("pytest # jevtui: outside", trusted=True) == "ask"
    user.configure("contain = false")
    assert fate("python repro.py") == "ask"


def test_the_way_out_is_held_where_only_auto_would_answer(fate):
    leaving = "# jevtui: outside\npython repro.py"

    assert fate(leaving, person_answers=True) == "ask"
    assert fate(leaving, person_answers=False) == "hold"
    assert fate(leaving, person_answers=False, can_contain=False) == "hold"
    assert fate("# jevtui: outside\nls", person_answers=False) == "allow"


def test_the_way_out_goes_to_the_judge(fate, user, judge):
    assert (fate("python repro.py"), judge.requests) == ("contained", [])
    plan = assess(user, "# jevtui: outside\npython -c 'print(1)'", can_contain=True).plan

    assert (plan.contained, plan.by, len(judge.requests)) == (False, "judge", 1)


def test_check_says_what_would_be_contained_on_this_machine(user):
    def check():
        line = '{"id": 1, "resource": "python repro.py"}'
        done = user.jevtui("check", "--batch", "--workspace", "/no/such/project", input=line)
        return done.stdout.replace(" ", "")

    assert '"effect":"ask"' in check()
    require_bubblewrap(user)
    assert '"effect":"allow"' in (printed := check())
    assert '"contained":true' in printed
    assert not user.locations.state.exists()


def test_doctor_says_what_a_machine_without_bubblewrap_misses(user):
    line, cure = user.jevtui("doctor").stdout.partition("sandbox")[2].splitlines()[:2]

    assert "asked about, and then run unconfined" in line
    assert "apt install bubblewrap" in cure
