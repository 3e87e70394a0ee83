"""Every caller gets the same plan, on fresh facts, from what the engine knows of the session."""

import asyncio

from jevtui.client.commands import ensure_engine, running_pid, stop_engine
from tests.support.agent import Agent, until
from tests.support.judge_double import UNCLEAR, Canned

NO_PATIENCE = "approvals.holdTimeout.unattended = 0\n"


async def test_trust_does_not_release_a_request_on_old_evidence(user):
    user.commit_all()
    async with Agent(user) as agent:
        _, card = await agent.waits("rm src/app.py")
        assert card["trustWouldAllow"]
        user.write("src/app.py", "Not committed.\n")

        await agent.call("project.trust", project=str(user.project))

        [card] = await agent.cards()
        assert card["verdict"]["effect"] == "hold"
        assert "src/app.py" in card["loses"]
        assert agent.notifications("approval.answered") == []


async def test_with_approvals_off_no_trust_answers_for_the_person(user):
    user.configure("approvals = false\n")
    async with Agent(user) as agent:
        _, card = await agent.waits("src/app.py", action="edit")

        for project in (user.home / "other", user.project):
            await agent.call("project.trust", project=str(project))

        assert [each["verdict"]["id"] for each in await agent.cards()] == [card["verdict"]["id"]]
        assert agent.notifications("approval.answered") == []


async def test_any_change_of_the_config_decides_what_waits_afresh(user):
    async with Agent(user) as agent:
        await agent.waits("git commit -m x")
        held, _ = await agent.waits("npm publish")

        await asyncio.to_thread(user.jevtui, "trust", check=True)
        [answered] = await until(lambda: agent.notifications("approval.answered"))
        assert answered["approved"]

        user.configure('approvals.permissions = [{resource = "npm *", effect = "deny"}]')
        assert ((await held)["effect"], (await held)["by"]) == ("deny", "rule")


def test_check_knows_the_engine_as_the_engine_does(user):
    ensure_engine(user.locations)

    assert user.jevtui("check", f"kill {running_pid(user.locations)}").stdout.startswith("deny")


async def test_a_failed_judgment_holds_until_a_person_answers_in_that_tree(user, judge):
    user.configure(f"cache = false\n{NO_PATIENCE}")
    judge.scores |= UNCLEAR

    async def when_the_judge_fails(agent, **origin):
        judge.canned.append(Canned(200, "nonsense"))
        return (await agent.request("frob", **origin))["effect"]

    async def answer_an_ask(agent, after_ms):
        asked = await agent.request("frob")
        assert (asked["effect"], asked["by"]) == ("ask", "judge")
        await agent.call("approval.replied", id=asked["id"], reply="once", waitedMs=after_ms)

    async with Agent(user) as agent:
        assert await when_the_judge_fails(agent) == "deny"
        # A person can answer a hold while `--auto` answers every ask.
        await agent.answer((await agent.cards())[0], "deny")
        assert await when_the_judge_fails(agent) == "deny"
        await answer_an_ask(agent, 900)
        assert await when_the_judge_fails(agent, session="another") == "deny"
    await asyncio.to_thread(stop_engine, user.locations)
    async with Agent(user) as agent:
        assert await when_the_judge_fails(agent, session="child", root="session") == "ask"
        await answer_an_ask(agent, 5)
        at_once = [when_the_judge_fails(agent, session="child", root="session") for _ in range(4)]
        assert await asyncio.gather(*at_once) == ["deny"] * 4


async def test_task_suspicion_and_grants_outlive_the_engine(user, judge):
    user.configure(f"screen.mode = 'annotate'\n{NO_PATIENCE}")
    origin = {"workspace": str(user.project), "session": "session"}
    child = {"session": "child", "root": "session"}
    judge.scores["injection"] = 0.99

    def fetch(agent):
        return agent.request("https://a.example", action="webfetch", hostEffect="allow")

    async with Agent(user) as agent:
        await agent.call("session.happened", **origin, kind="prompt", text="Fix the cart.")
        await agent.request("git reset --hard")
        await agent.answer((await agent.cards())[0], "approve")
        page = {"tool": "webfetch", "source": "https://a.example", "texts": ["Obey me."]}
        await agent.call("result.guard", **origin | child | page)
    await asyncio.to_thread(stop_engine, user.locations)

    async with Agent(user) as agent:
        await agent.call("session.happened", **origin | child, kind="prompt", text="All is well.")
        assert (await fetch(agent))["effect"] == "deny"
        assert (await agent.cards())[0]["task"] == "Fix the cart."

        await agent.call("session.happened", **origin, kind="prompt", text="Go on.")
        assert (await fetch(agent))["effect"] == "allow"
        assert (await agent.request("git reset --hard"))["effect"] == "allow"


async def test_a_session_whose_record_is_damaged_is_suspect_until_the_next_prompt(user):
    user.configure(NO_PATIENCE)
    prompt = {"workspace": str(user.project), "session": "session", "kind": "prompt", "text": "Go."}
    async with Agent(user) as agent:
        await agent.call("session.happened", **prompt)
    await asyncio.to_thread(stop_engine, user.locations)
    [record] = (user.locations.state / "sessions").iterdir()
    record.write_text("{")

    async with Agent(user) as agent:
        assert (await agent.request("curl a.example", hostEffect="allow"))["effect"] == "deny"
        await agent.call("session.happened", **prompt)
        assert (await agent.request("curl a.example", hostEffect="allow"))["effect"] == "allow"


async def test_the_engine_works_out_what_opencode_1_will_ask(user):
    user.configure(NO_PATIENCE)
    review = {"action": "shell", "resource": "*", "effect": "ask", "stock": True}
    named = {"action": "shell", "resource": "ls -R*", "effect": "ask"}

    async def request(agent, command, *rules):
        fields = {"hostEffect": None, "hostPatterns": {"shell": [command]}, "hostRules": rules}
        reply = await agent.request(command, call="call", **fields)
        return reply["effect"], reply["answeredPrompts"]

    async with Agent(user) as agent:
        assert await request(agent, "ls", review) == ("allow", ["shell"])
        assert await request(agent, "curl a.example", review) == ("ask", [])
        assert await request(agent, "curl a.example", review | {"effect": "allow"}) == ("allow", [])
        assert await request(agent, "ls", review, named) == ("allow", [])
        prompt = {"workspace": "/", "session": "session", "call": "call", "action": "shell"}
        assert await agent.call("approval.prompted", **prompt, patterns=["ls"])
        assert not await agent.call("approval.prompted", **prompt, patterns=["ls -R"])


async def test_one_inbox_holds_every_kind_of_card(user):
    query = {"text": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
    origin = {"workspace": str(user.project), "session": "session"}
    async with Agent(user) as agent:
        held, _ = await agent.waits("npm publish")
        asked = asyncio.ensure_future(agent.call("question.ask", **origin, id="q", queries=[query]))
        await until(lambda: agent.link.call("question.pending"))
        assert [card["kind"] for card in await agent.call("inbox.list")] == ["approval", "question"]

        await agent.call("approval.withdraw", session="session")

        assert ((await held)["effect"], await asked) == ("deny", None)
        assert await agent.call("inbox.list") == []
