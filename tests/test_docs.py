"""The docs' links lead somewhere, and the messages that they quote are the code's."""

import ast
import re
import textwrap

import pytest
from lessons import blocks_under, shows
from processes import ROOT
from test_released import NAMES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/minimal/README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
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


def test_the_readme_gives_the_true_sizes():
    stated = [int(n) for n in re.findall(r"(\d+) lines", PAGES[0].read_text("utf-8"))]
    counted = [
        sum(path.read_text("utf-8").count("\n") for path in ROOT.glob(files))
        for files in ("examples/minimal/*.py", "*.py")
    ]
    assert stated == counted


def test_the_chat_agents_lines_are_the_examples():
    source = (ROOT / "examples/support_desk.py").read_text("utf-8")
    excerpts = blocks_under("growing.md", "A chat agent", "python")
    assert len(excerpts) == 4
    for code in excerpts:
        assert code in source or textwrap.indent(code, "    ") in source, code


def test_the_reference_has_each_public_name():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    short_names = [name.replace(":", ".").removeprefix("a2a_common.") for name in NAMES]
    assert [name for name in short_names if not re.search(rf"{name}\b", page)] == []


def our_imports_in(texts):
    """Each `module:name` that this code takes from the project."""
    ours = {"a2a_common", "a2a_demo", *(path.stem for path in ROOT.glob("*.py"))}
    nodes = [node for text in texts for node in ast.walk(ast.parse(text))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    used = {f"{node.module}:{name.name}" for node in imports for name in node.names}
    return {name for name in used if re.split("[.:]", name)[0] in ours}


@pytest.mark.parametrize("files", ["*.py", "tests/stored/scripts/*.py", "examples/*.py"])
def test_scripts_and_examples_import_only_public_names(files):
    used = our_imports_in(path.read_text("utf-8") for path in ROOT.glob(files))
    assert set() < used <= set(NAMES)


def test_no_page_or_example_needs_a_scripts_line_for_older_programs():
    """From a script, they import only what that script is about."""
    files = [*PAGES, *ROOT.glob("examples/*.py"), *ROOT.glob("benchmarks/*.py")]
    for name in ("tutorial.md", "classroom.md"):  # there, the scripts are the learner's own
        files.remove(ROOT / "docs" / name)
    scripts = "|".join(path.stem for path in ROOT.glob("*.py"))
    text = "\n".join(path.read_text("utf-8") for path in files)
    imported = ", ".join(re.findall(rf"from (?:{scripts}) import (\w+(?:, \w+)*)", text))
    assert set(imported.split(", ")) <= {"URL", "call_researcher", "researcher_app", "writer_app"}


def test_the_pages_test_of_an_agent_passes(processes, tmp_path):
    [code] = blocks_under("growing.md", "Test your agent", "python")
    (tmp_path / "test_my_agent.py").write_text(code)
    (tmp_path / ".env").write_text("A2A_TOKEN=s3cret")
    assert "2 passed" in processes.run("-m", "pytest", "test_my_agent.py").out()


def test_the_references_call_of_the_writer(processes, stand_in, researcher_url):
    [code] = blocks_under("reference.md", "The graphs", "python")
    writer = processes.run("-c", code, RESEARCHER_URL=researcher_url)
    assert writer.out().startswith("LangGraph is a library")


def test_each_message_in_troubleshooting_is_in_the_code():
    files = [ROOT / "Makefile", *ROOT.glob("*.py"), *ROOT.glob("a2a_*/**/*.py")]
    code = "".join(path.read_text("utf-8") for path in files)
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    quoted = re.findall(r"^\| `(.*?)`", page, re.MULTILINE)
    assert len(quoted) > 40
    assert [piece for text in quoted for piece in text.split("…") if piece not in code] == []
