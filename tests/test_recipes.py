"""Each recipe in docs/reference.md works on a copy of the project."""

import json
import shutil

import pytest
from fastapi.testclient import TestClient
from helpers import ANSWER, ASK, BRIEF, call, calls, envelope, model_error, serve_app
from lessons import blocks_under, section, type_in
from processes import ROOT

from a2a_demo.serving import free_port


@pytest.fixture
def follow(tmp_path):
    """Copies the project, and makes a recipe's edits. It can first make renamed copies."""

    def follow(heading, copies=(), port=8002):
        for path in ROOT.glob("*.py"):
            shutil.copy(path, tmp_path)
        for source, copy in copies:
            code = (tmp_path / source).read_text("utf-8")
            (tmp_path / copy).write_text(code.replace("researcher", copy.split("_")[0]), "utf-8")
        type_in(tmp_path, section("docs/reference.md", heading).replace("8002", str(port)))
        return tmp_path

    return follow


def messages_of(mine, request):
    return mine.writer_agent.writer_app.invoke({"messages": [request]})["messages"]


def test_a_second_agent(follow, project, model, peer):
    port = free_port()
    copies = [("researcher_agent.py", "critic_agent.py"), ("a2a_server.py", "critic_server.py")]
    mine = project(follow("A second agent", copies, port), RESEARCHER_URL=peer.url)
    both = calls(call(), call(name="call_critic", id="call_2"))

    model.script(both, "Too wet.", BRIEF)
    with serve_app(mine.critic_server.app, port):
        assert [each.text for each in messages_of(mine, "Otters?")[2:]] == [
            ANSWER,
            "Too wet.",
            BRIEF,
        ]

    model.script(both, BRIEF)
    mine.writer_tools.WAITS = ()
    with pytest.raises(mine.writer_agent.NoResearchError, match="Cannot reach the critic"):
        messages_of(mine, "Otters?")
    assert len(model.requests) == 1


@pytest.mark.parametrize(("fields", "region"), [({"region": "eu"}, "eu"), ({}, "us")])
def test_a_new_field_passes_through_two_calls(follow, project, model, fields, region):
    port, folder = free_port(), follow("A new field", [("a2a_server.py", "writer_server.py")])
    mine = project(folder, RESEARCHER_URL=f"http://127.0.0.1:{port}/a2a")
    model.script(calls(), ANSWER, BRIEF)
    with serve_app(mine.a2a_server.app, port):
        reply = TestClient(mine.writer_server.app).post("/a2a", json=ASK | fields).json()
    assert (reply["sender"], reply["message"]) == ("writer", BRIEF)
    assert model.requests[1]["messages"][0]["content"].endswith(f"Region: {region}")


def test_a_tool_of_your_own(follow, project, model):
    mine = project(follow("A tool of your own"))
    model.script(
        calls(call(name="search_notes")), BRIEF, calls(call('{"query": "owls"}', "search_notes"))
    )
    assert [each.text for each in messages_of(mine, "Otters?")[2:]] == [ANSWER, BRIEF]
    with pytest.raises(mine.writer_agent.NoResearchError, match="'search_notes' found nothing"):
        messages_of(mine, "Owls?")


def test_the_writer_inside_your_app(follow, project, model, peer, caplog):
    client = TestClient(project(follow("The writer inside"), RESEARCHER_URL=peer.url).my_app.app)
    model.script(calls(), BRIEF, model_error(401, message="private"))
    assert client.post("/brief?topic=otters").json() == {"brief": BRIEF}
    failed = client.post("/brief?topic=otters")
    assert failed.status_code == 502 and "private" not in failed.text and "private" in caplog.text


def test_the_test_file(follow, processes):
    (follow("A test file") / ".env").write_text("A2A_TOKEN=s3cret")
    assert "2 passed" in processes.run("-m", "pytest", PYTHONPATH="").out()


def test_the_references_call_of_the_writer(processes, stand_in, peer):
    [code] = blocks_under("docs/reference.md", "The graphs", "python")
    peer.script(envelope(ANSWER))
    assert processes.run("-c", code, RESEARCHER_URL=peer.url).out() == ANSWER + "\n"


def test_langgraph_json_names_both_graphs(project):
    ours = project()
    graphs = json.loads((ROOT / "langgraph.json").read_text("utf-8"))["graphs"]
    for name, place in graphs.items():
        module, graph = place.removeprefix("./").split(".py:")
        assert getattr(getattr(ours, module), graph).get_graph().nodes.keys() > {"__start__"}, name
    assert list(graphs) == ["researcher", "writer"]
