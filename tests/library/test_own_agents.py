"""examples/own_agents.py: its search, its structured answer, and its supervisor's stream."""

import asyncio
import json
import runpy

import pytest
from helpers import ASK, Scripted, call, calls, http, reply, serve_app
from hypothesis import given
from hypothesis import strategies as st
from processes import ROOT

from a2a_demo import model as stand_in_model
from a2a_demo.serving import free_port, serve_in_background

OTTERS, BEAVERS = "Otters hold hands while they sleep.", "Beavers build dams near the café."


@pytest.fixture
def load(stand_in, tmp_path, monkeypatch):
    (tmp_path / "river").mkdir()
    (tmp_path / "otters.md").write_text(f"{OTTERS}\n\nIt is the end.", "utf-8-sig")
    (tmp_path / "river/BEAVERS.TXT").write_bytes(f"Moss.\r\n\r\n{BEAVERS}\r\n".encode())
    (tmp_path / "otters.py").write_text("otters = 'not a document'")
    monkeypatch.setenv("NOTES_FOLDER", str(tmp_path))
    return lambda: runpy.run_path(str(ROOT / "examples/own_agents.py"))


@pytest.fixture
def url(load):
    with serve_app(load()["app"]) as url:
        yield url + "/a2a"


@pytest.fixture
def supervisors_model(monkeypatch):
    """Gives the supervisor a model that streams these messages in turn."""

    def script(*turns):
        left = list(turns)

        def respond(path, headers, body):
            return stand_in_model.completion(json.loads(body), *left.pop(0))

        monkeypatch.setenv("OPENAI_BASE_URL", serve_in_background(respond) + "/v1")

    return script


@pytest.mark.parametrize(
    ("question", "findings", "file"),
    [
        ("What does an otter do?", OTTERS, "otters.md"),
        ('text: NOT "beaver* (', BEAVERS, "river/BEAVERS.TXT"),
    ],
)
def test_the_findings_come_with_their_files(url, question, findings, file):
    reply = http.post(url, json=ASK | {"message": question}).json()
    assert json.loads(reply["message"]) == {"findings": findings, "files": [file]}


def test_a_model_that_keeps_searching_still_answers(load, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "stand-in-loop")
    result = asyncio.run(load()["researcher"].ainvoke({"messages": ["Otters?"]}))
    assert [m.type for m in result["messages"]].count("tool") == 3
    assert result["structured_response"].findings == OTTERS


def test_any_query_is_text(load):
    search = load()["search"]

    @given(st.lists(st.text() | st.sampled_from([*'"*^:()-+{}_', " NOT ", " NEAR(", " AND "])))
    def finds_otters(pieces):
        assert OTTERS in asyncio.run(search.ainvoke("".join(pieces) + " otters"))
        asyncio.run(search.ainvoke("".join(pieces)))

    finds_otters()


def test_the_supervisor_streams_and_names_its_sources(url, example, monkeypatch):
    shown = []
    monkeypatch.setattr(
        "a2a_common.command_line.print_brief", lambda text, end="\n": shown.append(text + end)
    )
    assert example("own_agents", "Otters?", "--url", url)[0] == 0
    assert "".join(shown) == f"{OTTERS}\nSources: otters.md\n" and " hands" in shown


def test_by_default_it_searches_the_docs(stand_in, example):
    with serve_app(runpy.run_path(str(ROOT / "examples/own_agents.py"))["app"]) as url:
        code, out = example("own_agents", "--url", url + "/a2a")
    assert code == 0 and ".md" in out.partition("\nSources: ")[2]


def test_no_hit_means_no_token(url, example):
    error, out = example("own_agents", "Who is the king?", "--url", url)
    assert "search found nothing" in error and out == ""


def test_a_dead_researcher_means_no_token(example):
    error, out = example("own_agents", "--url", f"http://127.0.0.1:{free_port()}/a2a")
    assert "A2A call failed" in error and "cannot connect" in error and out == ""


def test_an_answer_from_memory_means_no_token(url, example, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "stand-in-lazy")
    error, out = example("own_agents", "Otters?", "--url", url)
    assert error.endswith("No source was asked") and out == ""


def test_another_researcher_means_no_token(example, researcher_url):
    error, out = example("own_agents", "--url", researcher_url)
    assert "Findings" in error and out == ""


@pytest.mark.parametrize("last", [({"content": " "},), ({"content": "Otters ho"}, "length")])
def test_a_stream_that_ends_badly_is_an_error(url, example, supervisors_model, last):
    wanted = call('{"query": "otters"}')
    supervisors_model(({"content": "Surely", "tool_calls": [wanted]},), last)
    error, out = example("own_agents", "--url", url)
    assert error.endswith("empty or cut off") and out == last[0]["content"]


def test_an_empty_folder_is_named(load, monkeypatch, tmp_path):
    monkeypatch.setenv("NOTES_FOLDER", str(tmp_path / "missing"))
    with serve_app(load()["app"]) as url:
        assert "check NOTES_FOLDER" in http.post(url + "/a2a", json=ASK).json()["message"]


def events(*sent):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in sent)
    return 200, {"content-type": "text/event-stream"}, text.encode()


def responses_api(status):
    """A model on the Responses API. It makes a call, and then streams an answer with `status`."""
    wanted = {"type": "function_call", "call_id": "1", "name": "call_researcher"}
    wanted["arguments"] = '{"query": "otters"}'
    response = {"id": "resp_1", "model": "test", "status": "completed", "output": []}
    delta = {"type": "response.output_text.delta", "output_index": 0, "content_index": 0}
    end = response | {"status": status, "incomplete_details": {"reason": "max_output_tokens"}}
    answer = events(delta | {"delta": "Otters ho"}, {"type": f"response.{status}", "response": end})
    return [reply(response | {"output": [wanted]}), answer]


NO_REASON = events(
    {"choices": [{"index": 0, "delta": {"role": "assistant", "content": "Otters ho"}}]}
)


@pytest.mark.parametrize(
    ("script", "on_openai", "whole"),
    [
        (responses_api("completed"), True, True),
        (responses_api("incomplete"), True, False),
        ([calls(call('{"query": "otters"}')), NO_REASON], False, False),
    ],
    ids=["completed", "incomplete", "no reason"],
)
def test_only_a_finished_stream_gets_its_sources(
    url, example, monkeypatch, script, on_openai, whole
):
    with Scripted(*script) as provider:
        monkeypatch.setenv("HTTP_PROXY", provider.url)  # so OpenAI's address leads to the script
        base_url = "http://api.openai.com" if on_openai else provider.url
        monkeypatch.setenv("OPENAI_BASE_URL", base_url + "/v1")
        error, out = example("own_agents", "--url", url)
    if whole:
        assert (error, out) == (0, "Otters ho\nSources: otters.md\n")
    else:
        assert error.endswith("empty or cut off") and out == "Otters ho"


def test_a_file_that_is_not_utf_8_is_named(url, tmp_path):
    (tmp_path / "old.txt").write_bytes(OTTERS.encode("utf-16"))
    assert "cannot read 'old.txt': save it as UTF-8" in http.post(url, json=ASK).json()["message"]
