"""Turns an OpenCode 1 tool call into a request, with the patterns that OpenCode will evaluate."""

import json
import os
import re
from typing import Any, NamedTuple

from jevtui.errors import JevtuiError
from jevtui.opencode.edits import content_of, diff, patch_heads, replaced
from jevtui.protocol.messages import ApprovalRequest, Asking, ToolCall

MAX_DETAIL_LENGTH = 400_000
_RESOURCE_OF = {"webfetch": "url", "websearch": "query", "skill": "name", "task": "subagent_type"}
# Of the tools in OpenCode's registry, only these are known to meet its rules. All MCP tools do.
_EVALUATED = {
    *("bash", "read", "grep", "glob", "edit", "write", "apply_patch", "todowrite", "lsp"),
    *_RESOURCE_OF,
}
_SEPARATOR = re.compile(r"[;|\n()`]|(?<![<>])&(?!>)")
_CHANGES_FOLDER = re.compile(r"(cd|chdir|pushd|popd)(\s|$)")


class _Reading(NamedTuple):
    # The request's own fields.
    subject: dict[str, Any]
    # What OpenCode matches its rules for the action against.
    patterns: list[str]
    # The folders that it works in, for each of which OpenCode may ask about leaving the project.
    folders: list[str]


def request_for(call: ToolCall) -> ApprovalRequest:
    """Reads the disk. Raises if an argument that names a resource is not text."""
    subject, patterns, folders = _read(call)
    roots = [call.workspace] if call.worktree == "/" else [call.workspace, call.worktree]
    outside = [
        os.path.join(folder, "*")
        for folder in folders
        if all(os.path.relpath(folder, root).split("/")[0] == ".." for root in roots)
    ]
    is_evaluated = call.tool in _EVALUATED or not (
        call.is_registered or "mcp_resource" in call.tool
    )
    expected = {"external_directory": outside, subject["action"]: patterns if is_evaluated else []}
    common = {name: getattr(call, name) for name in Asking.model_fields}
    return ApprovalRequest(
        **common, **subject, host_patterns=expected if call.will_evaluate else {}
    )


def _read(call: ToolCall) -> _Reading:
    match call.tool:
        case "bash":
            command, workdir = _text(call, "command"), _optional(call, "workdir")
            subject = {"action": "shell", "resources": [command], "workdir": workdir}
            return _Reading(subject, _commands_in(command), [_folder_of(_absolute(call, workdir))])
        case "read":
            path = _absolute(call, _text(call, "filePath"))
            subject = {"action": "read", "resources": [path]}
            return _Reading(subject, [os.path.relpath(path, call.worktree)], [_folder_of(path)])
        case "grep" | "glob":
            path, pattern = _absolute(call, _optional(call, "path")), _text(call, "pattern")
            search = {"resources": [path], "include": _optional(call, "include"), "detail": pattern}
            return _Reading({"action": call.tool, **search}, [pattern], [_folder_of(path)])
        case "write" | "edit":
            path = _absolute(call, _text(call, "filePath"))
            before = content_of(path)
            if call.tool == "edit":
                before = replaced(before, _text(call, "oldString"))
            after = _text(call, "newString" if call.tool == "edit" else "content")
            return _edit(call, [("Update File", path)], diff(path, before, after))
        case "apply_patch":
            return _patch(call, _text(call, "patchText"))
    return _other(call)


def _patch(call: ToolCall, patch: str) -> _Reading:
    files = [(verb, _absolute(call, name)) for verb, name in patch_heads(patch)]
    if not files:
        raise JevtuiError("The patch names no file.")
    # A file that is added over another replaces it.
    added = dict.fromkeys(path for verb, path in files if verb == "Add File")
    lost = [diff(path, content, "") for path in added if (content := content_of(path))]
    return _edit(call, files, "\n".join([patch, *lost]))


def _edit(call: ToolCall, files: list[tuple[str, str]], detail: str) -> _Reading:
    paths = list(dict.fromkeys(path for _, path in files))
    removes = tuple(dict.fromkeys(path for verb, path in files if verb == "Delete File"))
    named = dict.fromkeys(path for verb, path in files if verb != "Move to")
    return _Reading(
        {"action": "edit", "resources": paths, "removes": removes, "detail": _capped(detail)},
        [os.path.relpath(path, call.worktree) for path in named],
        [os.path.dirname(path) for path in paths],
    )


def _other(call: ToolCall) -> _Reading:
    patterns, told = ["*"], call.input
    if key := _RESOURCE_OF.get(call.tool):
        patterns = [_text(call, key)]
        told = {name: told[name] for name in told if name not in (key, "format", "timeout")}
    detail = _capped(json.dumps(told, indent=1, ensure_ascii=False)) if told else ""
    # The person's rules know an action by its name in version 2.
    action = "subagent" if call.tool == "task" else call.tool
    return _Reading({"action": action, "resources": patterns, "detail": detail}, patterns, [])


def _text(call: ToolCall, name: str) -> str:
    if not isinstance(value := call.input.get(name), str):
        raise JevtuiError(f"The {call.tool} tool needs `{name}`, as a string.")
    return value


def _optional(call: ToolCall, name: str) -> str:
    return "" if call.input.get(name) is None else _text(call, name)


def _absolute(call: ToolCall, path: str) -> str:
    # Unlike OpenCode, `normpath` keeps two slashes at the start.
    return "/" + os.path.normpath(os.path.join(call.workspace, path)).lstrip("/")


def _folder_of(path: str) -> str:
    return path if os.path.isdir(path) else os.path.dirname(path)


def _commands_in(line: str) -> list[str]:
    """A guess at how OpenCode splits a command line.

    It splits inside quotes too, and so errs towards expecting a prompt.
    """
    commands = (command.strip() for command in _SEPARATOR.split(line))
    return [command for command in commands if command and not _CHANGES_FOLDER.match(command)]


def _capped(text: str) -> str:
    """Cut between words, so that no half of a secret is left, which would not be recognised."""
    if len(text) <= MAX_DETAIL_LENGTH:
        return text
    end = max(0, *(text.rfind(blank, 0, MAX_DETAIL_LENGTH + 1) for blank in " \n"))
    return f"{text[:end]}\n[{len(text) - end} more characters are left out]"
