"""You can update one service before the other, and the last release's programs still run."""

import shutil
import subprocess

import pytest
from fastapi.testclient import TestClient
from lessons import REQUEST, SAMPLE_BRIEF, blocks_under, section, type_in
from processes import ROOT

RELEASE = "0e69409"


@pytest.fixture
def old(tmp_path, processes):
    processes.warm = True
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
    assert good.wait(100) == 0 and good.out().startswith("FastAPI serves web APIs.")
    assert good.err().split()[0] in server.err()  # the trace id
    assert (refused.returncode, refused.out()) == (1, "") and "A2A_TOKEN" in refused.err()


def test_the_programs_in_its_reference(old, processes, stand_in, project, host, tmp_path):
    page, url = old / "docs/reference.md", host(project().a2a_server.app)
    [first] = blocks_under(page, "The graphs", "python")
    assert processes.run("-c", first, RESEARCHER_URL=url).out() == SAMPLE_BRIEF + "\n"

    type_in(tmp_path, section(page, "The writer inside") + section(page, "A test file"))
    assert "2 passed" in processes.run("-m", "pytest", "test_agents.py").out()

    for path in ROOT.glob("*.py"):
        shutil.copy(path, tmp_path)
    client = TestClient(project(tmp_path, RESEARCHER_URL=url).my_app.app)
    assert client.post("/brief", params={"topic": REQUEST}).json() == {"brief": SAMPLE_BRIEF}
