"""The standard A2A examples: the server under the SDK's own client, the tool against any agent."""

import asyncio
import time

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.types import CancelTaskRequest, Role, SendMessageRequest, TaskState
from calling import failure_of
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
from helpers import ANSWER, RAW, http, model_error, reply, says, serve_app

from a2a_demo.serving import free_port
from examples.standard_a2a_server import app, card
from examples.standard_a2a_tool import standard_a2a_tool

TOOL_CALL = {"type": "tool_call", "id": "1", "name": "call_x", "args": {"query": "Why?"}}


@pytest.fixture(scope="module")
def url():
    with serve_app(app) as url:
        yield url


def request(text, context_id=None):
    message = new_text_message(text, context_id=context_id, role=Role.ROLE_USER)
    return SendMessageRequest(message=message)


def send(url, text, context_id=None, streaming=False):
    async def events():
        async with httpx.AsyncClient(trust_env=False, timeout=30) as own:
            client = await create_client(url, ClientConfig(streaming=streaming, httpx_client=own))
            return [event async for event in client.send_message(request(text, context_id))]

    return asyncio.run(events())


def test_it_streams_a_task(url, model):
    task, working, artifact, done = send(url, "Why?", streaming=True)
    assert task.HasField("task")
    assert working.status_update.status.state == TaskState.TASK_STATE_WORKING
    assert get_artifact_text(artifact.artifact_update.artifact) == ANSWER
    assert done.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def test_each_context_has_its_own_memory(url, model):
    for text, context_id in [("one", "a"), ("two", "b"), ("three", "a")]:
        send(url, text, context_id)
    seen = [[m["content"] for m in r["messages"][1:]] for r in model.requests]
    assert seen == [["one"], ["two"], ["one", ANSWER, "three"]]


@pytest.mark.parametrize(
    ("text", "sent", "state", "cause"),
    [
        ("", ANSWER, "REJECTED", "blank"),
        ("Why?", says(None, refusal=RAW), "REJECTED", "declined"),
        ("Why?", model_error(401), "FAILED", "OPENAI_API_KEY"),
        ("Why?", " ", "FAILED", "no text"),
    ],
)
def test_a_failure_is_a_task_state(url, model, text, sent, state, cause):
    model.script(sent)
    [event] = send(url, text)
    assert TaskState.Name(event.task.status.state) == f"TASK_STATE_{state}"
    assert cause in get_message_text(event.task.status.message) and RAW not in str(event)


def test_a_task_can_be_cancelled(url, model):
    async def cancel():
        async with httpx.AsyncClient(trust_env=False, timeout=30) as own:
            config = ClientConfig(streaming=False, polling=True, httpx_client=own)
            client = await create_client(url, config)
            [event] = [event async for event in client.send_message(request("Why?"))]
            return await client.cancel_task(CancelTaskRequest(id=event.task.id))

    model.script(model.hang)
    assert asyncio.run(cancel()).status.state == TaskState.TASK_STATE_CANCELED


def test_with_no_version_header_an_error_comes_with_200(url):
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Why?"}]}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    response = http.post(url, json=rpc)
    assert response.status_code == 200 and "0.3" in response.json()["error"]["message"]


def test_the_card_can_be_cached_and_names_the_callers_address(url):
    at = url + "/.well-known/agent-card.json"
    first = http.get(at, headers={"host": "agents.example"})
    assert first.json()["supportedInterfaces"][0]["url"] == "http://agents.example/"
    assert first.headers["cache-control"] == "max-age=300"
    held = {"if-none-match": first.headers["etag"]}
    assert http.get(at, headers=held | {"host": "agents.example"}).status_code == 304
    assert http.get(at, headers=held).json()["supportedInterfaces"][0]["url"] == url + "/"


@pytest.mark.parametrize(
    ("part", "refusal"),
    [
        ({"raw": "JVBERg==", "mediaType": "application/pdf"}, "application/pdf is not supported"),
        ({"raw": "JVBERg==", "filename": "a.pdf"}, "TASK_STATE_REJECTED"),
        ({"raw": "aGk=", "mediaType": "text/plain"}, "TASK_STATE_REJECTED"),
        ({"data": {"rows": 3}}, "TASK_STATE_REJECTED"),
    ],
)
def test_a_file_is_refused_not_dropped(url, model, part, refusal):
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Summarise this"}, part]}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    assert refusal in http.post(url, json=rpc, headers={"a2a-version": "1.0"}).text
    assert model.requests == []


def test_the_token(url, model, monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    assert "bearer" in http.get(url + "/.well-known/agent-card.json").json()["securitySchemes"]
    refused = failure_of(standard_a2a_tool("x", url, "?", token="other").invoke, TOOL_CALL)
    assert refused.startswith("A2A call failed (rejected)") and model.requests == []
    assert standard_a2a_tool("x", url, "?", token="s3cret").invoke(TOOL_CALL).content == ANSWER


def test_the_writer_uses_the_standard_server(url, example):
    code, out = example("standard_a2a_tool", url)
    assert code == 0 and out.startswith("Agent-to-agent protocols let")


def test_the_tool_outlasts_the_sdks_own_timeout_but_not_ours(url, model, monkeypatch):
    model.script(lambda _: time.sleep(7) or ANSWER)
    tool = standard_a2a_tool("x", url, "?")
    assert tool.invoke(TOOL_CALL).content == ANSWER
    monkeypatch.setenv("A2A_TIMEOUT", "0.2")
    assert "timed out" in failure_of(tool.invoke, TOOL_CALL)


def message(text):
    return {"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": text}]}


def task(state, said=None, artifact=None):
    status = {"state": f"TASK_STATE_{state}"} | ({"message": message(said)} if said else {})
    artifacts = [{"artifactId": "1", "parts": [{"text": artifact}]}] if artifact else []
    return {"result": {"task": {"id": "1", "status": status, "artifacts": artifacts}}}


OUTCOMES = {
    "a bare message": ({"result": {"message": message("hi")}}, "completed", "hi"),
    "an artifact": (task("COMPLETED", "Done.", "hi"), "completed", "hi"),
    "the status message": (task("COMPLETED", "hi"), "completed", "hi"),
    "still working": (task("WORKING"), "completed", "at last"),
    "no text": (task("COMPLETED"), "empty", "no text"),
    "a blank message": ({"result": {"message": message(" ")}}, "empty", "no text"),
    "failed halfway": (task("FAILED", "disk full", "Half"), "failed", "disk full"),
    "cancelled": (task("CANCELED"), "failed", "CANCELED"),
    "rejected": (task("REJECTED", "no"), "rejected", "no"),
    "asks back": (task("INPUT_REQUIRED", "Which?"), "rejected", "Which?"),
    "wants a login": (task("AUTH_REQUIRED"), "rejected", "AUTH_REQUIRED"),
    "an error with 200": ({"error": {"code": -32603, "message": "oops"}}, "failed", "oops"),
}


@pytest.mark.parametrize(("sent", "status", "text"), OUTCOMES.values(), ids=OUTCOMES)
def test_each_outcome_maps_to_one_of_our_statuses(sent, status, text):
    agent = FastAPI()
    agent.get("/.well-known/agent-card.json")(lambda: card(url))

    @agent.post("/")
    async def answer(request: Request):
        rpc = await request.json()
        later = {"result": task("COMPLETED", "at last")["result"]["task"]}
        return {"jsonrpc": "2.0", "id": rpc["id"]} | (later if rpc["method"] == "GetTask" else sent)

    with serve_app(agent) as url:
        tool = standard_a2a_tool("x", url, "?")
        if status == "completed":
            assert tool.invoke(TOOL_CALL).content == text
        else:
            failure = failure_of(tool.invoke, TOOL_CALL)
            assert failure.startswith(f"A2A call failed ({status})") and text in failure


def test_a_dead_agent_is_a_failed_call():
    url = f"http://127.0.0.1:{free_port()}"
    result = failure_of(standard_a2a_tool("x", url, "?").invoke, {"query": "Why?"})
    assert result.startswith(f"A2A call failed (failed): {url}")


def test_an_agent_that_offers_only_http_and_json():
    agent = FastAPI()
    agent.post("/message:send")(lambda: task("COMPLETED", "hi")["result"])

    @agent.get("/.well-known/agent-card.json")
    def describe():
        offered = {"url": url, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"}
        return card(url) | {"supportedInterfaces": [offered]}

    with serve_app(agent) as url:
        assert standard_a2a_tool("x", url, "?").invoke(TOOL_CALL).content == "hi"


def test_the_token_goes_only_to_the_origin_that_the_user_gave(peer):
    agent, seen = FastAPI(), []

    @agent.get("/.well-known/agent-card.json")
    def describe(http: Request):
        seen.append(http.headers.get("authorization"))
        return card(peer.url)

    peer.script(reply(b"small", content_encoding="gzip"))
    with serve_app(agent) as url:
        failure = failure_of(standard_a2a_tool("x", url, "?", token="s3cret").invoke, TOOL_CALL)
    assert seen == ["Bearer s3cret"] and "authorization" not in peer.headers[0]
    assert "the reply is compressed" in failure


LIST_TASKS = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "ListTasks",
    "params": {"includeArtifacts": True},
}


def test_a_caller_cannot_list_the_tasks_of_others(url, model):
    send(url, "Why?", "a-private-context")
    response = http.post(url, json=LIST_TASKS, headers={"a2a-version": "1.0"})
    assert response.json()["error"]["message"] == "this agent does not list tasks"
    assert "private" not in response.text


def test_with_no_token_another_machine_is_refused():
    response = TestClient(app, client=("192.0.2.7", 1)).post("/", json=LIST_TASKS)
    assert response.status_code == 401 and "A2A_TOKEN" in response.text
