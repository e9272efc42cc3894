"""You can update one service before the other, and the last release's programs still run."""

import io
import json
import re
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from helpers import ASK, http
from lessons import MEMORY, REQUEST, SAMPLE_BRIEF, SHOP, TRUE, blocks_under, section, type_in
from processes import ROOT

from a2a_demo.edits import EDIT

RELEASE = "12d974d"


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


def test_the_program_in_its_reference(old, processes, stand_in, project, host):
    [code] = blocks_under(old / "docs/reference.md", "The graphs", "python")
    url = host(project().a2a_server.app)
    assert processes.run("-c", code, RESEARCHER_URL=url).out() == SAMPLE_BRIEF + "\n"


def test_the_names_in_its_reference(old, project):
    ours, page = vars(project()), (old / "docs/reference.md").read_text("utf-8")
    names = re.findall(rf"`({'|'.join(ours)})\.(?!py`)(\w+)", page)
    assert len(names) > 15 and [each for each in names if not hasattr(ours[each[0]], each[1])] == []


def test_the_new_files_in_its_recipes(old, processes, stand_in, project, host, monkeypatch, capsys):
    edits = EDIT.finditer((old / "docs/recipes.md").read_text("utf-8"))
    new_files = type_in(processes.folder, "\n".join(edit[0] for edit in edits if not edit["where"]))
    assert len(new_files) == 8
    assert "2 passed" in processes.run("-m", "pytest", "test_agents.py").out()

    for name, module in vars(project(RESEARCHER_URL=host(project().a2a_server.app))).items():
        monkeypatch.setitem(sys.modules, name, module)

    def answer(file, path="/a2a"):
        url = host(runpy.run_path(file)["app"]).removesuffix("/a2a") + path
        return http.post(url, json=ASK).json()["message"]

    assert "weak point" in answer("critic_server.py")
    assert answer("team_server.py", "/expert29/a2a").startswith("Agent-to-agent")
    assert answer("writer_server.py").startswith(TRUE)
    assert answer("shop_server.py") == "There is no such order."
    assert json.loads(answer("findings_server.py"))["answer"].startswith("Agent-to-agent")

    client = TestClient(runpy.run_path("my_app.py")["app"])
    assert client.post("/brief", params={"topic": REQUEST}).json() == {"brief": SAMPLE_BRIEF}

    monkeypatch.setattr(sys, "stdin", io.StringIO(REQUEST))
    runpy.run_path("chat.py")
    assert capsys.readouterr().out == SAMPLE_BRIEF + "\n"


def test_its_memory_recipe_loses_no_turn(old, project, model, host, tmp_path):
    for path in ROOT.glob("*.py"):
        shutil.copy(path, tmp_path)
    type_in(tmp_path, "".join(section(old / "docs/recipes.md", each) for each in (SHOP, MEMORY)))
    url = host(project(tmp_path).shop_server.app)
    with ThreadPoolExecutor(10) as pool:
        sent = pool.map(lambda _: http.post(url, json=ASK | {"thread_id": "a"}), range(10))
    assert {each.status_code for each in sent} == {200}
    assert [len(request["messages"]) for request in model.requests] == list(range(1, 20, 2))
