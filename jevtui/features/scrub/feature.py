"""Hides secrets in prompts and tool results, and puts them back in edits of their own files."""

import asyncio
import json
from collections import Counter
from collections.abc import Mapping

from jevtui.errors import JevtuiError
from jevtui.features.feature import Feature, Services
from jevtui.features.scrub.allowance import in_thread_unless_light, spend
from jevtui.features.scrub.marker_key import marker_key
from jevtui.features.scrub.restoring import Restorer, misplaced
from jevtui.features.scrub.scanned_files import scanned_files
from jevtui.features.scrub.secret_files import redact_diffs, redact_exposed, redact_found_settings
from jevtui.features.scrub.shown_files import COLOUR, old_versions, shown_files
from jevtui.protocol.guards import RestoredInput, Texts, ToolInput, ToolResult
from jevtui.protocol.messages import Exposure
from jevtui.protocol.methods import Caller, Method
from jevtui.secrets.file_values import hidden_in, values_of
from jevtui.secrets.markers import MARKER, Tagger, replace, tagged_markers
from jevtui.secrets.names import is_example
from jevtui.text import counted

NOTE = (
    "[jevtui] Each [REDACTED:…] marker above hides a secret; the real value is intact. When you "
    "edit or rewrite its file with an editing tool, copy the marker exactly, and the value is kept."
)
_HEADING_CHARACTERS = 500
_EDITING_TOOLS = ("edit", "write", "patch", "apply_patch")
# These only look or talk, so a marker in their input does no harm. The ladder sees to commands.
_MAY_NAME_MARKERS = (
    *("shell", "read", "grep", "glob", "question", "skill", "subagent", "todowrite", "invalid"),
)


class Scrub(Feature):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._tagger = Tagger(marker_key(services.locations.state))

    @property
    def methods(self) -> Mapping[str, Method]:
        return {
            "text.scrub": Method(Texts, self._scrub_texts),
            "input.restore": Method(ToolInput, self._restore),
        }

    async def _scrub_texts(self, caller: Caller, given: Texts) -> list[str] | None:
        texts = await self.clean(given, "prompt", None)
        return None if texts == given.texts else texts

    async def clean(self, given: Texts, action: str, exposure: Exposure | None) -> list[str]:
        activity = self.services.begin("scrub", given, action, given.source)
        is_on = self.services.project(given.workspace).scrub.enabled

        def cleaned(text: str) -> str:
            spend(len(text) + len(given.source))
            # "Run redacted" is a promise of the secret gate, so it holds with scrub off too.
            safe = redact_exposed(text, exposure, self._tagger.mark) if exposure else text
            return self._scrubbed(safe, given, exposure or Exposure()) if is_on else safe

        texts = await in_thread_unless_light(lambda: list(map(cleaned, given.texts)))
        if texts != given.texts:
            labels = _labels(texts) - _labels(given.texts)
            reason = f"{counted(labels.total(), 'value')} redacted: {', '.join(labels)}."
            activity.record("redacted", reason, "local", dict(labels))
        return texts

    def _scrubbed(self, text: str, given: Texts, exposure: Exposure) -> str:
        mark, workspace = self._tagger.mark, given.workspace
        tool = given.tool if isinstance(given, ToolResult) else ""
        # An attachment, or a command that the person ran, says in its first lines what it shows.
        source = given.source if tool else f"{given.source}\n{text[:_HEADING_CHARACTERS]}"
        paths = shown_files(text, source, workspace, exposure)
        # A failed edit quotes its file, which no card has offered to reveal.
        files = scanned_files.values_in(paths, workspace, every_value=tool in _EDITING_TOOLS)
        files += (
            values_of(content, is_example=is_example(name))
            for name, content in old_versions(text, source, workspace)
        )
        # A search that the person ran or pasted comes with no exposure.
        text = redact_diffs(text if tool else redact_found_settings(text, mark), mark)
        # Colour codes can cut a value into pieces. The read tool alone must keep them, for a write.
        if tool != "read" and "\x1b" in text:
            plain = COLOUR.sub("", text)
            if found := hidden_in(plain, files):
                return replace(plain, found, mark)
        return replace(text, hidden_in(text, files), mark)

    async def _restore(self, caller: Caller, call: ToolInput) -> RestoredInput:
        path = str(call.input.get("path") or call.input.get("filePath") or "")
        activity = self.services.begin("scrub", call, call.tool, path or call.tool)
        try:
            texts = await asyncio.to_thread(self._restored, call, path)
        except JevtuiError as refusal:
            activity.record("refused", str(refusal), "gate", stopped=True)
            return RestoredInput(refusal=f"jevtui refused this: {refusal}")
        if texts:
            activity.record("restored", "The file's hidden values were kept as they are.", "local")
        return RestoredInput(texts=texts)

    def _restored(self, call: ToolInput, path: str) -> dict[str, str]:
        """The members of the input that change."""
        if call.tool in _MAY_NAME_MARKERS or call.tool.startswith("jev_"):
            return {}
        if call.tool not in _EDITING_TOOLS:
            if markers := tagged_markers(json.dumps(call.input)):
                raise JevtuiError(misplaced(markers[0]))
            return {}
        restorer = Restorer(self._tagger, call.workspace)
        texts = {
            name: restorer.in_patch(text) if name == "patchText" else restorer.in_file(path, text)
            for name in ("content", "oldString", "newString", "patchText")
            if isinstance(text := call.input.get(name), str)
        }
        if isinstance(old := call.input.get("oldString"), str):
            restorer.keep_removed(path, old, str(call.input.get("newString")))
        return {name: text for name, text in texts.items() if text != call.input[name]}


def _labels(texts: list[str]) -> Counter[str]:
    return Counter(marker[1] for text in texts for marker in MARKER.finditer(text))
