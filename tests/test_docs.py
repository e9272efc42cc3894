"""The docs' links lead somewhere, and the messages that they quote are the code's."""

import re

import pytest
from lessons import shows
from processes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("flags", ["--break down --unguarded", "--break down"])
def test_the_readmes_two_runs(processes, flags):
    command = f'make demo ARGS="{flags}"'
    [expected] = re.findall(rf"\$ {command}\n([^$`]+)", PAGES[0].read_text("utf-8"))
    demo = processes.run("-m", "a2a_demo", *flags.split())
    screen = demo.err().replace("Brief:\n", "Brief:\n" + demo.out())
    assert shows(" ".join(screen.split()), " ".join(expected.split()))


def test_the_readme_gives_the_true_size():
    files = [path.read_text("utf-8") for path in ROOT.glob("*.py")]
    lines = sum(code.count("\n") for code in files)
    assert len(files) == 9 and f"nine files, with {lines} lines" in PAGES[0].read_text("utf-8")


def test_each_message_in_troubleshooting_is_in_the_code():
    files = [ROOT / "Makefile", *ROOT.glob("*.py"), *ROOT.glob("a2a_demo/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    quoted = re.findall(r"^\| `(.*?)`", page, re.MULTILINE)
    assert len(quoted) > 20
    assert [piece for text in quoted for piece in text.split("…") if piece not in code] == []
