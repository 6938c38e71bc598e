"""The manual's examples run, its links lead somewhere, and its references match the code."""

import doctest
import os
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import seqodds
from seqodds import __version__

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)


def text(page):
    return page.read_text(encoding="utf-8")


# tests/recurrence runs the pages on recurrences, and checks their results too.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(text(page)) and not page.name.startswith("recurrence")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "test-data", tmp_path / "test-data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in EXAMPLE.findall(text(page)):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", sorted(set(seqodds.__all__) - {"__version__"}))
def test_a_public_name_has_an_example_that_holds(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "test-data", tmp_path / "test-data")
    monkeypatch.chdir(tmp_path)
    public, runner = getattr(seqodds, name), doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(public, extraglobs={"seqodds": seqodds}):
        runner.run(example)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", EXAMPLE.sub("", text(page))):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(linked), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_command_reference_is_current():
    assert text(ROOT / "docs/commands.md") == runpy.run_path(ROOT / "scripts/command_reference.py")["page"]()


def test_python_reference_names_what_exists():
    entries = re.findall(r"^\| `(seqodds[\w.]*)` \| (.*?) \|", text(ROOT / "docs/python.md"), re.M)
    assert len(entries) > 10
    for module, names in entries:
        for name in re.findall(r"`(\w+)", names):
            assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_changelog_and_citation_give_this_version():
    assert f"## {__version__}\n" in text(ROOT / "CHANGELOG.md")
    assert f"version: {__version__}\n" in text(ROOT / "CITATION.cff")
