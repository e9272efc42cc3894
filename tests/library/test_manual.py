"""a2a_common/README.md is true, and the examples use only what it shows."""

import ast
import re
import shutil
import textwrap

import pytest
from helpers import ANSWER, ASK, BRIEF, calls, http
from lessons import blocks_under
from processes import ROOT, listening
from test_released import NAMES

from a2a_demo.serving import free_port

MANUAL = "a2a_common/README.md"
PAGE = (ROOT / MANUAL).read_text("utf-8")
[FIRST_EXAMPLE] = blocks_under(MANUAL, "The three functions", "python")


def test_the_first_example(processes, stand_in, researcher_url):
    done = processes.run("-c", FIRST_EXAMPLE, RESEARCHER_URL=researcher_url)
    brief, shorter = done.out().splitlines()
    assert brief.startswith(shorter) and brief != shorter and "LangGraph" in shorter
    assert done.err().count("researcher: completed") == 2


def test_a_new_field_passes_through_a_served_writer(processes, model, peer):
    [recipe] = blocks_under(MANUAL, "A new field", "python")
    imports, field = recipe.split("\n\n")
    shutil.copytree(ROOT / "a2a_common", processes.folder / "a2a_common")
    envelope = processes.folder / "a2a_common/envelope.py"
    code = envelope.read_text("utf-8").replace("import secrets\n", f"import secrets\n{imports}\n")
    envelope.write_text(code.replace("    model: ", textwrap.indent(field, "    ") + "    model: "))
    (processes.folder / "mine.py").write_text(FIRST_EXAMPLE)

    port = free_port()
    command = ["-m", "uvicorn", "mine:app", "--port", port]
    listening(processes.start(*command, PYTHONPATH="", RESEARCHER_URL=peer.url), port)
    for fields in ({"region": "eu"}, {}):
        model.script(calls(), BRIEF)
        reply = http.post(f"http://127.0.0.1:{port}/a2a", json=ASK | fields).json()
        assert reply["message"] == BRIEF and ANSWER in str(model.requests[-1])
    assert [sent["region"] for sent in peer.requests] == ["eu", "us"]


def test_it_has_each_public_name():
    names = [name.replace(":", ".").removeprefix("a2a_common.") for name in NAMES]
    assert [name for name in names if f"`{name}`" not in PAGE] == ["research.NoResearchError"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_imports_only_public_names(path):
    ours = {"a2a_common", "a2a_demo", *(each.stem for each in ROOT.glob("*.py"))}
    imports = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    imports = [node for node in imports if node.module.split(".")[0] in ours]
    used = {f"{node.module}:{name.name}" for node in imports for name in node.names}
    assert set() < used <= set(NAMES)


def test_each_message_is_in_the_code():
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("a2a_common/**/*.py"))
    quoted = re.findall(r"(?m)^\| `(.*?)`", PAGE.split("## Errors")[1])
    assert quoted and [text for text in quoted if text not in code] == []
