"""The library installs alone, and an example runs on that install."""

import os
import re
import shlex
import shutil
import tomllib

from cloning import OFFLINE, in_bash, needs_bash_and_git, terminal_in_a_clone
from lessons import blocks_under
from processes import ROOT, listening

from a2a_demo.serving import free_port

GUARDS = tomllib.loads((ROOT / "a2a_common/pyproject.toml").read_text("utf-8"))


def requirements_in(path):
    return re.findall(r"(?m)^[^#\s]+", (ROOT / path).read_text("utf-8"))


def test_the_guards_package_is_in_step_with_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for key in ("version", "requires-python", "license"):
        assert GUARDS["project"][key] == project[key]
    assert set(GUARDS["project"]["dependencies"]) > set(requirements_in("requirements.txt"))
    assert (ROOT / "a2a_common/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()

    folders = [f"a2a_common.{path.parent.name}" for path in ROOT.glob("a2a_common/*/__init__.py")]
    assert GUARDS["tool"]["setuptools"]["packages"] == ["a2a_common", *sorted(folders)]


@needs_bash_and_git
def test_a_git_url_installs_only_the_library_and_the_chat_example_runs_on_it(processes, stand_in):
    installed = processes.folder / "installed"
    [line] = blocks_under("a2a_common/README.md", "Install", "ini")
    with terminal_in_a_clone(processes.folder / "clone") as clone:
        requirement = shlex.quote(line.strip().replace("ADDRESS", clone.folder.as_uri()))
        in_bash(clone, f"python -m pip install --no-deps --target ../installed {requirement}")
    top_level = sorted(path.name for path in installed.iterdir())
    assert top_level == ["a2a_common", "langgraph_a2a_guards-0.1.0.dist-info"]
    assert (installed / "a2a_common/py.typed").exists()

    shutil.copy(ROOT / "examples/support_desk.py", processes.folder)
    processes.env["PYTHONPATH"] = os.pathsep.join([str(installed), OFFLINE["PYTHONPATH"]])
    port = free_port()  # -S keeps the project's editable install out of sight
    listening(processes.start("-S", "-m", "uvicorn", "support_desk:app", "--port", port), port)
    desk = processes.run("-S", "support_desk.py", "--url", f"http://127.0.0.1:{port}/a2a")
    assert desk.out() == "Order 1042, a kettle, was sent on Monday.\n", desk.err()
