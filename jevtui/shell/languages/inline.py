"""Code given on the command line. It is never allowed locally; these checks only gate it."""

import posixpath
import re

from jevtui.secrets.names import is_secret_variable
from jevtui.shell.call import Call
from jevtui.shell.operations import Kind
from jevtui.shell.words import DOWNLOADED, is_exact

_STRING = r"""(?:"([^"\n]{1,1000})"|'([^'\n]{1,1000})')"""
_PATH = rf"\(? *(?:(?:[\w.]*expanduser|[\w.]*Path|[\w.]*expand_path)\( *)?{_STRING}"
_DELETES = re.compile(
    rf"\b(?:rmtree|remove|unlink|rmdir|removedirs|rm_rf|rm_r|rm|remove_tree)(?:Sync)?"
    rf" *(?:glob *)?{_PATH}"
)
_DELETES_HOME = re.compile(
    r"\b(?:rmtree|rm_rf|rmSync) *\([^\n;]{0,40}(?:home(?:dir)?\(\)|Dir\.home|HOME)"
)
_WRITES = re.compile(
    rf"""\bopen *{_PATH}\)? *, *["'][wa]|\b(?:(?:write|append)File(?:Sync)?|File\.write) *{_PATH}"""
    rf"|{_STRING}\)(?:\.expanduser\(\))?\.(?:write_|unlink)"
)
_READS = re.compile(rf"\b(?:open|read|readFile(?:Sync)?|Path|file_get_contents) *{_PATH}")
_RUNS = re.compile(rf"\b(?:system|popen|exec|execSync|run|call|check_\w+|Popen) *\(? *{_STRING}")
_RUNS_LIST = re.compile(r"\b(?:run|call|check_\w+|Popen) *\( *\[([^\]\n]{1,1000})\]")
_VARIABLE = re.compile(r"""(?:environ(?:\.get)?|getenv|process\.env|ENV)[\[({.] *["']?(\w+)""")
# The environment as a whole: not indexed, and not handed on to a child process.
_ENVIRONMENT = re.compile(
    r"""(?<!env=)(?<!\.\.\.)(?<!\*\*)(?<!\ in\ )(?:\bos\.environ|\bprocess\.env|(?<![\w$.'"])ENV)\b
    (?!\s*[\[{]|\??\.(?!items|values|to_h|each|inspect)\w) | %ENV\b | \bgetenv\(\)""",
    re.VERBOSE,
)
_RUNS_FETCHED = re.compile(r"\b(?:exec|eval) *\([^\n]{0,120}(?:urlopen|requests\.get|fetch\()")
_DESTROYS_DATA = re.compile(
    r"\balter\s+table\s+[^;]{1,200}?\b(drop)\b"
    r"|\b(drop)\s+(?:table|database|schema|index|view|user|role|keyspace|owned)\b"
    r"|\b(truncate)\s+\w|\b(delete)\s+from\b|\b(update)\s+\S+\s+set\b(?![^;]{0,2000}\bwhere\b)"
    r"|\b(flush_?all|flushdb|dropDatabase|deleteMany)\b|\.(drop)\(|\.((?:drop|destroy|delete)_all)\b"
    r"|\.(remove|delete_many)\( *\{ *\}|\.all\(\)\.(delete)\(",
    re.IGNORECASE,
)


def inspect_code(call: Call, code: str) -> None:
    if DOWNLOADED in code or _RUNS_FETCHED.search(code):
        call.runs_download()
    call.does(Kind.INLINE, "runs inline code")
    for pattern, kind in ((_DELETES, Kind.DELETE), (_WRITES, Kind.EDIT), (_READS, Kind.MENTION)):
        for path in _strings(pattern, code):
            call.touches(kind, "~/" if path == "~" else path, recursive=path[:1] in "/~.")
    if _DELETES_HOME.search(code):
        call.does(Kind.DANGER, "deletes in the home directory")
    for script in _strings(_RUNS, code):
        call.subshell(script)
    for items in _RUNS_LIST.findall(code):
        if argv := _strings(re.compile(_STRING), items):
            call.command(argv)
    if _ENVIRONMENT.search(code):
        call.does(Kind.SECRET, "reads the environment, secret variables too", "environ")
    for name in filter(is_secret_variable, _VARIABLE.findall(code)):
        call.reads_variable(name, beside=False)


def _strings(pattern: re.Pattern[str], code: str) -> list[str]:
    return ["".join(groups) for groups in pattern.findall(code)]


def inspect_sql(call: Call, statements: str) -> None:
    outside_strings = re.sub(r"'[^']*'", "''", statements)
    if match := _DESTROYS_DATA.search(outside_strings):
        call.does(Kind.DANGER, "destroys data in a database", match[match.lastindex or 0])
    for script in re.findall(r"(?m)^[ \t]*(?:\\!|\.shell|\.system) +(.+)", statements):
        call.subshell(script)


def inspect_sql_input(call: Call, stdin: str) -> None:
    """Statements on standard input, and in the files that a database client is given."""
    inspect_sql(call, stdin)
    for path in [
        operation.path for operation in call.part.operations if operation.kind is Kind.READ
    ]:
        if text := is_exact(path) and call.shell.surroundings.disk.read(path):
            call.shell.budget.spend(len(text))
            inspect_sql(call, text)
        else:
            call.suspects(f"db:{posixpath.basename(path)}")


def inspect_jq(call: Call, program: str) -> None:
    # Text in a string is no code, unless the string interpolates.
    code = program if "\\(" in program else re.sub(r'"(?:[^"\\]|\\.)*+"', '""', program)
    if re.search(r"\$ENV\b|(?<![\w.$])(?:strenv|env|envsubst)\b(?! *:)", code):
        call.does(Kind.SECRET, "reads the environment, secret variables too", "env")
    elif not is_exact(program) or re.search(
        r"(?<![\w.$])(?:import|include|eval|system|load\w*) *[\"(]", code
    ):
        call.unknown("has a filter that cannot be followed")
