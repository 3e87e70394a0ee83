import shlex

from tests.support.agent import Agent
from tests.support.user import BIN


def offered(user, line):
    """What Tab offers at the end of a line, in a real bash."""
    words = line.split(" ")
    script = f"""
        eval "$({shlex.quote(str(BIN / "jevtui"))} completion bash)"
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p jevtui | grep -o '_jevtui[a-z_]*') jevtui
        echo "${{COMPREPLY[@]}}"
    """
    return user.run("bash", "-c", script, check=True).stdout.split()


def test_commands_options_and_settings_are_completed(user):
    assert offered(user, "jevtui un") == ["undo", "uninstall"]
    assert offered(user, "jevtui check --tr") == ["--trusted"]
    assert offered(user, "jevtui config set approvals.onG") == ["approvals.onGate"]


def test_the_file_to_screen_is_left_to_the_shell_to_complete(user):
    asked = {
        "_JEVTUI_COMPLETE": "bash_complete",
        "COMP_WORDS": "jevtui screen s",
        "COMP_CWORD": "2",
    }
    assert user.jevtui(env=user.environment | asked).stdout.split() == ["file,s"]


def test_with_no_engine_no_id_is_offered(user):
    assert offered(user, "jevtui approve ") == []


async def test_the_ids_of_waiting_requests_are_completed(user):
    async with Agent(user) as agent:
        _, card = await agent.waits("git push --force")
        assert offered(user, "jevtui approve ") == [card["verdict"]["id"]]
        assert offered(user, "jevtui deny z") == []
