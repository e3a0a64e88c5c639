"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import sys
import types

import pytest

from suites import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```python\n(.*?)^```$", re.M | re.S)


def examples(page):
    """The code of each block that is to run, at the line where the page has it."""
    text = page.read_text(encoding="utf-8")
    blocks = [block for block in BLOCK.finditer(text) if not block[1]]
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Dataclasses and Pydantic look their class's module up.
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for code in examples(page):
        exec(compile(code, str(page), "exec"), vars(module))


def test_the_adapter_of_the_examples(capsys):
    runpy.run_path(str(ROOT / "examples" / "own_adapter.py"), run_name="__main__")
    printed = "{'query': 'tea'} in 12 tokens\n{'query': 'te'} is truncated\n"
    assert capsys.readouterr().out == printed


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
