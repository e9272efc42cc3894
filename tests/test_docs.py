"""The docs' links lead somewhere, and the messages that they quote are the code's."""

import re
import textwrap

import pytest
from processes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_each_excerpt_is_still_in_the_core():
    page = (ROOT / "docs/guards.md").read_text("utf-8")
    excerpts = re.findall(r"From \[`(\S+)`\]\(\.\./\1\):\s+```python\n(.*?)```", page, re.DOTALL)
    assert len(excerpts) == page.count("```python") > 0
    for name, code in excerpts:
        source = (ROOT / name).read_text("utf-8")
        assert any(textwrap.indent(code, " " * depth) in source for depth in range(0, 24, 4)), code


def test_each_message_in_troubleshooting_is_in_the_code():
    files = [ROOT / "Makefile", *ROOT.glob("*.py"), *ROOT.glob("a2a_*/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    quoted = re.findall(r"^\| `(.*?)`", page, re.MULTILINE)
    assert len(quoted) > 40
    assert [piece for text in quoted for piece in text.split("…") if piece not in code] == []
