"""What zsh and dash read otherwise than bash is not allowed under them."""

import json

import pytest

from jevtui.shell.variables import steers_the_shell, steers_zsh
from tests.support.deciding import effect_of


@pytest.mark.parametrize(
    ("command", "under_zsh"),
    [
        ("echo x >! ../f", "hold"),
        ("echo x >>!../f", "hold"),
        ("echo x &>! ../f", "hold"),
        ("test -t 'path[$(frob)]'", "ask"),
        ("x='path[$(frob)]'; [[ -t $x ]]", "ask"),
        ("printf '%s %d' a 'path[$(frob)]'", "ask"),
        ("exit 'path[$(frob)]'", "ask"),
        ("HISTSIZE='path[$(frob)]'", "ask"),
        ("COLUMNS='path[$(frob)]' ls", "ask"),
        ("READNULLCMD=sh; < f", "ask"),
        ("f=dist/a.js; rm -rf $f:h", "hold"),
        ('f=dist/a.js; rm -rf "$f:h:h"', "hold"),
        ("cp a =tool", "hold"),
        ("x==tool; cp a $x", "hold"),
        ("grep -h k **/*.json", "hold"),
        ("echo 'rm -rf ~' | sh <<< ls", "deny"),
        ("{ echo a } always { frob; }", "ask"),
        ("x='a b'; cat $x", "ask"),
        ("uniq a 10>/dev/null", "ask"),
        ("cat <1-9> /dev/null", "ask"),
        ("echo {.../}", "ask"),
    ],
)
def test_what_bash_may_run_zsh_may_not(user, command, under_zsh):
    user.write("config/cloud/gcp/credentials.json")

    assert effect_of(user, command, trusted=True, shell="/bin/bash") == "allow"
    assert effect_of(user, command, trusted=True, shell="/bin/zsh") == under_zsh


@pytest.mark.parametrize(
    "command",
    [
        "[[ a > b ]]",
        "(( 1 > 2 ))",
        "echo &>/dev/null frob",
        "echo $'\\''",
        "x=../f; x+=/../project/a; cat $x",
        "pushd src && cat ../a",
        "cat src/[^e]nv",
        "ls .*",
        "cat src/{a,b}",
    ],
)
def test_what_bash_may_run_dash_may_not(user, command):
    assert effect_of(user, command, shell="bash") == "allow"
    assert effect_of(user, command, shell="/bin/sh") == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "echo === && ls src/**/*.py",
        'for f in src/*.py; do echo "$f: $(wc -l < $f)"; done',
        "git show HEAD:src/app.py | grep -c x 2>/dev/null",
        "printf '%-10s %d\\n' name 3",
        "cat src/{app,other}.py",
        "find src -name '*.py' -exec wc -l {} +",
        "[ -t 1 ] || echo piped",
    ],
)
def test_what_means_the_same_is_allowed_under_zsh(user, command):
    assert effect_of(user, command, shell="zsh") == "allow"


def test_a_nested_script_is_read_as_its_own_shell_would(user):
    assert effect_of(user, "zsh -c 'cp a =tool'", trusted=True, shell="bash") == "hold"
    assert effect_of(user, "bash -c 'cp a =tool'", trusted=True, shell="zsh") == "allow"
    assert effect_of(user, "eval 'cp a =tool'", trusted=True, shell="zsh") == "hold"


def test_under_a_shell_that_is_not_read_only_plain_words_are_allowed(user):
    assert effect_of(user, "git log --oneline | head -5", shell="/usr/bin/pwsh") == "allow"
    assert effect_of(user, "echo 'a' \"b\"", shell="/usr/bin/pwsh") == "ask"
    assert effect_of(user, "cat ~/.netrc", shell="/usr/bin/pwsh") == "hold"


def test_every_special_variable_of_the_real_zsh_is_known(user):
    script = "for k v in ${(kv)parameters}; [[ $v = *(special|integer|array|assoc)* ]] && echo $k"
    names = [name for name in user.run("zsh", "-fc", script).stdout.split() if name[0].isalpha()]
    # These only change how text is shown or edited.
    harmless = {"TERM", "TERMINFO", "TERMINFO_DIRS", "WORDCHARS", "LANG"}

    unknown = {name for name in names if not steers_zsh(name, "x") and not steers_the_shell(name)}

    assert len(names) > 50
    assert {name for name in unknown - harmless if not name.startswith("LC_")} == set()


def test_check_goes_by_opencodes_setting_and_then_by_the_users_shell(user):
    def checked():
        line = json.dumps({"resource": "cp a =tool"})
        return json.loads(user.jevtui("check", "--batch", "--trusted", input=line).stdout)["effect"]

    user.environment["SHELL"] = "/bin/zsh"
    assert checked() == "hold"
    user.write("opencode.jsonc", '{"shell": "/bin/bash", /* for the scripts */}')
    assert checked() == "allow"
