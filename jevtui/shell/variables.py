"""Which environment variables matter to what a command does."""

import re

from jevtui.secrets.names import is_secret_variable

# Setting one of these changes how output looks, never what runs or where it writes.
_HARMLESS = re.compile(
    r"""LANG(?:UAGE)? | LC_\w+ | TZ | TERM | COLUMNS | LINES | CI | DEBUG | VERBOSE | V
    | NO_COLOR | FORCE_COLOR | CLICOLOR(?:_FORCE)? | CARGO_TERM_COLOR | NODE_NO_WARNINGS
    | PYTHON(?:DONTWRITEBYTECODE|UNBUFFERED|HASHSEED|UTF8|IOENCODING|FAULTHANDLER|DEVMODE)
    | RUST_(?:BACKTRACE|LOG|TEST_THREADS) | CGO_ENABLED | GO(?:OS|ARCH|MAXPROCS|111MODULE)
    | GIT_(?:TERMINAL_PROMPT|OPTIONAL_LOCKS|(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL|DATE))
    | LOG_LEVEL | (?:OMP|MKL|OPENBLAS)_NUM_THREADS | CUDA_VISIBLE_DEVICES | CARGO_INCREMENTAL
    | PY_COLORS | PYTEST_DISABLE_PLUGIN_AUTOLOAD | CTEST_OUTPUT_ON_FAILURE | GOTRACEBACK
    | (?:NEXT|TURBO)_TELEMETRY_DISABLED""",
    re.VERBOSE,
)
# These can load code, but not with such values.
_HARMLESS_VALUES = {
    **dict.fromkeys(("NODE_ENV", "RAILS_ENV", "APP_ENV", "MIX_ENV"), "test|development"),
    **dict.fromkeys(("RUSTFLAGS", "RUSTDOCFLAGS"), r"(?:-[ADW] ?[\w:-]++ ?)*+"),
    "NODE_OPTIONS": r"(?:--(?:max-old-space-size=\d+|experimental-vm-modules|no-warnings) ?)*+",
    "GOFLAGS": r"(?:-(?:mod|count|tags|buildvcs)=[\w,]++ ?)*+",
    "PYTHONWARNINGS": "ignore|error|default|always",
    "PORT": r"\d+",
    "MPLBACKEND": "[Aa]gg",
    "QT_QPA_PLATFORM": "offscreen",
    "DJANGO_SETTINGS_MODULE": r"[\w.]*test[\w.]*",
}
_NAMES_A_COMMAND = re.compile(
    r"(?:GIT_|GH_|MAN)?PAGER|(?:GIT_(?:SEQUENCE_)?)?EDITOR|VISUAL|BROWSER|PROMPT_COMMAND|LESSOPEN"
    r"|GIT_(?:EXTERNAL_DIFF|SSH|SSH_COMMAND|ASKPASS|PROXY_COMMAND)|SSH_ASKPASS"
)
# The shell reads these itself, or they are likely exported already: a plain assignment counts.
_STEERS_THE_SHELL = re.compile(
    r"""(?:CD|F|MAN|CLASS|GO|NODE_|PYTHON|LIBRARY_)?PATH | (?:cd|f)?path | HOME | IFS | ENV | PS\d
    | (?:OLD)?PWD | SHELL(?:OPTS)? | TMPDIR | GLOBIGNORE | POSIXLY_CORRECT | VIRTUAL_ENV | LESS
    | (?:BASH|LD_|DYLD_|GIT_|GH_|XDG_|SSH_|NODE_|NPM_|npm_|PYTHON|PERL|RUBY|CARGO_|RUST|JAVA)\w*
    | (?:JEV|OPENCODE|RIPGREP_|GREP_|MAKE|OPTIND|RANDOM|SRANDOM|SECONDS|HISTCMD)\w*
    | _ | E?UID | PPID | LINENO | GROUPS | PIPESTATUS | FUNCNAME | DIRSTACK | EPOCH\w+
    | GO[A-Z]+ | CC | CXX | \w*FLAGS | (?i:\w+_proxy)""",
    re.VERBOSE,
)
# zsh gives these a meaning, and evaluates what is assigned to those that hold a number.
_STEERS_ZSH = re.compile(
    r"""(?:READ)?NULLCMD | STTY | ARGV0 | TMP(?:PRE|SUF)FIX | Z(?:DOTDIR|SH_\w+|LE_\w+) | USERNAME
    | E?GID | ARGC | SHLVL | HIST\w+ | SAVEHIST | KEY(?:TIMEOUT|BOARD_HACK) | LISTMAX | FUNCNEST
    | (?:MAIL|LOG)CHECK | ERRNO | TTYIDLE | TRY_BLOCK_\w+ | OPTARG | [RS]?PROMPT\w* | RPS\d | BAUD
    | (?:MODULE_|MAIL)PATH | FIGNORE | PSVAR | WATCH | PERIOD | REPORT\w+ | DIRSTACKSIZE | TMOUT
    | (?:module_|mail|man)path | argv | (?:pipe)?status | prompt | psvar | fignore | watch | signals
    | hist(?:chars|ory|orywords) | zsh_\w+ | dirstack | (?:named|user)dirs | usergroups | widgets
    | (?:dis_)?(?:[gs]?aliases|builtins|functions(?:_source)?|patchars|reswords) | commands
    | options | parameters | modules | keymaps | job(?:dirs|states|texts) | term(?:cap|info)
    | func(?:stack|trace|filetrace|sourcetrace) | \w+_functions""",
    re.VERBOSE,
)
_PRINTABLE = re.compile(
    r"(?:GO|NODE_|PYTHON|MAN|LD_LIBRARY_)?PATH|SHELL|OLDPWD|HOSTNAME|OSTYPE|VIRTUAL_ENV|EDITOR"
    r"|GOROOT|GOMODCACHE|GOCACHE|GOVERSION|GOMOD|GOBIN|JAVA_HOME|NODE_ENV|BASH_VERSION|ZSH_VERSION|PIPESTATUS|XDG_\w+_(?:HOME|DIR)"
)
HOLDS_A_TOKEN = frozenset({"?", "$", "#", "RANDOM", "UID", "USER", "SECONDS", "LINENO"})
NOT_IN_DASH = frozenset({"RANDOM", "UID", "SECONDS", "LINENO"})


def is_harmless(name: str, value: str) -> bool:
    if name in _HARMLESS_VALUES:
        return bool(re.fullmatch(_HARMLESS_VALUES[name], value))
    if names_a_command(name):
        return value in ("", "cat", "true", ":")
    return bool(_HARMLESS.fullmatch(name))


def is_build_mode(name: str, command: str) -> bool:
    """To a build, `production` picks optimisations. To anything else it may pick a database."""
    return name == "NODE_ENV" and bool(re.search(r"(?:^| )(?:build|webpack|rollup)\b", command))


def names_a_command(name: str) -> bool:
    return bool(_NAMES_A_COMMAND.fullmatch(name))


def steers_the_shell(name: str) -> bool:
    return bool(_STEERS_THE_SHELL.fullmatch(name)) or names_a_command(name)


def steers_zsh(name: str, value: str) -> bool:
    if name in ("COLUMNS", "LINES"):
        return not value.isdigit()
    return bool(_STEERS_ZSH.fullmatch(name))


def is_printable(name: str) -> bool:
    known = _PRINTABLE.fullmatch(name) or _HARMLESS.fullmatch(name) or name in ("HOME", "PWD")
    return bool(known) and not is_secret_variable(name)
