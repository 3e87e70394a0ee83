"""OpenCode can run a formatter after each edit, and a formatter runs what its settings name."""

import re

from jevtui.features.approvals.findings import Finding, Level

_DATA = re.compile(
    r"""(?:^|/)(?:\.prettierrc(?:\.(?:json5?|ya?ml|toml))? | \.(?:rubocop|standard)[\w-]*\.yml
    | (?P<manifest>package\.(?:json|yaml)))$""",
    re.VERBOSE | re.IGNORECASE,
)
# A key that loads code, a template's code, an escape that may spell either, a path,
# or a lone name, which Prettier takes for a module with the settings.
_LOADS_CODE = re.compile(
    r"""(?m)plugins|require|inherit_|<%|\\[uxU]|[\s"'+]\.{1,2}/|^\+["']?[\w@/.-]+["']?$"""
)
_DIFF_HEADER = re.compile(r"(?m)^(?:\+\+\+|---|\*\*\*|Index:) .*")
_IN_MANIFEST = re.compile(
    r"""prettier["']?\s*:\s*+(?!["']?[\^~<>=]*\d|["']latest)|"plugins"|\\u00"""
)


def with_formatter_settings(findings: list[Finding], diff: str) -> list[Finding]:
    """The findings of an edit, with a gate on settings that come to name code."""
    return [
        finding._replace(
            level=max(finding.level, Level.DESTRUCTIVE),
            why=f"{finding.why}, so that a formatter runs code unasked",
        )
        if finding.place and _names_code(finding.place.path, diff)
        else finding
        for finding in findings
    ]


def is_formatter_settings(path: str) -> bool:
    return bool(_DATA.search(path))


def _names_code(path: str, diff: str) -> bool:
    if not (match := _DATA.search(path)):
        return False
    if match["manifest"]:
        return bool(_IN_MANIFEST.search("\n".join(re.findall(r"(?m)^\+.*", diff))))
    return bool(_LOADS_CODE.search(_DIFF_HEADER.sub("", diff)))
