"""OpenCode's terminal in one pane and the dashboard in another."""

import time

from tests.support.chat_model import shell
from tests.support.hosts import both_hosts
from tests.support.user import eventually

NATIVE_PROMPT = "Permission required"
IDLE = "Nothing is waiting"
# A faster answer at OpenCode's prompt is taken for that of `--auto`.
READING_SECONDS = 0.6


def wait_for_prompt(tui, about):
    """The timeline names a call too, and the prompt before this one may not have closed yet."""
    eventually(lambda: about in tui.screen.partition(NATIVE_PROMPT)[2])


@both_hosts
def test_a_held_command_waits_and_runs_when_approved_by_a_key(opencode, user):
    dashboard, tui = opencode.dashboard(), opencode.tui()
    opencode.prompt(tui, shell("touch ../approved"))
    dashboard.wait_for("Held · shell")
    tui.wait_for("Held by jevtui")
    dashboard.wait_for("> Do the steps.")
    assert not (user.home / "approved").exists()

    dashboard.decide("a")
    dashboard.wait_for("Are you sure?")
    dashboard.decide("y")
    opencode.finish(tui)

    assert (user.home / "approved").exists()
    assert opencode.log() == [("allow", "person")]


@both_hosts
def test_a_denied_command_does_not_run_and_the_agent_reads_why(opencode, user):
    dashboard = opencode.dashboard()
    turn = opencode.start(shell("touch ../denied"))
    dashboard.wait_for("Held · shell")

    dashboard.decide("r")
    dashboard.wait_for("Deny with a reason")
    dashboard.type("Keep it in the project")
    turn.wait(60)

    assert not (user.home / "denied").exists()
    assert "Keep it in the project" in opencode.model.tool_results[0]


@both_hosts
def test_an_ask_answered_in_either_place_closes_in_both(opencode, user):
    dashboard, tui = opencode.dashboard(), opencode.tui()
    opencode.prompt(tui, shell("touch first"), shell("touch second"), shell("touch third"))

    def wait_until_asked_about(command):
        eventually(lambda: opencode.waiting()["subject"] == command)
        wait_for_prompt(tui, command)
        dashboard.wait_for("Asked · shell")

    wait_until_asked_about("touch first")
    dashboard.decide("a")
    wait_until_asked_about("touch second")
    tui.decide("Enter")
    wait_until_asked_about("touch third")
    dashboard.decide("d")
    results = opencode.finish(tui)

    tui.wait_for(NATIVE_PROMPT, present=False)
    dashboard.wait_for(IDLE)
    assert [(user.project / name).exists() for name in ("first", "second", "third")] == [1, 1, 0]
    assert "the user denied this" in results[2]
    assert opencode.log() == [("allow", "person"), ("allow", "person"), ("deny", "person")]


@both_hosts
def test_the_agents_questions_are_answered_by_keys_in_the_dashboard(opencode):
    def question(text, *labels, **more):
        options = [{"label": label, "description": ""} for label in labels]
        return {"question": text, "header": "Choose", "options": options, **more}

    questions = [
        question("Which indent?", "Tabs", "Spaces"),
        question("Which checks?", "Lint", "Types", "Tests", multiple=True),
    ]
    dashboard, tui = opencode.dashboard(), opencode.tui()
    opencode.prompt(tui, ("question", {"questions": questions}))
    tui.wait_for("Type your own answer")
    dashboard.wait_for("The agent asks")

    dashboard.decide("a")
    dashboard.wait_for("Question 1 of 2")
    dashboard.decide("2")
    dashboard.wait_for("Question 2 of 2")
    dashboard.press("1", "3")
    dashboard.wait_for("● Tests")
    dashboard.decide("Enter")

    [result] = opencode.finish(tui)
    assert '"Which indent?"="Spaces", "Which checks?"="Lint, Tests"' in result
    tui.wait_for("Type your own answer", present=False)
    dashboard.wait_for(IDLE)


@both_hosts
def test_an_interrupt_withdraws_the_card(opencode, user):
    dashboard, tui = opencode.dashboard(), opencode.tui()
    opencode.prompt(tui, shell("touch ../interrupted"))
    dashboard.wait_for("Held · shell")

    tui.press("Escape")
    tui.wait_for("again to interrupt")
    tui.press("Escape")

    dashboard.wait_for(IDLE)
    assert not (user.home / "interrupted").exists()
    assert user.json_lines("log")[0]["ending"] == "withdrawn"


def test_the_users_own_ask_rule_in_opencode_still_prompts(opencode, user):
    user.jevtui("trust", check=True)
    opencode.install(permissions=[{"action": "shell", "resource": "touch b*", "effect": "ask"}])
    tui = opencode.tui()

    opencode.prompt(tui, shell("touch a"), shell("touch b"))
    tui.wait_for(NATIVE_PROMPT)

    assert (user.project / "a").exists()
    assert not (user.project / "b").exists()
    assert opencode.waiting()["by"] == "rule"


@both_hosts
def test_holds_and_asks_are_answered_from_either_side(opencode, user):
    notes = user.write("../notes/plan.txt", "the plan\n")
    opencode.install(permission={"bash": {"ls src*": "ask"}})
    tui = opencode.tui()
    steps = ["ls", "touch ../held", "touch there", "touch denied", "ls src"]
    opencode.prompt(tui, *map(shell, steps), ("read", {"path": str(notes)}), shell("touch ../late"))

    def card(subject, shown):
        eventually(lambda: subject in opencode.waiting()["subject"])
        tui.wait_for(shown)
        if shown == NATIVE_PROMPT:
            wait_for_prompt(tui, subject)
        time.sleep(READING_SECONDS)
        return opencode.waiting()["id"]

    user.jevtui("approve", card("touch ../held", "Held by jevtui"), check=True)
    card("touch there", NATIVE_PROMPT)
    tui.press("Enter")
    user.jevtui("deny", card("touch denied", NATIVE_PROMPT), "--reason", "Not that", check=True)
    user.jevtui("approve", card("ls src", NATIVE_PROMPT), check=True)
    user.jevtui("approve", card("notes", NATIVE_PROMPT), check=True)
    card("touch ../late", "Held by jevtui")
    tui.press("Escape")
    tui.wait_for("again to interrupt")
    tui.press("Escape")

    eventually(lambda: opencode.log()[6:] == [("deny", "host")])
    assert not user.json_lines("pending")
    made = ["../held", "there", "denied", "../late"]
    assert [(user.project / name).exists() for name in made] == [True, True, False, False]
    assert "Not that" in opencode.model.tool_results[3]
    assert "the plan" in opencode.model.tool_results[5]
    assert [by for _, by in opencode.log()] == ["local", *["person"] * 5, "host"]
