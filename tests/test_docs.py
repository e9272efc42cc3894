"""The docs' links lead somewhere, and the messages that they quote are the code's."""

import re
import sys

import pytest
from processes import ROOT

from a2a_demo.tutorial import files_after

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]
PAGES.append(ROOT / "tests/README.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readmes_sizes_are_right_to_a_tenth():
    project = [path.read_text("utf-8") for path in ROOT.glob("*.py")]
    sizes = re.findall(r"(\w+) files, about (\d+) lines", PAGES[0].read_text("utf-8"))
    for (count, lines), files in zip(sizes, [files_after(6).values(), project], strict=True):
        assert len(files) == {"Seven": 7, "Ten": 10}[count]
        assert int(lines) == pytest.approx(sum(code.count("\n") for code in files), rel=0.1)


def test_requirements_names_what_the_project_imports():
    files = [*ROOT.glob("*.py"), *ROOT.glob("a2a_demo/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    imported = set(re.findall(r"(?m)^(?:from|import) (\w+)", code)) - sys.stdlib_module_names
    imported.remove("a2a_demo")
    packages = {name.replace("_", "-") for name in imported if not (ROOT / f"{name}.py").exists()}
    named = (ROOT / "requirements.txt").read_text("utf-8")
    assert len(packages) > 5 and [name for name in packages if f"{name}>=" not in named] == []


def test_each_message_in_troubleshooting_is_in_the_code():
    files = [ROOT / "Makefile", *ROOT.glob("*.py"), *ROOT.glob("a2a_demo/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    quoted = re.findall(r"^\| `(.*?)`", page, re.MULTILINE)
    assert len(quoted) > 20
    assert [piece for text in quoted for piece in text.split("…") if piece not in code] == []
