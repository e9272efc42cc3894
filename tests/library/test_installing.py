"""The guards install alone, and what people copy runs on that install."""

import os
import re
import shlex
import shutil
import sysconfig
import tomllib

import pytest
from lessons import blocks_in, shows
from processes import ROOT, Processes, listening

from a2a_demo.serving import free_port

README = (ROOT / "README.md").read_text("utf-8")
COPY_IT = README.split("## Copy it")[1].split("\n## ")[0]
[SET_UP, DOT_ENV, TERMINALS, BRIEF, REQUIREMENT] = [text for _, text in blocks_in(COPY_IT)]
GUARDS = tomllib.loads((ROOT / "a2a_common/pyproject.toml").read_text("utf-8"))
# pip finds the other packages where the tests have them, so it needs no network. Python reads no
# .pth file on PYTHONPATH, so the project's own editable install stays out of sight.
OFFLINE = {
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this backwards
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
}
needs_bash = pytest.mark.skipif(os.name != "posix", reason="runs the README's commands in bash")


def requirements_in(path):
    return re.findall(r"(?m)^[^#\s]+", (ROOT / path).read_text("utf-8"))


def test_the_guards_package_is_in_step_with_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for key in ("version", "requires-python", "license"):
        assert GUARDS["project"][key] == project[key]
    assert GUARDS["project"]["dependencies"] == requirements_in("requirements.txt")
    assert (ROOT / "a2a_common/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()

    folders = [f"a2a_common.{path.parent.name}" for path in ROOT.glob("a2a_common/*/__init__.py")]
    assert GUARDS["tool"]["setuptools"]["packages"] == ["a2a_common", *sorted(folders)]


def test_the_small_version_needs_the_five_packages():
    five = requirements_in("requirements.txt")[:5]
    assert requirements_in("examples/minimal/requirements.txt") == five


@pytest.fixture
def clone(tmp_path):
    """A terminal in a copy of the project."""
    folder = tmp_path / "clone"
    for name in ("a2a_common", "a2a_demo"):
        litter = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=litter)
    for path in [*ROOT.glob("*.py"), ROOT / "pyproject.toml"]:
        shutil.copy(path, folder)
    with Processes(folder) as terminal:
        terminal.env |= OFFLINE
        yield terminal


def in_bash(terminal, commands):
    done = terminal.run("-ec", commands, program="bash", together=True)
    assert done.returncode == 0, done.out()


@needs_bash
def test_the_readmes_copy_commands_give_a_brief(clone):
    in_bash(clone, SET_UP)
    prototype = clone.folder.parent / "my-prototype"
    ports = {"8000": str(free_port()), "8001": str(free_port())}
    (prototype / ".env").write_text(DOT_ENV.replace("8001", ports["8001"]))
    clone.env["RESEARCHER_URL"] = f"http://127.0.0.1:{ports['8000']}/a2a"

    def start(command):
        command = re.sub("800[01]", lambda port: ports[port[0]], command)
        command = command.replace("uvicorn", "python -m uvicorn")  # pip has not installed it here
        activate = re.search("source .*", SET_UP)[0]
        return clone.start("-ec", f"{activate}\n{command}", program="bash")

    stand_in, researcher, writer = TERMINALS.splitlines()
    listening(start(stand_in), int(ports["8001"]))
    shutil.rmtree(clone.folder / "a2a_common")  # from here on, only the install can help
    listening(start(researcher), int(ports["8000"]))
    writer = start(writer)
    assert writer.wait(100) == 0 and shows(writer.out(), BRIEF), writer.err()


@needs_bash
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs_only_the_guards_and_the_chat_example_runs_on_them(
    clone, processes, stand_in
):
    installed = processes.folder / "installed"
    requirement = REQUIREMENT.strip().replace("ADDRESS", clone.folder.as_uri())
    in_bash(
        clone,
        f"""
        export GIT_CONFIG_GLOBAL=/dev/null
        git init --quiet
        git add .
        git -c user.name=test -c user.email=test@example.com commit --quiet --message test
        python -m pip install --no-deps --target ../installed {shlex.quote(requirement)}
        """,
    )
    top_level = sorted(path.name for path in installed.iterdir())
    assert top_level == ["a2a_common", "langgraph_a2a_guards-0.1.0.dist-info"]
    assert (installed / "a2a_common/py.typed").exists()

    shutil.copy(ROOT / "examples/support_desk.py", processes.folder)
    processes.env["PYTHONPATH"] = os.pathsep.join([str(installed), OFFLINE["PYTHONPATH"]])
    port = free_port()  # -S keeps the project's editable install out of sight
    listening(processes.start("-S", "-m", "uvicorn", "support_desk:app", "--port", port), port)
    desk = processes.run("-S", "support_desk.py", "--url", f"http://127.0.0.1:{port}/a2a")
    assert desk.out() == "Order 1042, a kettle, was sent on Monday.\n", desk.err()
