"""Each recipe in docs/recipes.md works on a copy of the project, with the README's request."""

import io
import json
import runpy
import shutil
import sys

import pytest
from fastapi.testclient import TestClient
from helpers import ASK, BRIEF, call, calls, http, model_error, reply, says
from lessons import REQUEST, SAMPLE_BRIEF, blocks_under, section, type_in
from processes import ROOT

from a2a_demo.serving import free_port


@pytest.fixture
def follow(tmp_path, project, host, stand_in):
    """Makes a recipe's edits in a copy, and starts its servers. Gives the copy's modules."""

    def follow(heading, researcher="a2a_server", second=None, maker="Ollama", **env):
        for path in ROOT.glob("*.py"):
            shutil.copy(path, tmp_path)
        port, second_port = free_port(), free_port()
        recipe = section("docs/recipes.md", heading).replace("8002", str(second_port))
        type_in(tmp_path, recipe.replace("Ollama", maker).replace("ollama", maker.lower()))

        mine = project(tmp_path, RESEARCHER_URL=f"http://127.0.0.1:{port}/a2a", **env)
        mine.url = host(getattr(mine, researcher).app, port)
        if second:
            mine.second_url = host(getattr(mine, second).app, second_port)
        return mine

    return follow


def texts(mine, request=REQUEST):
    """The tools' results, and then the brief."""
    messages = mine.writer_agent.writer_app.invoke({"messages": [request]})["messages"]
    return [message.text for message in messages[2:]]


def test_a_second_agent(follow):
    mine = follow("A second agent", second="critic_server")
    facts, opinion, brief = texts(mine)
    assert facts.startswith("LangGraph is") and "weak point" in opinion and "But" in brief


def test_a_critic_alone_is_no_research(follow, model):
    mine = follow("A second agent", second="critic_server")
    model.script(calls(call(name="call_critic")), "Too wet.", BRIEF)
    with pytest.raises(mine.writer_agent.NoResearchError, match="no call for research"):
        texts(mine)


def test_thirty_agents_answer_behind_one_token(follow):
    mine = follow("Thirty agents", second="team_server", A2A_TOKEN="s3cret")
    *answers, brief = texts(mine)
    assert [text[:12] for text in answers] == ["LangGraph is"] * 30 and brief == SAMPLE_BRIEF

    url = mine.second_url.replace("/a2a", "/expert29/a2a")
    assert http.post(url, json=ASK).status_code == 401
    assert http.get(url, headers={"authorization": "Bearer s3cret"}).json()["name"] == "expert29"
    mine.team_server.app.get("/a2a/notes")(lambda: "private")
    assert http.get(mine.second_url + "/notes").status_code == 401


def test_a_researcher_that_searches(follow, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/langgraph.md").write_text("We chose it in May.", "utf-8-sig")
    mine = follow("A researcher that searches")
    assert texts(mine)[0] == "We chose it in May. (Files: langgraph.md)"
    with pytest.raises(mine.writer_agent.NoResearchError, match="notes have nothing on that"):
        texts(mine, "Write a brief on FastAPI.")


def test_a_tool_of_your_own(follow):
    mine = follow("A tool of your own")
    assert texts(mine)[-1].endswith(" We use LangGraph 1.3.")
    with pytest.raises(mine.writer_agent.NoResearchError, match="'our_versions' found nothing"):
        texts(mine, "Write a brief on FastAPI.")


def test_a_chat_that_remembers(stand_in, project, host, monkeypatch, capsys, tmp_path):
    def chat(typed):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        runpy.run_path(str(tmp_path / "chat.py"))

    ours = project(RESEARCHER_URL=host(project().a2a_server.app))
    for name, module in vars(ours).items():
        monkeypatch.setitem(sys.modules, name, module)
    type_in(tmp_path, section("docs/recipes.md", "A chat"))
    chat(f"{REQUEST}\nMake it shorter.\n")
    assert capsys.readouterr().out.splitlines() == [SAMPLE_BRIEF, SAMPLE_BRIEF.split(". ")[0] + "."]
    with pytest.raises(ours.envelope.A2AError, match="cut off"):
        chat("Pydantic? [cut]\n")


def test_a_structured_answer(follow):
    mine = follow("A structured answer", researcher="findings_server")
    answer, brief = texts(mine)
    assert json.loads(answer)["answer"].startswith("LangGraph is") and brief == SAMPLE_BRIEF


@pytest.mark.parametrize("sent", [says('{"answer": "Ott', "length"), '{"answer": " "}', "Prose."])
def test_a_structured_answer_that_is_no_answer(follow, model, sent):
    model.script(sent)
    url = follow("A structured answer", researcher="findings_server").url
    assert http.post(url, json=ASK).status_code == 502
    assert len(model.requests) == 1 and model.refused == []


@pytest.mark.parametrize(
    ("heading", "server"), [("A second agent", "critic_server"), ("A struct", "findings_server")]
)
def test_a_new_server_uses_the_callers_model(follow, model, heading, server):
    model.script('{"answer": "Yes."}')
    url = follow(heading, researcher=server, A2A_MODELS="big").url
    assert http.post(url, json=ASK | {"model": "big"}).status_code == 200
    assert model.requests[0]["model"] == "big"


def ollama_says(text, cut=False):
    wanted = [{"function": {"name": "call_researcher", "arguments": {"query": "Otters?"}}}]
    message = {"role": "assistant", "content": text, "tool_calls": [] if text else wanted}
    return reply({"message": message, "done": True, "done_reason": "length" if cut else "stop"})


def claude_says(text, cut=False):
    wanted = {"type": "tool_use", "id": "1", "name": "call_researcher", "input": {"query": "?"}}
    block, reason = ({"type": "text", "text": text}, "end_turn") if text else (wanted, "tool_use")
    about = {"id": "1", "model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}
    return reply(about | {"content": [block], "stop_reason": "max_tokens" if cut else reason})


@pytest.mark.parametrize(("name", "it_says"), [("Ollama", ollama_says), ("Anthropic", claude_says)])
def test_another_model_class(follow, provider, monkeypatch, name, it_says):
    monkeypatch.delenv("OPENAI_BASE_URL")
    env = {"OLLAMA_HOST": provider.url, "ANTHROPIC_API_URL": provider.url, "ANTHROPIC_API_KEY": "k"}
    mine = follow("Another model", maker=name, **env)
    provider.script(it_says(""), it_says("Otters swim."), it_says(BRIEF), it_says("Ott", cut=True))
    assert texts(mine) == ["Otters swim.", BRIEF]
    assert "cut off" in http.post(mine.url, json=ASK).json()["message"]
    assert http.post(mine.url, json=ASK | {"hints": {"provider": "x"}}).status_code == 422


@pytest.mark.parametrize(("fields", "region"), [({"region": "eu"}, "eu"), ({}, "us")])
def test_a_new_field_passes_through_two_calls(follow, model, host, fields, region):
    mine = follow("A new field")
    url = host(mine.a2a_server.make_app(mine.writer_agent.writer_app, "writer", "Writes."))
    model.script(calls(), "Otters swim.", BRIEF)
    assert http.post(url, json=ASK | fields).json()["message"] == BRIEF
    assert model.requests[1]["messages"][0]["content"].startswith(f"Region: {region}")
    assert "Region" not in str(model.requests[2])


def test_the_writer_inside_your_app(follow, model, caplog):
    caplog.set_level("INFO", "a2a_tutorial")
    client = TestClient(follow("The writer inside").my_app.app)
    model.script(calls(), "Otters swim.", BRIEF, calls(), "Yes.", model_error(401, message="mine"))
    assert client.post("/brief", params={"topic": REQUEST}).json() == {"brief": BRIEF}
    assert client.post("/brief", params={"topic": " "}).status_code == 422

    failed = client.post("/brief?topic=otters")
    *_, asked, logged = caplog.messages
    assert failed.status_code == 502 and "mine" not in failed.text and "mine" in logged
    assert logged.split()[0] == asked.split()[0]  # the trace id


def test_the_test_file(processes, tmp_path):
    type_in(tmp_path, section("docs/recipes.md", "A test file"))
    (tmp_path / ".env").write_text("A2A_TOKEN=s3cret")
    assert "2 passed" in processes.run("-m", "pytest").out()


def test_the_references_call_of_the_writer(processes, stand_in, project, host):
    [code] = blocks_under("docs/reference.md", "The graphs", "python")
    url = host(project().a2a_server.app)
    assert processes.run("-c", code, RESEARCHER_URL=url).out() == SAMPLE_BRIEF + "\n"


def test_langgraph_json_names_both_graphs_and_leaves_the_dot_env_to_us(project):
    ours, file = project(), json.loads((ROOT / "langgraph.json").read_text("utf-8"))
    for name, place in file["graphs"].items():
        module, graph = place.removeprefix("./").split(".py:")
        assert getattr(getattr(ours, module), graph).get_graph().nodes.keys() > {"__start__"}, name
    assert list(file["graphs"]) == ["researcher", "writer"]
    assert "env" not in file  # it would mix the file's server with the shell's key
