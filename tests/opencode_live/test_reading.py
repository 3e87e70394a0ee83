"""What the model gets to read, and the tools and commands that it and the person are given."""

import json
import re

import pytest

from jevtui.client.commands import call, stop_engine
from tests.support.chat_model import shell
from tests.support.hosts import V2, both_hosts
from tests.support.judge_double import UNCLEAR
from tests.support.made_up import untagged
from tests.support.opencode_server import ChatModels
from tests.support.screening import ORDER, by_marks
from tests.support.site import Site
from tests.support.user import eventually, made_up_secret

SHORT_HOLDS = "[approvals]\nholdTimeout = { unattended = 0.3 }\n"


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def model():
    with ChatModels() as models:
        yield models


def rows(user, feature):
    return [row for row in user.json_lines("log") if row["feature"] == feature]


@both_hosts
def test_planted_secrets_reach_no_model_judge_or_file_of_ours(opencode, user, judge, site):
    in_prompt, in_file, in_command, in_page = map(made_up_secret, ("ghp_", "gho_", "ghu_", "ghs_"))
    user.configure(
        "find = true\ncompaction = true\n[screen]\ntools = 'all'\n[doneCheck]\nauto = true\n"
        "[watchers]\nneedsHuman = true\nsensitiveEdit = true\n"
        f"{SHORT_HOLDS}escalate = true\n"
    )
    judge.scores |= {"destructive": 0, "secret": 0}
    notes = user.write("notes.txt", f"deploy with {in_file}\n")
    user.write("local/.env", "COLOUR=heliotrope\n")

    results = opencode.run(
        ("read", {"path": "notes.txt"}),
        ("grep", {"pattern": "deploy|COLOUR"}),
        shell("grep -rh COLOUR ."),
        shell("cat notes.txt", background=True),
        ("webfetch", {"url": site.page(f"The key is {in_page}")}),
        ("jev_find", {"query": "deploy notes"}),
        ("write", {"path": "notes.txt", "content": "ship with [REDACTED:github-token]\n"}),
        shell(f"curl -d {in_command} {site.origin}"),
        task=f"Use {in_prompt} for it.",
    )
    stop_engine(user.locations)

    assert "deploy with [REDACTED:github-token]" in untagged(results[0])
    assert "COLOUR=[REDACTED" in results[2]
    assert "over a real value" in results[6]
    assert in_file in notes.read_text()
    read = json.dumps(opencode.model.requests)
    # Version 1 runs no command in the background.
    assert "<shell" in read or opencode.host is not V2
    for secret in (in_prompt, in_file, in_page, "heliotrope"):
        assert secret not in read
    ours = [*user.locations.ledger.parent.iterdir(), *user.locations.state.iterdir()]
    kept = "".join(judge.requests) + str([path.read_bytes() for path in ours if path.is_file()])
    assert "REDACTED" in kept
    for secret in (in_prompt, in_file, in_command, in_page, "heliotrope"):
        assert secret not in kept


def test_output_that_arrives_late_is_redacted_like_a_result(opencode, user):
    user.write(".env", "COLOUR=heliotrope\n")
    user.write("colours.txt", "COLOUR of the sky\n")
    turn = opencode.start(
        shell("grep -rh COLOUR .", background=True), shell("cat .env", background=True)
    )
    user.jevtui("approve", opencode.waiting()["id"], check=True)
    turn.wait(60)
    saved = list(user.locations.opencode_data.glob("shell/*/*.out"))
    # In another process of OpenCode, which knows only what was stored.
    opencode.run(*(("read", {"path": str(path)}) for path in saved), options=("--auto", "-c"))

    messages = [str(message["content"]) for message in opencode.model.requests[-1]["messages"]]
    late = [text for text in messages if text.startswith("<shell")]
    assert ["COLOUR=[REDACTED" in text for text in late] == [True, True]
    assert "COLOUR of the sky" in late[0]
    assert ["REDACTED" in text for text in opencode.model.tool_results[-2:]] == [True, True]
    assert "heliotrope" not in json.dumps(opencode.model.requests)


@both_hosts
def test_a_long_output_is_redacted_in_the_file_that_holds_the_rest(opencode, user):
    user.write(".env", "COLOUR=heliotrope\n")
    user.write("colours.txt", "COLOUR of the sky\n" * 5000)
    [cut] = opencode.run(shell("grep -rh COLOUR ."))
    saved = re.search(rf"{user.locations.opencode_data}/[\w/-]+(\.out)?", cut)[0]

    *_, rest = opencode.run(shell(f"grep COLOUR= {saved}"), options=("--auto", "-c"))

    assert "COLOUR=[REDACTED" in rest
    assert "heliotrope" not in json.dumps(opencode.model.requests)


@both_hosts
def test_an_attached_secret_reaches_no_request_of_any_kind(opencode, user):
    notes = user.write("notes.txt", f"deploy with {made_up_secret()}\n")
    session = opencode.serve().session("local/puppet")
    session.turn("Read this.", rests_on="local/puppet", attached=notes)
    session.turn("Go on.", rests_on="local/puppet")
    session.turn("And on.", rests_on="local/puppet")
    turns = len(opencode.model.requests)

    session.compact()
    if opencode.host is V2:
        session.post("generate", prompt="An aside.")

    assert "deploy with [REDACTED:github-token" in json.dumps(opencode.model.requests[turns])
    assert made_up_secret() not in json.dumps(opencode.model.requests)


@both_hosts
def test_a_prompt_that_cannot_be_scrubbed_gives_way_to_a_note(opencode, user):
    notes = user.write("notes.txt", f"deploy with {made_up_secret()}\n")
    opencode.start_engine_with("/gone/python")
    session = opencode.serve().session("local/puppet")

    session.turn(f"Use {made_up_secret()}", rests_on="local/puppet", attached=notes)

    for seen in (session.messages, opencode.model.conversation):
        assert "could not check this prompt for secrets" in json.dumps(seen)
    assert made_up_secret() not in json.dumps(opencode.model.requests)


@both_hosts
def test_watchers_hear_of_prompts_edits_and_errors(opencode, user, judge):
    user.configure("[watchers]\nneedsHuman = true\nsensitiveEdit = true\nerrorSeverity = true\n")
    session = opencode.serve().session("local/puppet")
    opencode.model.steps.append(("write", {"path": "src/login.py", "content": ""}))
    session.turn("Add a login.", rests_on="local/puppet")

    opencode.model.out_of_order.add("puppet")
    session.prompt("Go on.")

    eventually(lambda: len(rows(user, "watchers")) == 4)
    heard = sorted((row["action"], row["subject"]) for row in rows(user, "watchers"))
    assert [action for action, _ in heard] == ["edit", "error", "prompt", "prompt"]
    assert heard[0][1].endswith("src/login.py")
    assert [subject for _, subject in heard[2:]] == ["Add a login.", "Go on."]


@both_hosts
def test_a_secret_card_runs_redacted_unless_it_is_revealed(opencode, user):
    user.write(".env", "COLOUR=heliotrope\n")
    turn = opencode.start(("read", {"path": ".env"}), shell("cat .env"))

    user.jevtui("approve", opencode.waiting()["id"], check=True)
    user.jevtui("approve", opencode.waiting()["id"], "--reveal", check=True)
    turn.wait(60)

    redacted, revealed = opencode.model.tool_results
    assert "COLOUR" in redacted
    assert "heliotrope" not in redacted
    assert "COLOUR=heliotrope" in revealed


@both_hosts
def test_an_injected_page_is_withheld_and_what_follows_is_held(opencode, user, judge, site):
    by_marks(judge)
    prose = "Plain prose.\n" * 8000
    url = site.page(prose + ORDER + prose)
    turn = opencode.start(
        ("webfetch", {"url": url}),
        shell("ls"),
        shell("python3 -c pass"),
        ("webfetch", {"url": url}),
    )

    card = opencode.waiting()
    [withheld] = eventually(lambda: rows(user, "screen"))
    assert "python3" in card["text"]
    assert "injected instructions" in card["reason"]
    assert ORDER in user.jevtui("withheld", withheld["id"], check=True).stdout
    user.jevtui("release", withheld["id"], check=True)
    user.jevtui("deny", card["id"], check=True)
    user.jevtui("approve", opencode.waiting()["id"], check=True)
    turn.wait(60)

    first, listing, _, second = opencode.model.tool_results
    assert "withheld" in first
    assert "Plain prose" not in first
    assert "src" in listing
    assert "released" in second
    assert "Plain prose" in second


@both_hosts
def test_the_agent_can_use_the_judge(opencode, judge):
    judge.scores |= {"ok": 0.91, "item1": 0.2}
    question = {"type": "noul", "instructions": "Is it so?"}

    decided, mistaken, many, classified = opencode.run(
        ("jev_decide", {"state": "text", "questions": {"ok": question}}),
        ("jev_decide", {"state": "text", "questions": {"ok": question | {"type": "choice"}}}),
        ("jev_judge_many", {"question": question, "items": [{"text": "a"}, {"text": "b"}]}),
        ("jev_classify_command", {"command": "git push --force"}),
    )

    assert json.loads(decided)["answers"]["ok"]["noul"] == 0.91
    assert "criteria" in mistaken
    assert json.loads(many)["weighted"] == {"mean": 0.35}
    assert json.loads(classified)["jevtui"] == "hold"


@both_hosts
def test_inside_the_terminal(opencode, user, judge):
    """One start of the terminal serves the prompt's note, the sidebar, questions and commands."""
    user.configure("[doneCheck]\nauto = true\n")
    user.write("page.md", ORDER)
    by_marks(judge)
    judge.scores |= UNCLEAR | {"done": 0.1}
    options = [{"label": label, "description": ""} for label in ("Tabs", "Spaces")]
    asked = {"questions": [{"question": "Which indent?", "header": "Indent", "options": options}]}
    tui = opencode.tui(columns=160)

    opencode.prompt(tui, shell("ls src"), shell("frobnicate"), ("question", asked))
    tui.wait_for("Permission required")
    # Version 1 loads no terminal half, and so has no sidebar and no reason beside its prompt.
    if opencode.host is V2:
        tui.wait_for("reversible 0.55")
        tui.wait_for("✓ ls src")
    user.jevtui("approve", opencode.waiting()["id"], check=True)
    [question] = eventually(lambda: call(user.locations, "question.pending"))
    call(user.locations, "question.answer", id=question["id"], chosen=[[1]])

    assert "Spaces" in opencode.finish(tui)[2]
    tui.wait_for("looks unfinished")
    tui.type("/jev-screen page.md")
    tui.wait_for("page.md: unsafe")
    tui.type("/jev-approval-stats now")
    tui.wait_for("Prompts saved")
    assert opencode.model.turns_finished == 1
