"""The two OpenCode programs. Tests speak version 2's words, which are translated for version 1."""

import shutil

import pytest

from tests.support.opencode_server import Server, Server1
from tests.support.user import REPOSITORY


class Version2:
    program = REPOSITORY / "node_modules/.bin/opencode"
    # Or it would use a background service.
    own_server = ("--standalone",)
    server = Server

    def prepare(self, user):
        pass

    def config(self, config):
        return config

    def step(self, tool, arguments):
        return tool, arguments


class Version1:
    _folder = REPOSITORY / "node_modules/.opencode-1"
    program = _folder / "node_modules/.bin/opencode"
    own_server = ()
    server = Server1

    def prepare(self, user):
        """Or it would download its plugin package into the config folder."""
        folder = user.locations.opencode_config
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "node_modules").symlink_to(self._folder / "node_modules")
        shutil.copy(self._folder / "package-lock.json", folder)

    def config(self, config):
        config = dict(config)
        providers = config.pop("providers", {})
        config["provider"] = {name: _provider(each) for name, each in providers.items()}
        for rule in config.pop("permissions", []):
            action, _ = self.step(rule["action"], {})
            rules = config.setdefault("permission", {}).setdefault(action, {})
            rules[rule["resource"]] = rule["effect"]
        return config

    def step(self, tool, arguments):
        names = {"agent": "subagent_type"} if tool == "subagent" else {}
        if tool in ("read", "write", "edit"):
            names = {"path": "filePath"}
        tool = {"shell": "bash", "subagent": "task", "patch": "apply_patch"}.get(tool, tool)
        return tool, {names.get(name, name): value for name, value in arguments.items()}


def _provider(provider):
    models = {name: _model(model) for name, model in provider["models"].items()}
    return {"npm": "@ai-sdk/openai-compatible", "options": provider["settings"], "models": models}


def _model(model):
    translated = {"name": model["name"], "limit": model["limit"]}
    if cost := model.get("cost"):
        prices = {"input": cost["input"], "output": cost["output"]}
        translated["cost"] = prices | {"cache_read": cost["cache"]["read"]}
    translated["variants"] = {
        each["id"]: {"reasoningEffort": each["body"]["reasoning_effort"]}
        for each in model.get("variants", [])
    }
    return translated


V2, V1 = Version2(), Version1()
# Tests without one of these marks run against version 2.
both_hosts = pytest.mark.parametrize("host", [V2, V1], ids=["v2", "v1"])
only_version_1 = pytest.mark.parametrize("host", [V1], ids=["v1"])


def version_1_cannot(reason):
    skipped = pytest.param(V1, marks=pytest.mark.skip(reason=f"OpenCode 1 cannot {reason}"))
    return pytest.mark.parametrize("host", [V2, skipped], ids=["v2", "v1"])
