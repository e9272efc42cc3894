"""The standard A2A examples: the server under the SDK's own client, the tool against any agent."""

import asyncio
import json
import re
import shutil
import sys

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_data_parts, get_message_text, new_text_message
from a2a.types import CancelTaskRequest, Role, SendMessageRequest, TaskState
from fastapi import FastAPI, Response
from fastapi.testclient import TestClient
from helpers import (
    ANSWER,
    BRIEF,
    RAW,
    call,
    calls,
    graph_of,
    http,
    model_error,
    reply,
    run_file,
    says,
    wait_until,
)
from langgraph.types import Command
from lessons import PART_TWO, blocks_in
from processes import ROOT

from a2a_demo.serving import free_port

V1 = {"a2a-version": "1.0"}
FILE = {"raw": "JVBERg==", "filename": "report.pdf"}


@pytest.fixture
def example(model, project):
    """Gives the names in a file of examples/, with these settings."""

    def load(name, run_name=None, **env):
        return run_file(ROOT / f"examples/standard_a2a_{name}.py", project(**env), run_name)

    return load


@pytest.fixture
def url(host, example):  # in this order, a model that hangs is released before the server stops
    return host(example("server")["app"]).removesuffix("/a2a")


@pytest.fixture
def ask(example):
    """The tool's answer, or its error with the cause."""

    def ask(url, token="", **env):
        names = example("tool", **env)
        try:
            return names["standard_a2a_tool"]("agent", url, "?", token=token).invoke("Why?")
        except names["NoResearchError"] as error:
            return f"error: {names['with_cause'](error)}"

    return ask


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def message(text, *parts, role="ROLE_USER"):
    return {"messageId": "1", "role": role, "parts": [{"text": text}, *parts]}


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
    task, working, answered, artifact, done = send(url, "Why?", streaming=True)
    assert task.HasField("task")
    assert working.status_update.status.state == TaskState.TASK_STATE_WORKING
    assert get_data_parts(answered.status_update.status.message.parts) == [{"answer": ANSWER}]
    assert get_artifact_text(artifact.artifact_update.artifact) == ANSWER
    assert done.status_update.status.state == TaskState.TASK_STATE_COMPLETED


def test_each_context_has_its_own_memory(url, model):
    for text, context_id in [("one", "a"), ("two", "b"), ("three", "a")]:
        send(url, text, context_id)
    seen = [[m["content"] for m in r["messages"][1:]] for r in model.requests]
    assert seen == [["one"], ["two"], ["one", ANSWER, "three"]]


def test_a_question_that_failed_is_forgotten(url, model):
    model.script("First.", model_error(400), "Third.")
    for text in ("one", "two", "three"):
        send(url, text, "a")
    assert [m["content"] for m in model.requests[2]["messages"][1:]] == ["one", "First.", "three"]


def test_the_researchers_own_cap_holds(project, model, host):
    steps, ours = [], project()
    looping = graph_of(lambda _: steps.append(1) or Command(goto="step"))
    ours.researcher_agent.researcher_app = looping.with_config(recursion_limit=3)
    app = run_file(ROOT / "examples/standard_a2a_server.py", ours)["app"]
    [event] = send(host(app).removesuffix("/a2a"), "Why?")
    assert event.task.status.state == TaskState.TASK_STATE_FAILED and len(steps) == 3


@pytest.mark.parametrize(
    ("text", "sent", "state", "cause"),
    [
        ("", ANSWER, "REJECTED", "blank"),
        ("Why?", says(None, refusal=RAW), "REJECTED", "declined"),
        ("Why?", model_error(401), "FAILED", "set OPENAI_API_KEY"),
        ("Why?", " ", "FAILED", "no text"),
    ],
)
def test_a_failure_is_a_task_state(url, model, text, sent, state, cause):
    model.script(sent)
    [event] = send(url, text)
    assert TaskState.Name(event.task.status.state) == f"TASK_STATE_{state}"
    assert cause in get_message_text(event.task.status.message) and RAW not in str(event)


def test_a_task_can_be_cancelled_and_is_then_forgotten(url, model):
    async def cancel():
        async with httpx.AsyncClient(trust_env=False, timeout=30) as own:
            config = ClientConfig(streaming=False, polling=True, httpx_client=own)
            client = await create_client(url, config)
            [event] = [event async for event in client.send_message(request("Why?", "a"))]
            await asyncio.to_thread(wait_until, lambda: model.requests)
            return await client.cancel_task(CancelTaskRequest(id=event.task.id))

    model.script(model.hang)
    assert asyncio.run(cancel()).status.state == TaskState.TASK_STATE_CANCELED
    model.released.set()
    send(url, "How?", "a")
    assert [message["content"] for message in model.requests[1]["messages"][1:]] == ["How?"]


def test_the_tutorials_standard_message_needs_the_version_header(url):
    *_, sent = [json.loads(text) for kind, text in blocks_in(PART_TWO) if kind == "json"]
    assert ANSWER in http.post(url, json=sent, headers=V1).text
    response = http.post(url, json=sent)
    assert response.status_code == 200 and "0.3" in response.json()["error"]["message"]


def test_a_client_of_version_0_3(example, host, model):
    url = host(example("server", A2A_TOKEN="s3cret")["app"]).removesuffix("/a2a")
    card = http.get(url + "/.well-known/agent-card.json").json()
    assert (card["url"], card["preferredTransport"]) == (url + "/", "JSONRPC")
    assert [each["protocolVersion"] for each in card["supportedInterfaces"]] == ["1.0", "0.3"]

    question = {"messageId": "1", "role": "user", "parts": [{"kind": "text", "text": "Why?"}]}
    sent, token = rpc("message/send", message=question), {"authorization": "Bearer s3cret"}
    for version in ({}, V1):
        refused = http.post(url, json=sent, headers=version)
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    task = http.post(url, json=sent, headers=token).json()["result"]
    assert task["status"]["state"] == "completed"
    assert task["artifacts"][0]["parts"] == [{"kind": "text", "text": ANSWER}]
    for method in ("tasks/list", "ListTasks"):
        assert "result" not in http.post(url, json=rpc(method), headers=token).json()


@pytest.mark.parametrize("method", ["message/stream", "tasks/get"])
def test_a_client_that_reads_no_artifact_finds_the_answer_in_a_message(url, method):
    """CrewAI speaks version 0.3. If it trusts our status, it joins all the text that it gets."""
    question = {"messageId": "1", "role": "user", "parts": [{"kind": "text", "text": "Why?"}]}
    if method == "message/stream":
        sent = http.post(url, json=rpc(method, message=question))
        events = [json.loads(data)["result"] for data in re.findall("data: (.*)", sent.text)]
        messages = [e["status"]["message"] for e in events if "message" in e.get("status", {})]
    else:
        started = http.post(url, json=rpc("message/send", message=question)).json()["result"]
        sent = http.post(url, json=rpc(method, id=started["id"]))
        messages = sent.json()["result"]["history"]

    [ours] = [each for each in messages if each["role"] == "agent"]
    assert ours["parts"] == [{"kind": "data", "data": {"answer": ANSWER}}] and ours["contextId"]
    assert re.findall(r'"text": ?"(Otters.*?)"', sent.text) == [ANSWER]


def test_a_client_of_version_1_0_chooses_that(example, host, ask):
    app, seen = example("server")["app"], set()

    async def recording(scope, receive, send):
        if scope.get("method") == "POST":
            seen.add(dict(scope["headers"])[b"a2a-version"])
        await app(scope, receive, send)

    assert ask(host(recording).removesuffix("/a2a")) == ANSWER and seen == {b"1.0"}


def test_a_question_sees_the_one_that_is_still_running(url, model):
    def start(text):
        question = message(text) | {"contextId": "a", "messageId": text}
        sent = rpc("SendMessage", message=question, configuration={"returnImmediately": True})
        assert "task" in http.post(url, json=sent, headers=V1).json()["result"]

    model.script(model.hang, ANSWER)
    start("one")
    wait_until(lambda: model.requests)
    start("two")
    send(url, "other", "b")
    model.released.set()
    wait_until(lambda: len(model.requests) == 3)
    assert [m["content"] for m in model.requests[2]["messages"][1:]] == ["one", ANSWER, "two"]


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
    sent = rpc("SendMessage", message=message("Summarise this", part))
    assert refusal in http.post(url, json=sent, headers=V1).text and model.requests == []


def test_the_card_is_open_and_the_rest_needs_the_token(example, host, ask, model):
    url = host(example("server", A2A_TOKEN="s3cret")["app"]).removesuffix("/a2a")
    assert "bearer" in http.get(url + "/.well-known/agent-card.json").json()["securitySchemes"]
    assert "401" in ask(url, "other") and model.requests == []
    assert ask(url, "s3cret") == ANSWER


def test_with_no_token_another_machine_is_refused(example):
    response = TestClient(example("server")["app"], client=("192.0.2.7", 1)).post("/")
    assert response.status_code == 401 and "A2A_TOKEN" in response.text


def test_a_caller_cannot_list_the_tasks_of_others(url):
    send(url, "Why?", "a-private-context")
    response = http.post(url, json=rpc("ListTasks", includeArtifacts=True), headers=V1)
    assert response.json()["error"]["message"] == "this agent does not list tasks"
    assert "private" not in response.text


def test_the_depth_limit_holds_across_a_standard_call(url, example, model):
    names = example("tool")
    tool = names["standard_a2a_tool"]("agent", url, "?")
    assert tool.invoke("Why?", {"configurable": {"a2a_depth": 3}}) == ANSWER
    with pytest.raises(names["NoResearchError"]) as raised:
        tool.invoke("Why?", {"configurable": {"a2a_depth": 4}})
    assert "in a loop" in str(raised.value.__cause__) and len(model.requests) == 1


@pytest.fixture
def script(example, monkeypatch, capsys):
    """Runs the tool as a script with a token, and gives what it printed."""

    def run(address):
        monkeypatch.setattr(sys, "argv", ["tool", address])
        example("tool", "__main__", A2A_TOKEN="s3cret")
        return capsys.readouterr().out

    return run


def test_the_script_sends_the_token_to_this_machine(example, host, script):
    url = host(example("server", A2A_TOKEN="s3cret")["app"]).removesuffix("/a2a")
    assert script(url) == ANSWER + "\n"


@pytest.mark.parametrize("name", ["far.invalid", "testserver"])
def test_the_script_sends_no_token_to_another_machine(host, script, monkeypatch, name):
    seen, proxy = [], FastAPI()

    @proxy.middleware("http")
    async def record(request, _):
        seen.append(request.headers.get("authorization"))
        return Response(status_code=404)

    monkeypatch.setenv("HTTP_PROXY", host(proxy).removesuffix("/a2a"))  # so no request leaves
    with pytest.raises(SystemExit, match="The call to the researcher failed"):
        script(f"http://{name}")
    assert seen == [None]


def test_the_tool_can_go_in_the_writers_tools(url, model, processes):
    shutil.copytree(ROOT / "examples", processes.folder / "examples")
    tools = f"""from examples.standard_a2a_tool import standard_a2a_tool
TOOLS = [standard_a2a_tool("expert", "{url}", "Answers a question.")]"""
    code = (ROOT / "writer_agent.py").read_text("utf-8").replace("TOOLS = [call_researcher]", tools)
    (processes.folder / "writer_agent.py").write_text(code, "utf-8")
    model.script(calls(call(name="call_expert")), ANSWER, BRIEF)
    writer = processes.run(shutil.copy(ROOT / "run_writer.py", processes.folder))
    assert writer.out() == BRIEF + "\n", writer.err()


def test_a_slow_agent_and_a_dead_one(url, model, ask):
    model.script(model.hang)
    assert ask(url, A2A_TIMEOUT="0.2").endswith("too slow: increase A2A_TIMEOUT")
    assert "The call to the agent failed" in ask(f"http://127.0.0.1:{free_port()}")


@pytest.fixture
def agent(host, peer, example):
    """Serves an Agent Card that sends its callers to `peer`."""

    def start(binding):
        app, about = FastAPI(), example("server")["card"](peer.url)
        about["supportedInterfaces"][0]["protocolBinding"] = binding
        app.get("/.well-known/agent-card.json")(lambda: about)
        return host(app).removesuffix("/a2a")

    return start


def task(state, said=None, *parts):
    status = {"state": f"TASK_STATE_{state}"} | ({"message": message(said)} if said else {})
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    artifacts = [{"artifactId": "1", "parts": parts}] if parts else []
    return {"result": {"task": {"id": "1", "status": status, "artifacts": artifacts}}}


@pytest.mark.parametrize(
    ("sent", "outcome"),
    [
        ({"result": {"message": message("hi", role="ROLE_AGENT")}}, "^hi$"),
        (task("COMPLETED", "Done.", "hi"), "^hi$"),
        (task("COMPLETED", "hi"), "^hi$"),
        (task("COMPLETED", "Done.", {"data": {"price": 42}}), r'^{"price": 42(\.0)?}$'),
        (task("COMPLETED", "Done.", "Orders:", {"data": 0}), r"^Orders:\n0(\.0)?$"),
        (task("COMPLETED", "Done.", {"data": {}}), "^error.*no text"),
        (task("COMPLETED", "Done.", " "), "^error.*no text"),
        (task("COMPLETED", "Done.", "It costs 12", "50 euros."), r"^It costs 1250 euros\.$"),
        (task("COMPLETED", "Done.", "See the report.", FILE), "^error.*has a file"),
        ({"result": {"message": message("See the report.", FILE)}}, "^error.*has a file"),
        (task("WORKING"), "^at last$"),
        (task("COMPLETED"), "^error.*no text"),
        ({"result": {"message": message(" ", role="ROLE_AGENT")}}, "^error.*no text"),
        (task("FAILED", "disk full", "Half"), "^error.*disk full"),
        (task("CANCELED"), "^error.*CANCELED"),
        (task("REJECTED", "no"), "^error.*REJECTED: no"),
        (task("INPUT_REQUIRED", "Which?"), "^error.*Which"),
        (task("AUTH_REQUIRED"), "^error.*AUTH_REQUIRED"),
        ({"error": {"code": -32603, "message": "oops"}}, "^error.*oops"),
    ],
)
def test_only_a_completed_reply_with_text_or_data_is_an_answer(agent, peer, ask, sent, outcome):
    later = {"result": task("COMPLETED", "at last")["result"]["task"]}
    peer.script(*[reply({"jsonrpc": "2.0", "id": 1} | each) for each in (sent, later)])
    assert re.search(outcome, ask(agent("JSONRPC")))


def test_the_token_goes_only_to_the_origin_that_the_user_gave(agent, peer, ask):
    peer.script(reply(task("COMPLETED", "hi")["result"]))
    assert ask(agent("HTTP+JSON"), "s3cret") == "hi" and "authorization" not in peer.headers[0]
