"""You can update one service before the other."""

import shutil
import subprocess

import pytest
from processes import ROOT

RELEASE = "f138fd9"


@pytest.fixture
def old(tmp_path):
    archive = tmp_path / "old.zip"
    command = ["git", "-C", ROOT, "archive", "--output", archive, RELEASE]
    if not shutil.which("git") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the project's git history")
    shutil.unpack_archive(archive, tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize("older", ["writer", "researcher"])
def test_one_side_is_older(processes, stand_in, old, older):
    writer, researcher = (old, ROOT) if older == "writer" else (ROOT, old)
    server = processes.serve(PYTHONPATH=str(researcher), A2A_TOKEN="s3cret")
    env = {"PYTHONPATH": str(writer), "RESEARCHER_URL": server.url + "/a2a"}

    good = processes.start(writer / "run_writer.py", "FastAPI?", A2A_TOKEN="s3cret", **env)
    refused = processes.run(writer / "run_writer.py", "FastAPI?", A2A_TOKEN="wrong", **env)
    assert good.wait(100) == 0 and good.out().startswith("FastAPI is a Python web framework")
    assert good.err().split()[0] in server.err()  # the trace id
    assert (refused.returncode, refused.out()) == (1, "") and "A2A_TOKEN" in refused.err()
