"""The manual names what there is, and its links lead somewhere."""

import re

import pytest

from jevtui.cli import main
from tests.support.user import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_command_is_listed():
    page = (DOCS / "commands.md").read_text()
    assert [name for name in main.commands if f"jevtui {name}" not in page] == []


def test_every_method_is_listed():
    source = "".join(path.read_text() for path in REPOSITORY.glob("jevtui/**/*.py"))
    methods = re.findall(r'"([\w.]+)": Method\(', source)
    page = (DOCS / "protocol.md").read_text()
    assert "approval.request" in methods
    assert [name for name in methods if f"`{name}`" not in page] == []
