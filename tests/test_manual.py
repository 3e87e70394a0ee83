"""The manual names what there is, its examples work, and its links lead somewhere."""

import re
import shlex

import click
import pytest

from docs import generate
from jevtui.cli import main
from jevtui.settings.loading import load_settings
from tests.support.user import REPOSITORY

DOCS = REPOSITORY / "docs"
README = REPOSITORY / "README.md"
PAGES = [README, REPOSITORY / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parse(command, words):
    """Takes the words as far as click does before it looks at their values."""
    context = click.Context(command, info_name=command.name, **main.context_settings)
    _, rest, _ = command.make_parser(context).parse_args(words)
    if rest:
        parse(command.commands[rest[0]], rest[1:])


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = README.read_text()
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []


def test_every_page_that_the_code_names_exists():
    source = "".join(path.read_text() for path in REPOSITORY.glob("jevtui/**/*.py"))
    names = set(re.findall(r"(?<!jev-screen )\bdocs/[\w/-]+\.md", source))
    assert names
    assert [name for name in names if not (REPOSITORY / name).exists()] == []


@pytest.mark.parametrize("page", generate.GENERATORS, ids=name_of)
def test_a_generated_page_is_up_to_date(page):
    assert page.read_text() == generate.current_text(page), "Run `python -m docs.generate`."


def test_every_command_in_an_example_parses():
    examples = "".join(block for page in PAGES for block in blocks(page, "sh"))
    lines = re.findall(r"(?:^|\| )jevtui ([^>\n]*)", examples, re.MULTILINE)
    assert lines
    for line in lines:
        parse(main, shlex.split(line, comments=True))


def test_every_config_in_an_example_loads(tmp_path):
    pages = [page for page in PAGES if page.parent.name != "development"]
    examples = [block for page in pages for block in blocks(page, "toml")]
    assert examples
    for number, example in enumerate(examples):
        (config := tmp_path / f"{number}.toml").write_text(example)
        load_settings(config)


def test_every_method_is_listed():
    source = "".join(path.read_text() for path in REPOSITORY.glob("jevtui/**/*.py"))
    methods = re.findall(r'"([\w.]+)": Method\(', source)
    page = (DOCS / "reference/protocol.md").read_text()
    assert "approval.request" in methods
    assert [name for name in methods if f"`{name}`" not in page] == []
