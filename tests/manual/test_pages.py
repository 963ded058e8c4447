"""What the manual points to exists, and so does what points to the manual."""

import ast
import re

import pytest

from benchmarks import tables
from tests.support.assets import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = ["app", "benchmarks", "docker", "migrations", "tests", ".ci"]
SOURCE_SUFFIXES = {"", ".py", ".js", ".html", ".yaml", ".toml", ".conf", ".service"}


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def leads_somewhere(file, anchor):
    return file.exists() and (not anchor or anchor in anchors_of(file))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_dead(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    dead = [
        (target, anchor)
        for target, anchor in links
        if not leads_somewhere(page.parent / target if target else page, anchor)
    ]
    assert not dead


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"](docs/{page.name}) |" not in readme] == []


def test_the_source_names_only_pages_that_exist():
    files = [*ROOT.iterdir(), *(file for name in SOURCES for file in (ROOT / name).rglob("*"))]
    named = [
        (str(file.relative_to(ROOT)), page, anchor)
        for file in files
        if file.is_file() and file.suffix in SOURCE_SUFFIXES
        for page, anchor in re.findall(
            r"\b(docs/[\w-]+\.md)(?:#([\w-]+))?", file.read_text("utf-8", "ignore")
        )
    ]
    assert named
    assert [each for each in named if not leads_somewhere(ROOT / each[1], each[2])] == []


def test_every_table_of_measurements_has_its_function():
    """The modules are parsed, since importing some of them needs the peers."""
    names = tables.groups_of_tables(tables.PAGE.read_text("utf-8"))
    for module, function in (name.split(".") for name in names):
        source = ast.parse((ROOT / "benchmarks" / f"{module}.py").read_text("utf-8"))
        assert function in [each.name for each in source.body if isinstance(each, ast.FunctionDef)]
    assert "strangers.galleries" in names


def test_writing_a_table_changes_nothing_else():
    page = "A\n<!-- a.one: x -->\nold\n<!-- end -->\nB\n<!-- a.two: x -->\nold\n<!-- end -->\n"
    assert tables.with_table(page, "a.one", r"| \1 |") == page.replace("old", r"| \1 |", 1)


def test_the_readmes_rates_are_the_measured_ones():
    rates = re.findall(r"\| (\d+\.\d / \d+\.\d+) ", (ROOT / "README.md").read_text("utf-8"))
    measurements = tables.PAGE.read_text("utf-8")
    assert rates
    assert [each for each in rates if f"| {each} |" not in measurements] == []
