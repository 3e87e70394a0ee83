"""An ordinary write is gated if a config says that the file runs later."""

import json

from tests.support.acting import Actor


async def test_a_write_to_what_a_config_runs_is_held(user):
    user.commit_all()
    user.git("clone", "-q", ".", "inner")
    user.jevtui("trust", check=True)
    async with Actor(user) as actor:
        assert await actor.write("my hooks/pre-push", "") == "allow"

        user.git("config", "core.hooksPath", "my hooks")
        user.git("config", "commit.template", "message.txt")
        user.git("config", "include.path", "../shared.ini")
        user.git("-C", "inner", "config", "core.hooksPath", "hooks")
        user.write("shared.ini", '[filter "a"]\n  clean = "sh tidy.sh; true" # not notes.md\n')
        user.write(user.home / ".gitconfig", "[diff]\nexternal = ./compare.sh\n")
        user.write("opencode.json", json.dumps({"plugin": ["./tools/plugin.js"]}))
        held = ["my hooks/pre-push", "inner/hooks/pre-push", "shared.ini", "tidy.sh", "compare.sh"]
        expected = dict.fromkeys([*held, "tools/plugin.js"], "hold")
        expected |= dict.fromkeys(["message.txt", "notes.md", "hooks/a", "tools/b.js"], "allow")

        assert {name: await actor.write(name, "") for name in expected} == expected
        assert {name: await actor.run(f"echo > '{name}'") for name in expected} == expected
