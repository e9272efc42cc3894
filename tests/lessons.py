"""Plays a learner: saves a page's files, makes its edits and runs its commands."""

import os
import re
import shlex
import sys
import sysconfig
from itertools import filterfalse
from random import SystemRandom

from helpers import wait_until
from processes import ROOT, listening

from a2a_demo import tutorial
from a2a_demo.edits import edited
from a2a_demo.serving import accepts

TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")
PART_TWO = (ROOT / "docs/tutorial-part-2.md").read_text("utf-8")
REQUEST = "Write a brief on LangGraph."  # the README's, and what the stand-in makes of it
SAMPLE_BRIEF = "LangGraph runs agents as graphs. Its steps share one state."
TRUE = "With A2A, separate agents share work."  # how the default request's brief starts
PORTS = {"critic_server": 8002, "team_server": 8004, "writer_server": 8005, "shop_server": 8006}
SHOP, MEMORY = "Serve a `create_agent`", "Memory across calls"
GOOD_RUN = re.compile(r"\*\*Check:\*\* `(.*?)` still ends with `(.*?)`")
WRITERS_FILES = {"writer_tools.py", "writer_agent.py", "run_writer.py", "test_writer.py"}
SHELL_SETTINGS = {
    "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    "NO_COLOR": "1",
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
}


def blocks_in(page):
    """Each edit, each other fenced block, and each comment that tells the test what to do."""
    pattern = r"(^\*\*[^\n]*\*\*\n\n```\w+\n.*?^```)|(?:```|<!-- )(\w+)\s(.*?)(?:```|-->)"
    found = re.findall(pattern, page, re.DOTALL | re.MULTILINE)
    return [("edit", edit) if edit else (kind, text) for edit, kind, text in found]


def section(page, heading):
    sections = re.split(r"(?m)^##+ ", (ROOT / page).read_text("utf-8"))
    [found] = [text for text in sections if text.startswith(heading)]
    return found


def blocks_under(page, heading, kind):
    return [text for found, text in blocks_in(section(page, heading)) if found == kind]


def type_in(folder, page):
    """Make the edits on this page. Give the names of the files that changed."""
    before = files_in(folder)
    changed = {
        name: code for name, code in edited(before, page).items() if code != before.get(name)
    }
    for name, code in changed.items():
        (folder / name).write_text(code, "utf-8")
    return set(changed)


def files_in(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.py")}


def shows(output, expected):
    """`...` on a page stands for any text. An id such as [4f9c2a1b] stands for one trace id."""
    seen = []

    def any_id(found):
        name = f"id{found[1]}"
        if name in seen:
            return rf"\[(?P={name})"
        no_other = "".join(f"(?!(?P={other}))" for other in seen)
        seen.append(name)
        return rf"\[{no_other}(?P<{name}>\w{{8}})"

    pattern = ".*?".join(re.escape(piece.strip("\n")) for piece in expected.split("..."))
    return re.search(re.sub(r"\\\[([0-9a-f]{8})", any_id, pattern), output, re.DOTALL)


class Learner:
    def __init__(self, processes):
        self.processes = processes
        self.terminals = {}  # 1 is the stand-in, 2 is the researcher, and 4 is the critic
        self.seen = {}  # how much each of those had printed before the last command
        self.last = None
        self.changed = set()  # the files that were edited since the last command
        # The system hands out only higher ports, so no other test takes one during a restart.
        # Each of pytest's processes has a hundred of its own.
        first = 20000 + 100 * int(os.getenv("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
        free = filterfalse(accepts, SystemRandom().sample(range(first, first + 100), 100))
        self.ports = {port: next(free) for port in ("8000", "8001", "8002")}
        processes.warm = True
        processes.env |= {"PYTHONPATH": "", "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        project = {name: self.with_my_ports(code) for name, code in files_in(ROOT).items()}
        project[".gitignore"] = (ROOT / ".gitignore").read_text("utf-8")
        tutorial.write(project, processes.folder / "langgraph-a2a-tutorial", overwrite=False)

    def follow(self, page):
        page = self.with_my_ports(page).replace("cp ../", "cp ./")
        page = GOOD_RUN.sub(r"```sh\n\1```\n```text\n...\n\2```", page)
        look_at, blocks = None, iter(blocks_in(page))
        for kind, text in blocks:
            if kind == "stop":
                self.stop(int(text))
            elif kind == "terminal":
                look_at = int(text)
            elif kind == "text":
                self.expect_in(look_at, text) if look_at else self.expect(text)
                look_at = None
            elif kind == "waits":
                self.start_the_researcher_late(next(blocks)[1], next(blocks)[1])
            elif kind == "sh" and text.startswith("cp "):
                assert {self.run(line).returncode for line in text.splitlines()} == {0}
            elif kind == "sh":
                self.reload()
                self.last = self.run(text)
            elif kind == "edit":
                self.changed |= type_in(self.processes.folder, text)

    def with_my_ports(self, text):
        return re.sub("800[012]", lambda port: str(self.ports[port[0]]), text)

    def files_after(self, step):
        """What `python -m a2a_demo.tutorial` writes, with this learner's ports."""
        files = tutorial.files_after(step)
        return {name: self.with_my_ports(code) for name, code in files.items()}

    def stop(self, number):
        self.processes.stop(self.terminals.pop(number))
        wait_until(lambda: not accepts(self.ports["8001" if number == 1 else "8000"]))

    def start_the_researcher_late(self, writer, researcher):
        self.last = self.start(writer)
        wait_until(lambda: "cannot connect" in self.last.out())
        self.run(researcher)
        self.last.wait(100)

    def start(self, command):
        return self.processes.start(*shlex.split(command)[1:], together=True)

    def reload(self):
        """What --reload does, but only once for several edits, which saves most of the time."""
        if 2 in self.terminals and self.changed - WRITERS_FILES:
            self.stop(2)
            self.run(f"uvicorn a2a_server:app --port {self.ports['8000']}")
        self.changed = set()

    def run(self, command):
        self.remember_terminals()
        words, env = shlex.split(command.replace(" --reload", "")), {}
        while "=" in words[0]:
            env.update([words.pop(0).split("=", 1)])
        if words[0] == "uvicorn":
            number = 2 if "a2a_server:app" in words else 4
            self.terminals[number] = self.processes.start("-m", *words, **env)
            return listening(self.terminals[number], int(words[-1]))
        if "a2a_demo.model" in words:
            self.terminals[1] = self.processes.start(*words[1:], PYTHONPATH=str(ROOT))
            return listening(self.terminals[1], self.ports["8001"])
        program = sys.executable if words[0] == "python" else words[0]
        return self.processes.run(*words[1:], program=program, together=True, **env)

    def remember_terminals(self):
        self.seen = {n: (len(each.err()), len(each.out())) for n, each in self.terminals.items()}

    def new_in(self, number):
        terminal, (err, out) = self.terminals[number], self.seen[number]
        return terminal.err()[err:] + terminal.out()[out:]

    def expect_in(self, number, text):
        assert shows(self.new_in(number), text), self.new_in(number)
        if re.search(r"\[\w{8}]", text):  # a trace id, which the last command printed too
            assert self.last.out().split()[0] in self.new_in(number)

    def expect(self, text):
        last = self.last
        wait_until(lambda: last.poll() is not None or shows(last.out(), text))
        assert shows(last.out(), text), last.out()
        assert ("Traceback" in last.out()) == ("Traceback" in text)
        if "Traceback" not in text:  # a warm process prints a line of its own before one
            assert shows("START" + last.out(), "START" + text), f"a line is left out: {last.out()}"
        if re.search("(?m)^(Brief:|1 passed)", text):
            assert last.returncode == 0
        if "error: " in text:
            assert last.returncode == 1
            assert "Brief:" not in last.out()


class PowerShellLearner(Learner):
    """Runs each command in PowerShell, in its PowerShell form if the page gives one."""

    def follow(self, page):
        both_forms = r"```sh\n[^`]*```\n\n[^\n]*In PowerShell[^\n]*\n\n```powershell"
        super().follow(re.sub(both_forms, "```sh", page))

    def run(self, command):
        if command.startswith(("uvicorn", "python -m a2a_demo.model")):
            return super().run(command)
        self.remember_terminals()
        (process := self.start(command)).wait(100)
        return process

    def start(self, command):
        arguments = ["-NoProfile", "-Command", f"{command}\nexit $LASTEXITCODE"]
        return self.processes.start(*arguments, program="pwsh", together=True, **SHELL_SETTINGS)

    def expect(self, text):
        if text.startswith("{"):  # PowerShell spreads the JSON of an error over several lines
            assert shows(re.sub(r"\s", "", self.last.out()), re.sub(r"\s", "", text))
        else:
            super().expect(text)
