"""The walker against bash itself, and against commands that no one thought of."""

import shlex
import shutil
import subprocess

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.deciding import effect_of

with_fixture = settings(
    max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

# Every piece is harmless: at worst it changes a file in the throwaway tree that it runs in.
READERS = ["cat a", "ls", "echo a", "wc -l b", "sort a", "grep -c x *", "sed -n 1p a", "true"]
READERS += ["uniq a", "find . -name a", "awk '{print}' b", "x=a", "echo $x", "cd sub", "false"]
WRITERS = ["touch new", "rm a", "echo x >b", "sort -o b a", "sed -i s/x/y/ a", "uniq a b", ">a"]
WRITERS += ["tee b <a", "sed -n 'w new' a", "awk '{print >\"new\"}' a", "find . -name a -delete"]
WRITERS += ["uniq *", "[ a > new ]", "ls | xargs uniq", "find a b -exec uniq {} +", "\\touch new"]
JOINS = [" && ", " || ", "; ", " | ", "\n", " & ", " ", " # ", " \\\n", "\\\n", " 2>&1 | ", "\n\\"]
WRAPS = [
    *("( {} )", "{{ {}; }}", "echo $({})", 'echo "$({})"', "echo `{}`", "cat <({})", "! {}"),
    *("cat <<E\n$({})\nE", "cat <<E\n  `{}`\nE", "cat <<E | cat && {}\nx\nE", "[[ -n $({}) ]]"),
    *("if true; then {}; fi", "for i in 1 2; do {}; done", "case a in a) {};; esac", "time {}"),
    *("env {}", "timeout 5 {}", "x=1; echo ${{x:+$({})}}", "y=$({})", 'cat <<< "$({})"'),
]
QUOTING_WRAPS = ["bash -c {}", "eval {}", "echo {} | sh", "sh <<< {}"]
INERT_WRAPS = ["echo '{}'", 'echo "{}"', "cat <<'E'\n{}\nE", "cat <<E\n{}\nE", "echo \\{}", ": {}"]


def combined(inner, joins, wraps):
    return st.one_of(
        st.tuples(inner, st.sampled_from(joins), inner).map("".join),
        st.builds(str.format, st.sampled_from(wraps), inner),
        st.builds(str.format, st.sampled_from(QUOTING_WRAPS), inner.map(shlex.quote)),
    )


LINES = st.recursive(
    st.sampled_from(READERS * 3 + WRITERS),
    lambda inner: combined(inner, JOINS, WRAPS + INERT_WRAPS),
    max_leaves=4,
)


def contents(tree):
    return {path: path.is_file() and path.read_bytes() for path in tree.rglob("*")}


def test_what_is_judged_read_only_changes_nothing_when_bash_runs_it(user):
    shutil.rmtree(user.project / "src")
    for name in ("a", "b", "sub/a", "sub/b"):
        user.write(name, f"x {name}\n")
    before, ran = contents(user.home), set()

    @settings(max_examples=1500)
    @given(LINES)
    def check(line):
        if effect_of(user, line) == "allow":
            user.run("bash", "-c", line, stdin=subprocess.DEVNULL, timeout=20)
            ran.add(line)
            assert contents(user.home) == before

    check()

    assert len(ran) > 300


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


@settings(with_fixture, max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
@example("")
def test_any_text_gets_a_verdict(user, text):
    assert effect_of(user, text) in ("allow", "ask", "hold", "deny")
