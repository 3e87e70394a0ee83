"""The entry that leads OpenCode 1 to the plugin's terminal half."""

import json5
import pytest

from jevtui.errors import JevtuiError
from jevtui.opencode.install import plan_install, uninstall


@pytest.mark.parametrize(
    "text",
    [None, '// Mine\n{\n  "theme": "dark"\n}\n', '{\n  "plugin": [\n    "other",\n  ],\n}\n'],
)
def test_install_adds_it_once_and_uninstall_leaves_the_file_as_it_was(user, text):
    path = user.locations.opencode_config / "tui.jsonc"
    if text:
        user.write(path, text)

    for _ in range(2):
        plan_install(user.locations, review=True).apply()

    ours, *others = json5.loads(path.read_text())["plugin"]
    assert (path.parent / ours).is_file()
    assert ours not in others
    uninstall(user.locations)
    assert (path.read_text() if path.exists() else None) == text


def test_a_damaged_file_is_named_and_left_alone_and_the_guard_is_installed(user):
    path = user.write(user.locations.opencode_config / "tui.jsonc", "{ oops")

    with pytest.raises(JevtuiError, match=r"(?s)tui\.jsonc.*The plugin is installed"):
        plan_install(user.locations, review=True).apply()

    assert user.locations.has_plugin
    uninstall(user.locations)
    assert path.read_text() == "{ oops"
