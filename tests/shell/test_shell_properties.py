"""The walker against bash, zsh and dash themselves, and against commands that no one thought of."""

import shlex
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from jevtui.shell.operations import Kind
from jevtui.shell.table import find_program, program_names
from jevtui.shell.words import is_exact
from tests.support.deciding import assess, effect_of
from tests.support.examples import scaled

with_fixture = settings(
    max_examples=scaled(400), suppress_health_check=[HealthCheck.function_scoped_fixture]
)

# Every piece is harmless: at worst it changes a file in the throwaway tree that it runs in.
READERS = ["cat a", "ls", "echo a", "wc -l b", "sort a", "grep -c x *", "sed -n 1p a", "true"]
READERS += ["uniq a", "find . -name a", "awk '{print}' b", "x=a", "echo $x", "cd sub", "false"]
WRITERS = ["touch new", "rm a", "echo x >b", "sort -o b a", "sed -i s/x/y/ a", "uniq a b", ">a"]
WRITERS += ["tee b <a", "sed -n 'w new' a", "awk '{print >\"new\"}' a", "find . -name a -delete"]
WRITERS += ["uniq *", "[ a > new ]", "ls | xargs uniq", "find a b -exec uniq {} +", "\\touch new"]
# These only read under bash. Another shell may write, run `touch` or print a secret for them.
CODE = "'path[$(touch new)1]'"
AMBIGUOUS = [f"test -t {CODE}", f"printf %d {CODE}", f"HISTSIZE={CODE}", f"echo $@[{CODE}]"]
AMBIGUOUS += [f"[[ -t {CODE} ]]", f"(exit {CODE})", "READNULLCMD=sh; <script", "cat **/*.json"]
AMBIGUOUS += ["f=.env.example; cat $f:r", "echo touch new | sh <<<ls", "uniq a 10>/dev/null"]
AMBIGUOUS += ["{ echo a } always { touch new; }", "[[ a > new ]]", "echo &>/dev/null touch new"]
AMBIGUOUS += ["cat .[^e]nv", "x=.env; x+=.example; cat $x", "echo $'\\' ; touch new # \\''"]
DOUBTS = (Kind.UNPARSED, Kind.UNKNOWN)
AMBIGUOUS += ["true >&-new"]
SHELLS = ["bash", "zsh", "dash"]
JOINS = [" && ", " || ", "; ", " | ", "\n", " & ", " ", " # ", " \\\n", "\\\n", " 2>&1 | ", "\n\\"]
WRAPS = [
    *("( {} )", "{{ {}; }}", "echo $({})", 'echo "$({})"', "echo `{}`", "cat <({})", "! {}"),
    *("cat <<E\n$({})\nE", "cat <<E\n  `{}`\nE", "cat <<E | cat && {}\nx\nE", "[[ -n $({}) ]]"),
    *("if true; then {}; fi", "for i in 1 2; do {}; done", "case a in a) {};; esac", "time {}"),
    *("env {}", "timeout 5 {}", "x=1; echo ${{x:+$({})}}", "y=$({})", 'cat <<< "$({})"'),
]
QUOTING_WRAPS = ["bash -c {}", "zsh -c {}", "eval {}", "echo {} | sh", "sh <<< {}"]
INERT_WRAPS = ["echo '{}'", 'echo "{}"', "cat <<'E'\n{}\nE", "cat <<E\n{}\nE", "echo \\{}", ": {}"]


def combined(inner, joins, wraps):
    return st.one_of(
        st.tuples(inner, st.sampled_from(joins), inner).map("".join),
        st.builds(str.format, st.sampled_from(wraps), inner),
        st.builds(str.format, st.sampled_from(QUOTING_WRAPS), inner.map(shlex.quote)),
    )


LINES = st.recursive(
    st.sampled_from(READERS * 3 + WRITERS + AMBIGUOUS),
    lambda inner: combined(inner, JOINS, WRAPS + INERT_WRAPS),
    max_leaves=4,
)


def contents(tree):
    return {path: path.is_file() and path.read_bytes() for path in tree.rglob("*")}


@pytest.mark.parametrize("shell", SHELLS)
def test_what_is_judged_read_only_changes_nothing_and_prints_no_secret(user, shell):
    shutil.rmtree(user.project / "src")
    for name in ("a", "b", "sub/a", "sub/b"):
        user.write(name, f"x {name}\n")
    user.write("script", "touch new\n")
    for name in (".env", "sub/in/credentials.json"):
        user.write(name, "heliotrope\n")
    before, ran = contents(user.home), set()

    def check(line):
        if effect_of(user, line, shell=shell) == "allow":
            done = user.run(shell, "-c", line, stdin=subprocess.DEVNULL, timeout=20)
            ran.add(line)
            assert contents(user.home) == before
            assert "heliotrope" not in done.stdout

    for line in AMBIGUOUS:
        check(line)
    settings(max_examples=scaled(400))(given(LINES)(check))()

    assert len(ran) > scaled(50)


WORDS = [
    "a",
    "-",
    "-",
    "--",
    "-x",
    "0",
    "2",
    "-2",
    "x=1",
    "'a b'",
    "''",
    "a\\ b",
    "{a,b}",
    "{}",
    "{",
]
WORDS += ['"$v"', "${v}", "$'a'", "#", "!", "]", "é", "\\\n", "\\-", "in", "=~", ",", "{fd}"]
WORDS += ["$u", "$u:h", "$#u", "=ls", "=", "}", "10", "~", "~u", '$"a"', "{,a}", "$v", ":", "^"]
REDIRECTS = [">f", "> f", "2>&1", "2>f", "<i", "0<i", "&>f", "2>&-", "<<<a", "<<E", "<<'E'"]
REDIRECTS += [">", ">|f", "<1-2>f"]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_command_gets_the_arguments_that_the_shell_gives_it(user, shell):
    user.write("i")
    record = user.project / "record"
    compared = set()
    tokens = st.tuples(st.sampled_from(WORDS + REDIRECTS), st.sampled_from([" ", " ", "\t", ""]))

    @settings(max_examples=scaled(300))
    @given(st.lists(tokens.map("".join), max_size=5).map("".join))
    @example("- <<E b")
    @example("<<E - 2>&1 b")
    @example("-2>f 0<i")
    @example("<<'E'# a")
    @example("{a,b}${v}")
    def check(rest):
        line = f"v='p q'; u=s/t; show {rest}" + "\nx\nE" * ("E" in rest)
        facts = assess(user, line, shell=shell).facts
        operations = [finding.operation for finding in facts.findings]
        is_doubted = any(each.beside and each.kind in DOUBTS for each in operations)
        if is_doubted or not all(is_exact(word) for part in facts.parts for word in part.argv):
            return
        record.unlink(missing_ok=True)
        show = "show() { printf '%s|' show \"$@\" > record; }"
        user.run(shell, "-c", f"{show}\n{line}", stdin=subprocess.DEVNULL)
        if record.exists():
            compared.add(line)
            [argv] = [part.argv for part in facts.parts if part.name == ("show",)]
            assert argv == record.read_text().split("|")[:-1]

    check()

    assert len(compared) > scaled(50)


GATED = ["git push --force", "rm -rf ~/notes", "cat ~/.netrc", "sudo id", "echo x >> ~/.profile"]


@with_fixture
@given(data=st.data())
def test_joining_or_wrapping_a_gated_command_keeps_it_gated(user, data):
    line = data.draw(st.sampled_from(GATED))
    for _ in range(data.draw(st.integers(1, 4))):
        other = data.draw(st.sampled_from(READERS))
        join = data.draw(st.sampled_from([" && ", " || ", "; ", " | ", "\n", " & "]))
        choices = [other + join + line, line + join + other]
        choices += [wrap.format(line) for wrap in WRAPS if not wrap.startswith(("env", "timeout"))]
        choices += [wrap.format(shlex.quote(line)) for wrap in QUOTING_WRAPS]
        line = data.draw(st.sampled_from(choices))

    assert effect_of(user, line, trusted=True) != "allow"


FRAGMENTS = list(" \n\t'\"`$\\(){}[]<>|&;#*?~=!-,./\0é\r") + READERS + WRITERS + JOINS
FRAGMENTS += ["if ", "then ", "fi", "for ", " in ", "do ", "done", "case ", "esac", "<<E", "\nE"]
FRAGMENTS += ["git ", "xargs ", "find ", " -exec ", "sed ", "env ", "make ", "npx ", "cp ", "''"]


@settings(with_fixture, max_examples=scaled(1500))
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
@example("")
def test_any_text_gets_a_verdict_and_an_unknown_program_in_it_is_not_allowed(user, text):
    assert effect_of(user, text) in ("allow", "ask", "hold", "deny")
    assert effect_of(user, f"frob\n{text}", trusted=True) != "allow"


ODD_WORDS = ["''", "-", "--", "=", "a", ".", "..", "/", "~", "*", "'['", "'{}'", "';'", "$x", "$$"]
ODD_WORDS += ["$(ls)", "<(ls)", "-=", "a=b", "a:b", "@", "'a b'", "x://y", "1", "sh", "run", "-x"]
# `coproc` is the entry for the shell's keywords, which make a line invalid.
PROGRAMS = [
    words for words, entry in program_names().items() if find_program(words) and entry != "coproc"
]


@settings(with_fixture, max_examples=scaled(1500))
@given(data=st.data())
def test_any_arguments_to_a_known_program_get_a_verdict_that_a_redirect_can_gate(user, data):
    name = data.draw(st.sampled_from(PROGRAMS))
    options = [option for option in find_program(name)[1].options if option != "*"]
    words = st.sampled_from(ODD_WORDS) | st.sampled_from(options or ODD_WORDS)
    line = " ".join([*name, *data.draw(st.lists(words, max_size=5))])

    assert effect_of(user, f"{line} >> ~/.profile", trusted=True) in ("hold", "deny")
