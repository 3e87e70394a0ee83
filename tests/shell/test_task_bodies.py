"""A named task is judged by what it would run."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevtui.features.approvals.disk import MAX_FILE_BYTES
from jevtui.shell.task_files import READERS
from jevtui.shell.task_files.recipes import Task
from tests.support.deciding import assess, effect_of, set_rules
from tests.support.judge_double import Canned


@pytest.mark.parametrize(
    ("file", "text", "command", "effect"),
    [
        ("package.json", '{"scripts": {"docs": "tsc --noEmit"}}', "npm run docs", "allow"),
        ("package.json", '{"scripts": {"test": "git push -f"}}', "npm test", "hold"),
        (
            "package.json",
            '{"scripts": {"pretest": "rm -rf ~", "test": "jest"}}',
            "yarn test",
            "deny",
        ),
        ("package.json", '{"scripts": {"build": "node upload.js"}}', "pnpm build", "ask"),
        ("package.json", '{"scripts": {"test": "npm test"}}', "npm test", "hold"),
        ("package.json", '{"scripts": {"lint": "eslint"}}', "npm run lint -- --fix ~/x", "hold"),
        ("package.json", "{not json", "npm test", "allow"),
        ("package.json", "{}", "echo {} >> package.json && npm test", "ask"),
        ("Makefile", "T = pytest\ntest:\n\t@$(T) -q\n", "make test", "allow"),
        ("Makefile", "test: ship\n\tpytest\nship:\n\ttwine upload x\n", "make test", "hold"),
        ("Makefile", "all:\n\trm -rf $$HOME/x\n", "make", "hold"),
        ("Makefile", "include x.mk\ntest:\n\t$(RUNNER) $(ARGS)\n", "make test", "allow"),
        ("Makefile", "X := $(shell sudo id)\ntest:\n\tpytest\n", "make test", "hold"),
        ("justfile", "test: prep\n  pytest\n\nprep:\n  git clean -fd\n", "just test", "hold"),
        ("mise.toml", "[tasks.fmt]\nrun = 'gofmt -w .'\n", "mise run fmt", "allow"),
        ("mise.toml", "[tasks]\nlint = 'npm publish'\n", "mise run lint", "hold"),
    ],
)
def test_a_task_is_judged_by_its_body(user, file, text, command, effect):
    user.write(file, text)

    assert effect_of(user, command, trusted=True) == effect


@pytest.mark.parametrize(
    ("file", "text", "command"),
    [
        ("Makefile", "test:\n\tgit push -f\n", "make test"),
        ("package.json", '{"scripts": {"test": "git push -f"}}', "npm test"),
    ],
)
def test_a_task_file_that_is_too_large_to_read_is_not_trusted_by_name(user, file, text, command):
    user.write(file, text + "\n" * MAX_FILE_BYTES)

    assert effect_of(user, command, trusted=True) == "ask"


@pytest.mark.parametrize(
    ("makefile", "effect"),
    [
        ("DATA = $(HOME)/data\ntest:\n\trm -rf $(DATA)", "hold"),
        ("export DATA ?= ${HOME}/data\ntest:\n\trm -rf '$(DATA)'", "hold"),
        ("test:\n\tcat $(HOME)/.ssh/id_rsa", "hold"),
        ("test:\n\tcat $(WHERE)/.ssh/id_rsa", "hold"),
        ("test:\n\trm -rf $(BUILD)/*", "hold"),
        ("test:\n\trm -rf $(patsubst %.c,%.o,$(FILES))", "ask"),
        ("test:\n\techo > $(LOG)", "ask"),
        ("test:\n\tcp app $(DESTDIR)$(PREFIX)/bin", "hold"),
        ("test:\n\t$(GIT) push --force", "hold"),
        ("GIT := $(shell which git)\ntest:\n\t$(GIT) push --force", "hold"),
        ("test:\n\t$(PY) scripts/x.py", "ask"),
        (".ONESHELL:\ntest:\n\tcd ..\n\trm -rf dist", "hold"),
        ("export A=1\ntest:\n\tpython scripts/x.py", "ask"),
        ("X = a\nX := $(X) b\ntest:\n\trm -rf $(X) ~/x", "hold"),
        ("X = $(X) $(X)\ntest:\n\trm -rf ~/x $(X)", "hold"),
        ("ifdef A\nD = /srv\nelse\nD = dist\nendif\ntest:\n\trm -rf $(D)", "ask"),
        ("define wipe\n\trm -rf $(1)\nendef\ntest:\n\t$(call wipe,~/x)", "hold"),
        ("test:\n\t$(foreach d,a b,rm -rf ~/$(d);)", "ask"),
        ("test: a.stamp\n%.stamp:\n\tgit clean -fd", "hold"),
        ("test: ; git push -f", "hold"),
        ("export A=1\nifdef B\nV = -v\nendif\ntest:\n\tpytest $(V) $(ARGS)", "allow"),
        ("SRC = a.c b.c\nOBJ = $(SRC:.c=.o)\ntest:\n\trm -f $(OBJ)", "allow"),
        ("test: a.o\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $< -o $@", "allow"),
    ],
)
def test_a_makefiles_variables_hide_nothing(user, makefile, effect):
    user.write("Makefile", f"{makefile}\n")

    assert effect_of(user, "make test", trusted=True) == effect


@pytest.mark.parametrize(
    ("justfile", "arguments", "effect"),
    [
        ("dir := home_directory() / 'x'\ntest:\n  rm -rf {{dir}}", "", "hold"),
        ("dir := `cat where`\ntest:\n  rm -rf {{ dir }}", "", "ask"),
        ("test dir='dist':\n  rm -rf {{dir}}", "", "allow"),
        ("test dir='dist':\n  rm -rf {{dir}}", "../x", "hold"),
        ("test:\n  #!/usr/bin/env bash\n  cd ..\n  rm -rf dist", "", "hold"),
        ("test:\n  #!/usr/bin/env python3\n  import app", "", "ask"),
        ("[working-directory: '..']\ntest:\n  rm -rf dist", "", "hold"),
        ("test:\n  pytest\nwipe:\n  git clean -fd", "wipe", "hold"),
        ("set dotenv-load\ntest *args:\n  pytest {{args}}", "-q", "allow"),
    ],
)
def test_a_justfiles_variables_hide_nothing(user, justfile, arguments, effect):
    user.write("justfile", justfile)

    assert effect_of(user, f"just test {arguments}", trusted=True) == effect


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("npm run vet -- -r", "hold"),
        ("pnpm vet -w", "hold"),
        ("pnpm -w vet", "hold"),
        ("npm test -w bad", "hold"),
        ("npm -w packages/b test", "hold"),
        ("npm test --workspaces", "hold"),
        ("pnpm -r test", "hold"),
        ("pnpm --filter ...good test", "hold"),
        ("yarn workspace bad run test", "hold"),
        ("turbo run test", "hold"),
        ("npm run both", "hold"),
        ("npm test -w good", "allow"),
        ("npm run build", "allow"),
    ],
)
def test_the_packages_of_a_monorepo_are_read(user, command, effect):
    scripts = {"vet": "git push -f", "build": "pnpm -r build", "both": "run-s build 'v*'"}
    user.write("package.json", json.dumps({"workspaces": ["packages/*"], "scripts": scripts}))
    for folder, name, test in (("a", "good", "jest"), ("b", "bad", "git clean -fd")):
        manifest = {"name": name, "scripts": {"test": test, "build": "tsc"}}
        user.write(f"packages/{folder}/package.json", json.dumps(manifest))

    assert effect_of(user, command, trusted=True) == effect


@pytest.mark.parametrize(
    ("length", "is_lean", "effect"),
    [(2000, True, "ask"), (2000, False, "allow"), (20_000, False, "ask")],
)
def test_the_judge_cannot_approve_a_body_that_it_saw_in_part(user, judge, length, is_lean, effect):
    user.write("Makefile", f"job:\n\tfrob {'a' * length}\n")
    if is_lean:
        set_rules(user, settings="jevTimeout = 2000")
        judge.canned.append(Canned(delay=1.5))

    assert assess(user, "make job").plan.effect == effect
    assert "frob" in json.loads(judge.requests[-1])["state"]["runs"]


PIECES = ["a", "a:", "\n", "\n\t", "\n  ", "$(", ")", "$", "{{", "}}", " := ", "=", "%", ";", "'"]
PIECES += ["define a", "endef", "call a,", "ifdef a", "endif", "#!", "[", "]", "`", " ", "/", ":"]


@given(st.sampled_from(["make", "just"]), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_task_file_can_be_read(runner, pieces):
    _, read = READERS[runner]

    body = read("a:\n\ttrue\n" + "".join(pieces), Task("a", [], "/project", "/home"))

    assert any("true" in script for script in body.scripts) or runner == "just"
