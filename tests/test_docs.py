"""The docs name only what exists, and the references are current."""

import re

import pytest
from dotenv import dotenv_values

from bot.settings import Settings, load_settings, variable
from tests.references import PAGES, ROOT, SETTING_GROUPS

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)


@pytest.mark.parametrize("path", PAGES)
def test_the_references_are_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == PAGES[path](), "run `python -m tests.references`"


def test_the_reference_has_every_setting():
    listed = [name for group in SETTING_GROUPS.values() for name in group.model_fields]
    assert sorted(listed) == sorted(Settings.model_fields)


@pytest.mark.parametrize("page", [*DOCS, ROOT / ".env.example"], ids=lambda page: page.name)
def test_settings_that_are_named_exist(page):
    named = set(re.findall(r"\bKIBITZ_[A-Z_]+[A-Z]\b", page.read_text(encoding="utf-8")))
    assert named <= set(map(variable, Settings.model_fields))


@each_page
def test_links_and_source_files_exist(page):
    text = page.read_text(encoding="utf-8")
    links = [page.parent / link for link in re.findall(r"\]\(([\w./-]+\.md|LICENSE)[#)]", text)]
    sources = re.findall(r"`((?:adapters|benchmarks|bot|core|deploy|knowledge|tests)/[\w./-]*)`", text)
    assert [path for path in (*links, *(ROOT / each for each in sources)) if not path.exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_example_settings_work_as_they_are():
    example = {name: value for name, value in dotenv_values(ROOT / ".env.example").items() if value}
    assert load_settings(example) == load_settings({})
