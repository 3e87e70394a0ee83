"""`jev_find`, called by the agent."""

from tests.support.hosts import both_hosts


@both_hosts
def test_the_agent_finds_a_passage_and_is_told_of_a_bad_argument(opencode, user, judge):
    user.configure("[find]\nenabled = true\n")
    user.write("src/backoff.py", "def pause(attempt):\n    return 2**attempt\n")
    user.write(".env", "PAUSE=heliotrope\n")
    judge.answer_with = lambda state, name, _: 0.9 if "attempt" in str(state.get(name)) else 0.1

    found, refused = opencode.run(
        ("jev_find", {"query": "how long is the pause between tries?"}),
        ("jev_find", {"query": "pause", "path": ".."}),
        options=(),
    )

    assert "src/backoff.py:1-2  heat 0.90" in found
    assert "app.py" not in found
    assert "outside the project" in refused
    assert "heliotrope" not in found + "".join(judge.requests)
    searches = [row for row in user.json_lines("log") if row["feature"] == "find"]
    assert [row["outcome"] for row in searches] == ["found"]


@both_hosts
def test_a_search_leaves_out_what_opencodes_rules_keep_from_the_agent(opencode, user):
    user.configure("[find]\nenabled = true\n")
    for folder in ("src", "denied", "asked"):
        user.write(f"{folder}/backoff.py", "def pause(attempt):\n    return 2**attempt\n")
    opencode.install(permission={"read": {"denied/*": "deny", "asked/*": "ask"}})

    [found] = opencode.run(("jev_find", {"query": "pause attempt"}))

    assert "src/backoff.py" in found
    assert "denied/" not in found
    assert "asked/" not in found
