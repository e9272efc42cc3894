"""Plays a learner: saves a page's files, makes its edits and runs its commands."""

import re
import shlex
import sys

from helpers import wait_until
from processes import ROOT, listening

from a2a_demo.serving import accepts, free_port

TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")


def blocks_in(page):
    """Each fenced block, and each comment that tells the test what the prose tells a reader."""
    return re.findall(r"(?:```|<!-- )(\w+)\s(.*?)(?:```|-->)", page, re.DOTALL)


def blocks_under(page, heading, kind):
    sections = re.split(r"(?m)^##+ ", (ROOT / "docs" / page).read_text("utf-8"))
    [section] = [section for section in sections if section.startswith(heading)]
    return [text for found, text in blocks_in(section) if found == kind]


def type_in(folder, kind, text):
    if kind == "python" and (name := re.match(r"# (\w+\.py)\n", text)):
        (folder / name[1]).write_text(text, "utf-8")
    elif kind == "diff":
        lines = text.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if line[0] in " -")
        new = "".join(line[1:] for line in lines if line[0] in " +")
        [(path, code)] = [(n, code) for n, code in files_in(folder).items() if old in code]
        assert code.count(old) == 1, old
        (folder / path).write_text(code.replace(old, new), "utf-8")


def files_in(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.py")}


def shows(output, expected):
    """`...` on a page stands for any text."""
    pattern = ".*?".join(re.escape(piece.strip("\n")) for piece in expected.split("..."))
    return re.search(pattern, output, re.DOTALL)


class Learner:
    def __init__(self, processes):
        self.processes, self.researcher, self.last = processes, None, None
        self.ports = {"8000": free_port(), "8001": free_port()}
        processes.env["PYTHONPATH"] = ""

    def follow(self, page):
        page = re.sub("800[01]", lambda port: str(self.ports[port[0]]), page)
        for kind, text in blocks_in(page):
            if kind == "stop":
                self.processes.stop(self.researcher)
                wait_until(lambda: not accepts(self.ports["8000"]))
                self.researcher = None
            elif kind == "sh":
                self.last = self.run(text)
            elif kind == "text":
                self.expect(text)
            elif kind == "diff" and self.researcher:
                self.edit_and_wait(text)
            else:
                type_in(self.processes.folder, kind, text)

    def edit_and_wait(self, diff):
        starts = self.starts()
        type_in(self.processes.folder, "diff", diff)
        wait_until(lambda: self.starts() > starts)  # --reload

    def starts(self):
        return self.researcher.err().count("Application startup complete")

    def run(self, command):
        words = shlex.split(command)
        env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
        if words[0] == "uvicorn":
            self.researcher = self.processes.start("-m", *words, **env)
            wait_until(lambda: self.starts() or self.researcher.poll() is not None)
            return listening(self.researcher, self.ports["8000"])
        if "a2a_demo.model" in words:
            stand_in = self.processes.start(*words[1:], PYTHONPATH=str(ROOT))
            return listening(stand_in, self.ports["8001"])
        program = sys.executable if words[0] == "python" else words[0]
        return self.processes.run(*words[1:], program=program, **env)

    def expect(self, text):
        last = self.last
        wait_until(lambda: last.poll() is not None or shows(last.err() + last.out(), text), 10)
        assert shows(last.err() + last.out(), text), last.err() + last.out()
        assert "Traceback" not in last.err()
        if "Brief:" in text:
            assert last.returncode == 0
        if "no brief" in text:
            assert (last.returncode, last.out()) == (1, "")
