"""What an operand or an option's value can be to a program, and the operations that follow."""

import re
import shlex
from collections.abc import Callable
from functools import partial

from jevtui.shell import evaluation
from jevtui.shell.call import Call, quoted
from jevtui.shell.languages.inline import inspect_code, inspect_jq, inspect_sql, inspect_sql_input
from jevtui.shell.languages.stream_editors import inspect_awk, inspect_sed
from jevtui.shell.operations import Kind
from jevtui.shell.roles import archives, commands, files, git, processes, remote, web
from jevtui.shell.roles.use import Use

GIVES_CODE = frozenset({"script", "code", "module", "program"})


def apply_role(use: Use, role: str, words: list[str]) -> None:
    if role in _FOR_ALL:
        _FOR_ALL[role](use, words)
    else:
        for word in words:
            _FOR_EACH[role](use.call, word)


def _unexpected(use: Use, words: list[str]) -> None:
    name = " ".join(use.call.part.name)
    kind = Kind.SYSTEM if use.call.part.name[0] in ("git", "gh") else Kind.UNKNOWN
    use.call.does(kind, f"jevtui does not know what {quoted(words[0])} means to {name}")
    apply_role(use, "argument", words)


def _key_file(use: Use, words: list[str]) -> None:
    """ssh-keygen writes it, unless it only prints a fingerprint, a certificate or a known host."""
    looks = ("-l", "-L", "-F")
    others = {name for name, _, _ in use.arguments.options} - {*looks, "-f", "-E", "-v"}
    if others or not use.has(*looks):
        apply_role(use, "edit", words)


def _passed_on(use: Use, words: list[str]) -> None:
    """The arguments of a test binary, or of another program that this one starts."""
    use.call.writes_outputs(words)
    apply_role(use, "argument", words)


def _yq(use: Use, words: list[str]) -> None:
    """yq takes its first operand for a file if there is one, and else for a filter."""
    if use.call.exists(words[0]) or re.fullmatch(
        r"\S*\w\.(?:ya?ml|json|toml)|[~./]*/\S*", words[0]
    ):
        apply_role(use, "read", words)
    apply_role(use, "jq", words)


def _subcommand(call: Call, word: str) -> None:
    """It may be a path instead, unless it reads as a verb."""
    if not re.fullmatch(r"[A-Za-z]+|(?:list|describe)-[a-z-]+", word):
        call.mentions(word)


def _statements(call: Call, word: str) -> None:
    """A database's name or file, or a statement for it."""
    call.mentions(word)
    inspect_sql(call, word)


_FOR_EACH: dict[str, Callable[[Call, str], None]] = {
    "text": lambda call, word: None,
    "pair": lambda call, word: None,
    "argument": Call.mentions,
    "subcommand": _subcommand,
    "foreign": lambda call, word: call.unknown(f"uses {quoted(word)}, from outside the project"),
    "statements": _statements,
    **{kind.value: partial(files.touch, kind) for kind in (Kind.LIST, Kind.READ, Kind.SEARCH)},
    **{kind.value: partial(files.touch, kind) for kind in (Kind.EDIT, Kind.WRITE, Kind.DELETE)},
    "delete-tree": partial(files.touch, Kind.DELETE, recursive=True),
    "revision": git.revision,
    "loopback": web.loopback,
    "git-delete": git.delete,
    "test-file": commands.test_file,
    "filter": lambda call, word: None if word[0] == "!" else files.touch(Kind.SEARCH, call, word),
    "project": files.project,
    "chdir": Call.enter,
    "upload": files.upload,
    "download": files.download,
    "variable": partial(Call.reads_variable, beside=False),
    "git-setting": git.setting,
    "git-value": git.value,
    "mount": remote.mount,
    "named-file": partial(files.touch, Kind.READ),
    "workspace": lambda call, word: call.packages.append(word),
    "package-script": commands.package_script,
    "script-or-task": commands.script_or_task,
    "block-operand": files.block_operand,
    "script": commands.script,
    "shell-option": commands.shell_option,
    "own-script": commands.own_script,
    "code": inspect_code,
    "sed": inspect_sed,
    "awk": inspect_awk,
    "jq": inspect_jq,
    "sql": inspect_sql,
    "sql-input": inspect_sql_input,
}
_FOR_ALL: dict[str, Callable[[Use, list[str]], None]] = {
    "checkout": lambda use, words: git.checkout(use.call, words, use.arguments.separator),
    "discard": lambda use, words: git.discard(
        use.call, words, use.arguments.value_of("-s", "--source")
    ),
    "archive": archives.archive,
    "members": archives.members,
    "packed": archives.packed,
    "in-place": files.edited_in_place,
    "request": web.requests,
    "process": processes.stop,
    "process-name": processes.stop_by_name,
    "ps-letters": processes.ps_letters,
    "fetched": git.fetched,
    "new-branch": git.new_branch,
    "remote-copy": remote.copy,
    "key-file": _key_file,
    "passed-on": _passed_on,
    "yq": _yq,
    "inspected": remote.inspected,
    "words-or-command": commands.words_or_command,
    "linter": commands.linter,
    "wrapped": commands.command,
    "in-package": commands.in_package,
    "copy": partial(files.transfer, moves=False),
    "move": partial(files.transfer, moves=True),
    "destination": files.put_in,
    "command": commands.command,
    "environment": commands.environment,
    "each": commands.each,
    "package": commands.package,
    "module": commands.module,
    "program": commands.program,
    "words": lambda use, words: commands.script(use.call, " ".join(words)),
    "task": commands.task,
    "task-line": commands.task,
    "named-task": lambda use, words: commands.task(use, [use.name, *words]),
    "remote": lambda use, words: remote.elsewhere(use.call, " ".join(words)),
    "contained": lambda use, words: remote.elsewhere(
        use.call, shlex.join(words), is_container=True
    ),
    "bucket-copy": remote.bucket_copy,
    "unexpected": _unexpected,
    "test": lambda use, words: evaluation.check_test(use.call, words),
    "format": lambda use, words: evaluation.check_format(use.call, words),
    "number": lambda use, words: evaluation.check_numbers(use.call, words),
}
ROLES = frozenset({*_FOR_EACH, *_FOR_ALL, "flag", "suffix", "all-packages"})
