import asyncio

from tests.support.acting import Actor


async def test_changes_are_listed_and_undone_from_a_shell(user):
    def jevtui(*arguments, **options):
        return asyncio.to_thread(user.jevtui, *arguments, **options)

    assert (await jevtui("changes")).stdout == "There is nothing to undo.\n"
    assert "nothing to undo" in (await jevtui("undo", "--yes")).stderr
    user.configure(f'[projects."{user.project}"]\ntrusted = true\n')
    notes, app = user.write("no\x1btes.md", "mine"), user.project / "src/app.py"
    async with Actor(user) as actor:
        await actor.write("new.txt", "1")
        await actor.run("echo x | tee no*.md src/app.py")
    last, first = user.json_lines("changes")
    assert last.keys() >= {"id", "time", "session", "subject", "paths"}
    assert (first["subject"], last["paths"]) == ("edit new.txt", ["no\\x1btes.md", "src/app.py"])
    assert "src/app.py" in (await jevtui("changes")).stdout.splitlines()[1]

    app.write_text("typed since")
    unasked = await jevtui("undo", input="")
    assert "restore  src/app.py (it has changed since)" in unasked.stdout
    assert (unasked.returncode, "--yes" in unasked.stderr) == (1, True)

    await jevtui("undo", "--yes", "--only", notes.name)
    assert (notes.read_text(), app.read_text()) == ("mine", "typed since")
    done = await jevtui("undo", last["id"], "--yes")
    assert app.read_text() == "print('hello')\n"
    assert "nothing left" in (await jevtui("undo", last["id"], "--yes")).stderr
    await jevtui("undo", done.stdout.split()[-1], "--yes")
    assert app.read_text() == "typed since"
    assert "no change 99" in (await jevtui("undo", "99")).stderr

    agents = user.environment | {"OPENCODE_SESSION_ID": "session"}
    for command in (["changes"], ["undo", "--yes"]):
        assert "Refused" in (await jevtui(*command, env=agents)).stderr
