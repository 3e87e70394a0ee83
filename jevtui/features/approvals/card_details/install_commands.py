"""What an install command asks for."""

import re
from typing import NamedTuple

from jevtui.features.approvals.card_details.manifests import normal_name, requirement
from jevtui.shell.operations import Part


class Ecosystem(NamedTuple):
    manifest: str
    locks: tuple[str, ...]
    # The options whose value is the next word, which is thus no package.
    valued: frozenset[str]


def _options(text: str) -> frozenset[str]:
    return frozenset(text.split())


NODE = Ecosystem(
    "package.json",
    ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    _options(
        """--prefix -C --dir --cwd --workspace -F --filter --registry --tag --omit --include --cache
        --loglevel --save-prefix --before --cpu --os --install-strategy --network-timeout --mode
        --reporter --store-dir --backend --userconfig --otp --only --cache-folder"""
    ),
)
PYTHON = Ecosystem(
    "pyproject.toml",
    ("uv.lock", "poetry.lock", "requirements.txt"),
    _options(
        """-r --requirement --requirements -c --constraint --constraints -i --index-url --index
        --extra-index-url --default-index -f --find-links -t --target --prefix --root --src -p
        --python --python-version --platform --only-binary --no-binary --upgrade-strategy
        --cache-dir --trusted-host --proxy --timeout --retries --cert --log --report
        --progress-bar -C --extra -E --config-settings --extras --group -G --with --without --only
        --only-group --no-group --source --optional --package --directory --project --branch --tag
        --rev --marker -m --script -P --upgrade-package --reinstall-package --root-user-action
        --resolution --link-mode --from"""
    ),
)
RUST = Ecosystem(
    "Cargo.toml",
    ("Cargo.lock",),
    _options(
        """-F --features -p --package --rename --registry --manifest-path --target --path --git -j
        --branch --tag --rev --version --root --bin --profile --jobs --index --color --config"""
    ),
)
GO = Ecosystem("go.mod", ("go.sum",), _options("-C -tags -ldflags -gcflags -modfile -mod -go"))

_NODE_VERBS = "install|i|in|add|a|ci|clean-install"
_COMMANDS = (
    (NODE, rf"(?:npm|pnpm|bun) (?:{_NODE_VERBS})|yarn (?:global |workspace \S+ )?(?:add|install)"),
    (NODE, r"yarn$"),
    (PYTHON, r"(?:pip[\d.]*|pipx|uv pip|uv tool) install|(?:uv|poetry) (?:add|sync|install)"),
    (PYTHON, r"uv pip sync"),
    (RUST, r"cargo (?:add|install|fetch)"),
    (GO, r"go (?:get|install|mod (?:download|tidy))"),
)
_FOR_THE_USER = re.compile(r"pipx|uv tool|yarn global|(?:cargo|go) install")
_ELSEWHERE = re.compile(r"[:/\\]")


class Named(NamedTuple):
    text: str
    # Empty if it comes from an address or a path, where a known name says nothing.
    name: str


class Install(NamedTuple):
    ecosystem: Ecosystem
    named: list[Named]
    # pip's requirement files.
    files: list[str]
    follows_manifest: bool
    # It installs outside the project.
    is_global: bool


def install_of(part: Part) -> Install | None:
    words = [*part.name, *part.arguments]
    for ecosystem, pattern in _COMMANDS:
        operands, options = _sorted_words(words, ecosystem)
        if not (command := re.match(rf"(?:{pattern})(?= |$)", " ".join(operands))):
            continue
        if options.keys() & {"-h", "--help", "--version", "--dry-run"} and ecosystem is not RUST:
            return None
        names = operands[len(command[0].split(" ")) :]
        files = [
            each for o in ("-r", "--requirement", "--requirements") for each in options.get(o, [])
        ]
        if command[0] == "uv pip sync":
            names, files = [], names
        own = [name for name in names if re.fullmatch(r"\.(?:/(?:\.\.\.)?)?(?:\[.*\])?", name)]
        is_sourced = bool(options.keys() & {"--git", "--path"})
        named = [
            Named(name, "" if is_sourced else _name_of(name, ecosystem))
            for name in names or options.get("--git", [])
            if name not in own
        ]
        is_global = bool(options.keys() & {"-g", "--global"} or _FOR_THE_USER.match(command[0]))
        return Install(ecosystem, named, files, bool(own) or not (named or files), is_global)
    return None


def _sorted_words(words: list[str], ecosystem: Ecosystem) -> tuple[list[str], dict[str, list[str]]]:
    # npm's `-w` names a workspace, and pnpm's stands alone.
    valued = ecosystem.valued | ({"-w"} if words[:1] == ["npm"] else set())
    options: dict[str, list[str]] = {}
    operands, rest = [], iter(words)
    for word in rest:
        if ecosystem is PYTHON and (cluster := re.fullmatch(r"-[qUv]*r(.*)", word)):
            word = f"-r={cluster[1]}"
        option, _, value = word.partition("=")
        if word.startswith("-"):
            value = next(rest, "") if option in valued and not value else value
            options.setdefault(option, []).append(value)
        else:
            operands.append(word)
    return operands, options


def _name_of(word: str, ecosystem: Ecosystem) -> str:
    if ecosystem is PYTHON:
        return "" if _ELSEWHERE.search(word) else requirement(word)[0]
    name, _, version = word[1:].partition("@")
    name = word[:1] + name
    if ecosystem is GO:
        return name
    is_plain = re.fullmatch(r"(?:@[\w.-]+/)?\w[\w.-]*", name) and not _ELSEWHERE.search(version)
    return "" if not is_plain else normal_name(name) if ecosystem is RUST else name
