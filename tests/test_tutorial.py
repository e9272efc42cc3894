"""Follows docs/tutorial.md: saves its files, makes its edits, runs its commands."""

import re
import shlex
import sys
import textwrap

import pytest
from helpers import wait_until
from processes import ROOT, listening

from a2a_demo.serving import free_port

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
FILES = re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.DOTALL)
BREAKS = re.findall(
    r"```sh\npython -m a2a_demo --break (\w+)\n```\s+```text\n(.*?)```", PAGE, re.DOTALL
)


def shows(output, expected):
    """`...` on the page stands for any text."""
    pattern = ".*?".join(re.escape(piece.strip("\n")) for piece in expected.split("..."))
    return re.search(pattern, output, re.DOTALL)


def test_there_are_five_files_and_at_most_130_lines_to_type():
    assert sorted(name for _, name in FILES) == sorted(path.name for path in ROOT.glob("*.py"))
    assert sum(code.count("\n") for code, _ in FILES) <= 130


def test_each_excerpt_is_still_in_the_core():
    excerpts = re.findall(r"From \[`(\S+)`\]\(\.\./\1\):\s+```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(excerpts) == PAGE.count("```python") - len(FILES) > 0
    for name, code in excerpts:
        source = (ROOT / name).read_text("utf-8")
        assert any(textwrap.indent(code, " " * depth) in source for depth in (0, 4, 8, 12)), code


def test_the_page_can_be_followed(processes, tmp_path):
    ports = {"8000": str(free_port()), "8001": str(free_port())}
    page = re.sub("800[01]", lambda port: ports[port[0]], PAGE)
    page = re.sub(r"```sh\npython -m a2a_demo --break.*?```text.*?```", "", page, flags=re.DOTALL)
    processes.env["PYTHONPATH"] = ""
    researcher = last = None

    def stop_researcher():
        if researcher:
            researcher.kill()
            researcher.wait()

    def run(command):
        words = shlex.split(command)
        env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
        if words[0] == "uvicorn":
            stop_researcher()
            return listening(processes.start("-m", *words, **env), int(ports["8000"]))
        if "a2a_demo.model" in words:
            return listening(processes.start(*words[1:], PYTHONPATH=str(ROOT)), int(ports["8001"]))
        program = sys.executable if words[0] == "python" else words[0]
        return processes.run(*words[1:], program=program, **env)

    for kind, text in re.findall(r"(?:```|<!-- )(\w+)\s(.*?)(?:```|-->)", page, re.DOTALL):
        if kind == "python" and (name := re.match(r"# (\w+\.py)\n", text)):
            (tmp_path / name[1]).write_text(text)
        elif kind == "diff":
            old, new = (line[1:] for line in text.splitlines())
            [path] = [path for path in tmp_path.glob("*.py") if old in path.read_text()]
            path.write_text(path.read_text().replace(old, new))
        elif kind == "stop":
            stop_researcher()
        elif kind == "sh":
            last = run(text)
            researcher = last if "uvicorn" in text else researcher
        elif kind in ("text", "log"):
            expect(researcher if kind == "log" else last, text)
    assert researcher.out().count("'writer' asks") == 4  # as the page says of the loop


def expect(process, text):
    wait_until(lambda: process.poll() is not None or shows(process.err() + process.out(), text), 10)
    assert shows(process.err() + process.out(), text), process.err() + process.out()
    if "Brief:" in text:
        assert process.returncode == 0


@pytest.mark.parametrize("fault", ["down", "slow", "token", "rename", "loop"])
def test_each_break_does_what_the_page_says(processes, model, fault):
    demo = processes.run("-m", "a2a_demo", "--break", fault, A2A_TOKEN="s3cret")
    expect(demo, dict(BREAKS)[fault])
    assert "Broken on purpose: " in demo.err() and "Traceback" not in demo.err()
    assert (demo.returncode, bool(demo.out())) == ((0, True) if fault == "loop" else (1, False))
    assert model.requests == [] and "s3cret" not in demo.err()
