"""a2a_server.py and access.py: who is answered, when work stops, and how a failure goes back."""

import asyncio
import logging
import re
import secrets
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import httpx
import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from helpers import ANSWER, ASK, RAW, calls, graph_of, http, model_error, says
from hypothesis import given
from hypothesis import strategies as st
from langgraph.types import Command
from lessons import TUTORIAL
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from a2a_demo.serving import free_port

LONG = "x" * 1000


@pytest.fixture
def serve(model, project, host, caplog):
    """Serves the researcher, or another graph, with these settings. Gives its module and `url`."""
    caplog.set_level(logging.INFO, "uvicorn.error")

    def start(graph=None, **env):
        server = project(**env).a2a_server
        server.url = host(server.make_app(graph, "mine", "Answers.") if graph else server.app)
        return server

    return start


def test_an_answer(serve, model, caplog):
    response = http.post(serve().url, json=ASK | {"trace_id": "t-1", "message": "a\n\x1b[2J"})
    expected = {"message": ANSWER, "version": 1, "status": "completed", "trace_id": "t-1"}
    assert response.json() == {"sender": "researcher", **expected}
    assert r"[t-1] 'test' asks 'a\n\x1b[2J'" in caplog.messages


def test_the_health_check_is_open_and_asks_no_model(serve, model):
    about = http.get(serve(A2A_TOKEN="s3cret", OPENAI_MODEL="small").url).json()
    assert about.pop("schema")["required"] == ["sender", "message"] and model.requests == []
    assert about.pop("description") == "Answers a factual question."
    assert about == {"name": "researcher", "models": ["small"], "version": 1}


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("Bearer s3cret", 200),
        ("bearer  s3cret", 200),
        ("Bearer s3cre", 401),
        ("s3cret", 401),
        ("Basic s3cret", 401),
    ],
)
def test_the_token(serve, model, caplog, header, code):
    url = serve(A2A_TOKEN="s3cret").url
    response = http.post(url, json=ASK, headers={"authorization": header})
    assert response.status_code == code and response.json()["trace_id"] in caplog.text
    assert len(model.requests) == (code == 200)


def test_a_token_that_is_not_ascii_is_refused_with_no_crash(serve):
    header = {"authorization": "Bearer sécret".encode()}
    assert http.post(serve(A2A_TOKEN="s3cret").url, json=ASK, headers=header).status_code == 401


def test_the_token_is_compared_in_constant_time(serve):
    url = serve(A2A_TOKEN="s3cret").url
    with mock.patch("secrets.compare_digest", wraps=secrets.compare_digest) as compare:
        http.post(url, json=ASK, headers={"authorization": "Bearer guess"})
    compare.assert_called_once_with(b"guess", b"s3cret")


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_a_new_route_needs_the_token(serve, method):
    server = serve(A2A_TOKEN="s3cret")
    server.app.add_api_route("/a2a/notes", lambda: "private", methods=[method])
    assert http.request(method, server.url + "/notes").status_code == 401
    assert http.request(method, server.url + "/notes", headers={"host": "x/a2a?"}).is_client_error
    token = {"authorization": "Bearer s3cret"}
    assert http.request(method, server.url + "/notes", headers=token).json() == "private"


@pytest.mark.parametrize(
    ("host", "headers", "code"),
    [
        ("testclient", {}, 200),
        ("::1", {}, 200),
        ("127.0.0.1", {"host": "localhost:8000"}, 200),
        ("127.0.0.1", {"host": "evil.example"}, 401),
        ("127.0.0.1", {"host": "a{b.evil.example"}, 401),
        ("192.0.2.7", {}, 401),
        ("127.0.0.1", {"x-forwarded-for": "127.0.0.1"}, 401),
        ("127.0.0.1", {"forwarded": "for=192.0.2.7"}, 401),
        ("127.0.0.1", {"x-real-ip": "192.0.2.7"}, 401),
    ],
)
def test_with_no_token_only_this_machine_is_answered(model, project, host, headers, code):
    client = TestClient(project().a2a_server.app, client=(host, 1))
    response = client.post("/a2a", json=ASK, headers=headers)
    assert response.status_code == code
    assert ("A2A_TOKEN" if code == 401 else ANSWER) in response.json()["message"]


def test_with_no_token_a_request_with_no_address_is_refused(model, project):
    """That is what a proxy's request looks like on a Unix socket."""
    assert (
        TestClient(project().a2a_server.app, client=None).post("/a2a", json=ASK).status_code == 401
    )


def test_the_health_check_is_open_under_a_prefix(model, project, host):
    mine = FastAPI()
    mine.mount("/agents/one", project(A2A_TOKEN="s3cret").a2a_server.app)
    url = host(mine).replace("/a2a", "/agents/one/a2a")
    assert (http.get(url).status_code, http.post(url, json=ASK).status_code) == (200, 401)


def test_a_loop_that_you_add_meets_langgraphs_cap(model, edited_project, host, caplog):
    loop = 'builder.add_edge("research", "research")'
    ours = edited_project("researcher_app =", f"{loop}\nresearcher_app =")
    model.script(*[ANSWER] * 30, model_error(400))
    assert http.post(host(ours.a2a_server.app), json=ASK).status_code == 502
    assert len(model.requests) == 25 and "Recursion limit of 25" in caplog.text


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"message": " "}, "blank"),
        ({"message": 7}, "body.message"),
        ({"message": "x" * 1_000_001}, "body.message"),
        ({"sender": ""}, "body.sender"),
        ({"sender": "x" * 65}, "body.sender"),
        ({"status": "done"}, "body.status"),
        ({"version": "1"}, "body.version"),
        ({"version": 2}, "body.version"),
        ({"trace_id": "a\nb"}, "body.trace_id"),
        ({"hints": {"messages": []}}, "body.hints"),
        ({"model": "huge"}, "model must be one of"),
        ({"region": "eu"}, "unknown fields: ['region']"),
    ],
)
def test_a_wrong_request_is_refused(serve, model, fields, named):
    response = http.post(serve().url, json=ASK | fields)
    assert (response.status_code, response.json()["status"]) == (422, "rejected")
    assert named in response.json()["message"] and model.requests == []


def test_a_field_that_you_add_has_a_strict_type(model, edited_project, host):
    ours = edited_project("    sender: str", "    count: int = 0\n    sender: str")
    url = host(ours.a2a_server.app)
    codes = [http.post(url, json=ASK | {"count": count}).status_code for count in (7, "7")]
    assert codes == [200, 422]


@pytest.mark.parametrize("fields", [{"message": LONG}, {LONG: 1}, {"hints": {LONG: 1}}])
def test_a_long_text_does_not_fill_the_log(serve, caplog, fields):
    response = http.post(serve().url, json=ASK | fields)
    assert "x" * 50 in caplog.text and "x" * 201 not in caplog.text + response.text


def test_a_body_that_is_too_large_or_not_json(serve):
    url = serve().url
    assert http.post(url, json=ASK | {"message": "x" * 2**20}).status_code == 413
    as_a_form = http.post(url, data=ASK)
    assert as_a_form.status_code == 422 and "content-type" in as_a_form.json()["message"]


def test_any_request_gets_an_envelope_and_one_line_of_log(serve, caplog):
    server = serve()
    values = st.recursive(
        st.none() | st.integers() | st.text(), lambda v: st.dictionaries(st.text(), v)
    )
    names = st.sampled_from([*server.A2AMessage.model_fields]) | st.text()

    @given(st.dictionaries(names, values, max_size=2))
    def check(fields):
        response = http.post(server.url, json=ASK | fields)
        reply = server.A2AMessage.model_validate_json(response.content)
        assert (response.status_code, reply.status) in [(200, "completed"), (422, "rejected")]
        assert reply.trace_id and caplog.messages[-1].isprintable()

    check()


def test_the_callers_model_and_hints(serve, model):
    wanted = {"model": "big", "hints": {"prompt_cache_key": "k"}}
    url = serve(OPENAI_MODEL="small", A2A_MODELS="big").url
    http.post(url, json=ASK | wanted)
    http.post(url, json=ASK)
    sent = [(each["model"], each.get("prompt_cache_key")) for each in model.requests]
    assert sent == [("big", "k"), ("small", None)]


def test_a_busy_model_is_a_502_with_one_trace_id(serve, model, caplog):
    model.script(model_error(429))
    response = http.post(serve().url, json=ASK)
    assert response.status_code == 502 and RAW not in response.text
    asked, failed = [line for line in caplog.messages if response.json()["trace_id"] in line]
    assert "asks" in asked and RAW in failed


def test_a_crash_is_only_in_the_log(serve, caplog):
    async def crash(state):
        raise TimeoutError("password=hunter2 key-12345")  # not our deadline, so not a 504

    response = http.post(serve(graph_of(crash), OPENAI_API_KEY="key-12345").url, json=ASK)
    assert response.status_code == 502 and "hunter2" not in response.text
    assert re.search(r"line \d+, in crash", caplog.text) and "hunter2 ***" in caplog.text
    assert "key-12345" not in caplog.text
    assert list(response.json()) == ["sender", "message", "version", "status", "trace_id"]


def test_many_requests_wait_for_the_model_at_once(serve, model):
    crowd = threading.Barrier(50, timeout=20)
    model.script(lambda _: (crowd.wait(), says(ANSWER))[1])
    url = serve().url
    with ThreadPoolExecutor(50) as pool:
        answers = pool.map(lambda _: http.post(url, json=ASK).json()["message"], range(50))
    assert list(answers) == [ANSWER] * 50


def test_a_mounted_app_needs_the_token_and_the_docs_do_not(serve):
    server, mounted = serve(A2A_TOKEN="s3cret"), FastAPI()
    mounted.get("/a2a")(lambda: "private")

    @mounted.websocket("/live")
    async def live(line: WebSocket):
        await line.accept()
        await line.send_text("private")

    server.app.mount("/mine", mounted)
    root, token = server.url.removesuffix("/a2a"), {"authorization": "Bearer s3cret"}
    assert http.get(root + "/mine/a2a").status_code == 401
    assert http.get(root + "/mine/a2a", headers=token).json() == "private"

    live_url = root.replace("http", "ws") + "/mine/live"
    with pytest.raises(InvalidStatus, match="403"):
        connect(live_url)
    with connect(live_url, additional_headers=token) as line:
        assert line.recv() == "private"

    assert http.get(root + "/docs").status_code == 200
    assert "HTTPBearer" in http.get(root + "/openapi.json").text


@pytest.mark.parametrize("length", [b"content-length: 100", b"transfer-encoding: chunked"])
def test_a_stranger_is_refused_before_the_body_has_come(serve, length):
    port = httpx.URL(serve(A2A_TOKEN="s3cret").url).port
    with socket.create_connection(("127.0.0.1", port), timeout=20) as caller:
        caller.sendall(b"POST /a2a HTTP/1.1\r\nhost: localhost\r\n%s\r\n\r\n50\r\n{" % length)
        assert caller.recv(100).startswith(b"HTTP/1.1 401")


def test_a_graph_that_loops_stops_at_the_deadline(serve):
    steps, deadlines, real_timeout = [], [], asyncio.timeout

    def timeout(seconds):
        deadlines.append(real_timeout(seconds))
        return deadlines[-1]

    async def again(state):
        steps.append(asyncio.current_task())
        if len(steps) == 3:  # the time runs out here, however slow this machine is
            deadlines[0].reschedule(0)
            await asyncio.sleep(20)
        return Command(goto="step" if len(steps) < 5 else [])

    server = serve(graph_of(again))
    server.asyncio = mock.Mock(timeout=timeout)
    response = http.post(server.url, json=ASK)
    assert (response.status_code, response.json()["status"]) == (504, "failed")
    assert len(steps) == 3 and all(step.done() for step in steps)


def test_a_model_that_never_answers_is_a_504(serve, model):
    model.script(model.hang)
    assert http.post(serve(A2A_TIMEOUT="0.3").url, json=ASK).status_code == 504
    model.released.set()


def test_two_writers_that_call_each_other_stop_after_four_agents(project, model, host):
    model.script(calls())
    ports = [free_port(), free_port()]
    for port, other in (ports, ports[::-1]):
        ours = project(RESEARCHER_URL=f"http://127.0.0.1:{other}/a2a")
        url = host(ours.a2a_server.make_app(ours.writer_agent.writer_app, "researcher", "?"), port)
    response = http.post(url, json=ASK | {"trace_id": "t-1"})
    assert (response.status_code, response.json()["message"]) == (508, ours.envelope.LOOP)
    assert len(model.requests) == 4


def test_the_example_on_the_docs_page_works(serve):
    url = serve().url
    described = http.get(url.replace("/a2a", "/openapi.json")).json()
    [example] = described["components"]["schemas"]["A2AMessage"]["examples"]
    assert http.post(url, json=example).json()["message"] == ANSWER


def test_the_docs_say_that_a_failure_is_an_envelope(serve):
    described = http.get(serve().url.replace("/a2a", "/openapi.json")).json()
    responses = described["paths"]["/a2a"]["post"]["responses"]
    schemas = {code: each["content"]["application/json"] for code, each in responses.items()}
    envelope = {"schema": {"$ref": "#/components/schemas/A2AMessage"}}
    assert schemas == {"200": envelope, "default": envelope}


@pytest.mark.filterwarnings("ignore:(?s).*on_event is deprecated")
def test_code_under_on_event_runs(model, project):
    app, ran = project().a2a_server.app, []
    for event in ("startup", "shutdown"):
        app.on_event(event)(lambda event=event: ran.append(event))
    with TestClient(app):
        assert ran == ["startup"]
    assert ran == ["startup", "shutdown"]


@pytest.mark.parametrize(
    ("words", "sent"),
    [
        ("", "a step failed, and did not say why"),
        (" \n", "a step failed, and did not say why"),
        ("x" * 1_000_001, "x" * 10_000),
        (KeyError("city"), "'city'"),
    ],
    ids=["empty", "blank", "long", "no text"],
)
def test_any_a2a_error_goes_back_as_an_envelope(model, project, host, words, sent):
    def step(state):
        raise server.A2AError(words)

    server = project().a2a_server
    response = http.post(host(server.make_app(graph_of(step), "mine", "Answers.")), json=ASK)
    assert (response.status_code, response.json()["message"]) == (502, sent)


def test_the_content_type_of_the_tutorials_powershell_command(serve, model):
    content_type = re.search('-ContentType "(.*?)"', TUTORIAL)[1]
    body = '{"sender": "me", "message": "Café 潮汐?"}'.encode()
    http.post(serve().url, content=body, headers={"content-type": content_type})
    assert "charset=utf-8" in content_type
    assert model.requests[0]["messages"][-1]["content"] == "Café 潮汐?"
