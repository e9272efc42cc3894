"""Plays a learner: saves a page's files, makes its edits and runs its commands."""

import os
import re
import shlex
import shutil
import sys
import sysconfig

from helpers import wait_until
from processes import ROOT, listening

from a2a_demo.serving import accepts, free_port

TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")
PART_TWO = (ROOT / "docs/tutorial-part-2.md").read_text("utf-8")


def blocks_in(page):
    """Each fenced block, and each comment that tells the test what the prose tells a reader."""
    return re.findall(r"(?:```|<!-- )(\w+)\s(.*?)(?:```|-->)", page, re.DOTALL)


def blocks_under(page, heading, kind):
    sections = re.split(r"(?m)^##+ ", (ROOT / "docs" / page).read_text("utf-8"))
    [section] = [section for section in sections if section.startswith(heading)]
    return [text for found, text in blocks_in(section) if found == kind]


def type_in(folder, kind, text):
    if name := re.match(r"# (\w+\.py|\.env)\n", text):
        (folder / name[1]).write_text(text, "utf-8")
    elif kind == "sh" and changes_files(text):
        for command in text.splitlines():
            copy_or_remove(folder, command.split())
    elif kind == "diff":
        lines = text.splitlines(keepends=True)
        old = "".join(line[1:] for line in lines if line[0] in " -")
        new = "".join(line[1:] for line in lines if line[0] in " +")
        [(path, code)] = [(n, code) for n, code in files_in(folder).items() if old in code]
        assert code.count(old) == 1, old
        (folder / path).write_text(code.replace(old, new), "utf-8")


def changes_files(command):
    return command.startswith(("cp ", "rm "))


def copy_or_remove(folder, words):
    """`cp` and `rm`, on any system."""
    if words[0] == "rm":
        return (folder / words[1]).unlink()
    source = ROOT / words[-2].removeprefix("../langgraph-a2a-tutorial/")
    (shutil.copytree if "-r" in words else shutil.copyfile)(source, folder / source.name)


def code_in(folder):
    """The bytes of the scripts and of a2a_common/."""
    paths = [*folder.glob("*.py"), *folder.glob("a2a_common/*.py")]
    paths += folder.glob("a2a_common/*/*.py")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def files_in(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.py")}


def shows(output, expected):
    """`...` on a page stands for any text. An id such as [4f9c2a1b7] stands for one trace id."""
    seen = []

    def any_id(found):
        name = f"id{found[1]}"
        if name in seen:
            return rf"\[(?P={name})"
        no_other = "".join(f"(?!(?P={other}))" for other in seen)
        seen.append(name)
        return rf"\[{no_other}(?P<{name}>\w{{9}})"

    pattern = ".*?".join(re.escape(piece.strip("\n")) for piece in expected.split("..."))
    return re.search(re.sub(r"\\\[([0-9a-f]{9})", any_id, pattern), output, re.DOTALL)


class Learner:
    def __init__(self, processes):
        self.processes = processes
        self.terminals = {}  # 1 is the stand-in, and 2 is the researcher
        self.seen = {}  # how much each of those had printed before the last command
        self.last = None
        self.ports = {"8000": free_port(), "8001": free_port()}
        processes.env |= {"PYTHONPATH": "", "PYTHONUNBUFFERED": "1"}

    def follow(self, page):
        page = re.sub("800[01]", lambda port: str(self.ports[port[0]]), page)
        look_at = None
        for kind, text in blocks_in(page):
            if kind == "stop":
                self.processes.stop(self.terminals.pop(2))
                wait_until(lambda: not accepts(self.ports["8000"]))
            elif kind == "terminal":
                look_at = int(text)
            elif kind == "text":
                self.expect_in(look_at, text) if look_at else self.expect(text)
                look_at = None
            elif kind == "sh" and not changes_files(text):
                self.last = self.run(text)
            elif kind in ("diff", "sh") and 2 in self.terminals:
                for change in text.splitlines() if kind == "sh" else [text]:
                    self.change_and_wait(kind, change)
            else:
                self.change(kind, text)

    def change(self, kind, text):
        type_in(self.processes.folder, kind, text)

    def change_and_wait(self, kind, text):
        starts = self.starts()
        self.change(kind, text)
        wait_until(lambda: self.starts() > starts)  # --reload

    def starts(self):
        return self.terminals[2].err().count("Application startup complete")

    def run(self, command):
        self.remember_terminals()
        words, env = shlex.split(command), {}
        while "=" in words[0]:
            env.update([words.pop(0).split("=")])
        if words[0] == "uvicorn":
            self.terminals[2] = researcher = self.processes.start("-m", *words, **env)
            wait_until(lambda: self.starts() or researcher.poll() is not None)
            return listening(researcher, self.ports["8000"])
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

    def expect(self, text):
        last = self.last
        wait_until(lambda: last.poll() is not None or shows(last.out(), text), 10)
        assert shows(last.out(), text), last.out()
        assert ("Traceback" in last.out()) == ("Traceback" in text)
        if "Brief:" in text:
            assert last.returncode == 0
        if "no brief" in text:
            assert last.returncode == 1 and "Brief:" not in last.out()


class PowerShellLearner(Learner):
    """Runs each command in PowerShell, in its PowerShell form if the page gives one."""

    # On Windows, these two names mean PowerShell's own commands.
    AS_ON_WINDOWS = (
        "Set-Alias cp Copy-Item -Option AllScope; Set-Alias rm Remove-Item -Option AllScope"
    )

    def follow(self, page):
        both_forms = r"```sh\n[^`]*```\n\nIn PowerShell:\n\n```powershell"
        super().follow(re.sub(both_forms, "```sh", page))

    def change(self, kind, text):
        if kind != "sh":
            return super().change(kind, text)
        done = self.run(text.replace("../langgraph-a2a-tutorial", ROOT.as_posix()))
        assert done.out() == ""

    def run(self, command):
        if command.startswith(("uvicorn", "python -m a2a_demo.model")):
            return super().run(command)
        self.remember_terminals()
        script = f"{self.AS_ON_WINDOWS}\n{command}\nexit $LASTEXITCODE"
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        quiet = {
            "NO_COLOR": "1",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        }
        arguments = ["-NoProfile", "-Command", script]
        return self.processes.run(*arguments, program="pwsh", together=True, PATH=path, **quiet)

    def expect(self, text):
        if text.startswith("{"):  # PowerShell spreads the JSON of an error over several lines
            assert shows(re.sub(r"\s", "", self.last.out()), re.sub(r"\s", "", text))
        else:
            super().expect(text)
