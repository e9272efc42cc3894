"""What people copy or install runs outside the project's folder."""

import os
import re

import pytest
from cloning import OFFLINE, in_bash, needs_bash_and_git, staged_in, terminal_in_a_clone
from lessons import TRUE, blocks_under, shows
from processes import listening

from a2a_demo.serving import free_port

pytestmark = needs_bash_and_git


@pytest.fixture
def clone(tmp_path):
    with terminal_in_a_clone(tmp_path / "clone") as terminal:
        yield terminal


def test_the_readmes_copy_commands_give_a_brief(clone):
    (set_up, terminals), [dot_env], [brief] = (
        blocks_under("README.md", "Copy it", kind) for kind in ("bash", "ini", "text")
    )
    in_bash(clone, set_up)
    ports = {"8000": str(free_port()), "8001": str(free_port())}
    (clone.folder.parent / "my-prototype/.env").write_text(dot_env.replace("8001", ports["8001"]))
    for name in ("prod.env", ".env.local", "threads.db", "threads.db-wal", "threads.db-shm"):
        (clone.folder.parent / "my-prototype" / name).touch()
    others = [name for name in staged_in(clone.folder.parent / "my-prototype") if ".py" not in name]
    assert others == [".gitignore", "requirements.txt"]
    clone.env["RESEARCHER_URL"] = f"http://127.0.0.1:{ports['8000']}/a2a"

    def start(command):
        command = re.sub("800[01]", lambda port: ports[port[0]], command)
        command = command.replace("uvicorn", "python -m uvicorn")  # pip has not installed it here
        activate = re.search("source .*", set_up)[0]
        return clone.start("-ec", f"{activate}\n{command}", program="bash")

    [check] = blocks_under("README.md", "Copy it", "sh")
    (checked := start(check)).wait(100)
    assert checked.out() == f"http://127.0.0.1:{ports['8001']}/v1\n"

    stand_in, researcher, writer = terminals.splitlines()
    listening(start(stand_in), int(ports["8001"]))
    listening(start(researcher), int(ports["8000"]))
    writer = start(writer)
    assert writer.wait(100) == 0 and shows(writer.out(), brief), writer.err()


def test_the_demo_runs_from_a_wheel_of_a_git_url(clone, processes):
    in_bash(clone, f"python -m pip wheel --no-deps -w ../wheels git+{clone.folder.as_uri()}")
    in_bash(clone, "python -m pip install --no-deps --target ../installed ../wheels/*.whl")
    installed = processes.folder / "installed"

    path = os.pathsep.join([str(installed), OFFLINE["PYTHONPATH"]])
    # -S hides the project's editable install.
    demo = processes.run("-S", installed / "bin/a2a-demo", PYTHONPATH=path)
    assert demo.returncode == 0 and demo.out().startswith(TRUE), demo.err()
