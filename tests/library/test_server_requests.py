"""What the server makes of each request."""

import json
import re
import socket

import pytest
from helpers import ANSWER, ASK, http, wait_until

from a2a_common.envelope import A2AMessage
from a2a_demo.serving import JSON


def body(**fields):
    return json.dumps(ASK | fields).encode()


def test_two_fields_are_a_whole_request(researcher_url, model, logged):
    response = http.post(researcher_url, json=ASK)
    sent = response.json()
    assert sent.pop("trace_id") in logged() and response.status_code == 200
    assert sent == {"sender": "researcher", "message": ANSWER, "version": 1, "status": "completed"}
    assert model.requests[0]["messages"][-1] == {"role": "user", "content": "What is A2A?"}


BAD_REQUESTS = {
    "no message": (b'{"sender": "test"}', "message: Field required"),
    "no sender": (b'{"message": "hi"}', "sender: Field required"),
    "blank": (body(message=" \t\n"), "message: String should not be blank"),
    "a number": (body(message=42), "message: "),
    "empty sender": (body(sender=""), "sender: "),
    "long sender": (body(sender="x" * 5000), "sender: "),
    "version 2": (body(version=2), "got version 2, but this side speaks 1"),
    "huge version": (body(version=10**3000), "but this side speaks 1"),
    "version true": (body(version=True), "version: "),
    "version null": (body(version=None), "version: "),
    "trace id with a space": (body(trace_id="a b"), "trace_id: "),
    "trace id with a line break": (body(trace_id="a\n"), "trace_id: "),
    "long trace id": (body(trace_id="a" * 65), "trace_id: "),
    "hints as a list": (body(hints=[]), "hints: "),
    "hints with a model": (body(hints={"model": "dear"}), "prompt_cache_key"),
    "hints with messages": (body(hints={"messages": []}), "prompt_cache_key"),
    "a model not allowed": (body(model="dear"), "gpt-5.4-mini"),
    "an empty model": (body(model=""), "gpt-5.4-mini"),
    "an unknown field": (body(region="eu"), "unknown fields: region"),
    "nothing": (b"", "not JSON"),
    "broken JSON": (b'{"sender": ', "not JSON"),
    "quotes lost in a shell": (b"{sender:test,message:hi}", "not JSON"),
    "NaN": (body(hints={"provider": float("nan")}), "not JSON"),
    "lone surrogate": (body(message="\ud800"), "not JSON"),
    "nested": (b"[" * 5000, "not JSON"),
    "Latin-1": ('{"sender": "a", "message": "café"}'.encode("latin-1"), "UTF-8"),
    "UTF-16": (body().decode().encode("utf-16"), "UTF-8"),
    "a list": (b"[]", "body: "),
}


@pytest.mark.parametrize(("content", "cause"), BAD_REQUESTS.values(), ids=BAD_REQUESTS)
def test_a_bad_request_is_rejected_with_no_model_call(researcher_url, model, content, cause):
    response = http.post(researcher_url, content=content, headers=JSON)
    sent = A2AMessage.model_validate_json(response.content)
    code = 400 if cause in ("not JSON", "UTF-8") else 422
    assert (response.status_code, sent.status) == (code, "rejected")
    assert cause in sent.message and len(sent.message) < 350
    assert model.requests == []


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_a_missing_content_type_is_named(researcher_url, kind):
    response = http.post(researcher_url, content=body(), headers=kind and {"content-type": kind})
    assert (response.status_code, response.json()["status"]) == (415, "rejected")
    assert "content-type: application/json" in response.json()["message"]


def test_text_stays_intact(researcher_url, model):
    text = "Où est le café?\r\n日本語 🦦"
    model.script(lambda request: request["messages"][-1]["content"])
    content = json.dumps(ASK | {"message": text}, ensure_ascii=False, indent=1).replace(
        "\n", "\r\n"
    )
    headers = {"content-type": "Application/JSON; charset=utf-8"}
    response = http.post(researcher_url, content=content.encode("utf-8-sig"), headers=headers)
    assert response.json()["message"] == text


def test_null_means_absent(researcher_url, model):
    extra = {"trace_id": None, "model": None, "hints": None}
    assert http.post(researcher_url, json=ASK | extra).json()["message"] == ANSWER


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_has_all_come(researcher_url, chunked):
    size = b"transfer-encoding: chunked" if chunked else b"content-length: 50000000"
    with connect(researcher_url) as connection:
        connection.sendall(HEAD + size + b"\r\n\r\n")
        connection.sendall(b"110000\r\n" + b" " * 0x110000 if chunked else b"")
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_caller_that_hangs_up_is_one_log_line(researcher_url, logged, caplog):
    with connect(researcher_url) as connection:
        connection.sendall(HEAD + b"content-length: 99\r\n\r\n{")
    wait_until(lambda: "the caller hung up" in logged(), 10)
    assert http.get(researcher_url).is_success  # by now, the server has finished with the first
    [line] = [record.getMessage() for record in caplog.records if record.name != "httpx"]
    assert re.fullmatch(r"\[\w{9}\] researcher replies: failed, the caller hung up", line)


HEAD = b"POST /a2a HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n"


def connect(url):
    return socket.create_connection(("127.0.0.1", int(url.split(":")[2].split("/")[0])), 10)


@pytest.mark.parametrize(
    "given",
    [None, b"Bearer wrong", b"Bearer", b"Basic s3cret", b"s3cret", "Bearer sécret".encode()],
)
@pytest.mark.parametrize("content", [body(), b"junk"])
def test_a_wrong_token_is_a_401(researcher_url, model, monkeypatch, given, content):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    headers = JSON | ({"authorization": given} if given else {})
    response = http.post(researcher_url, content=content, headers=headers)
    assert (response.status_code, response.json()["status"]) == (401, "rejected")
    assert response.headers["www-authenticate"] == "Bearer"
    assert "s3cret" not in response.text and model.requests == []


def test_the_right_token_passes_and_get_needs_none(researcher_url, model, monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    about = http.get(researcher_url).json()
    assert about.pop("description") and about.pop("schema") == A2AMessage.model_json_schema()
    assert about == {"name": "researcher", "version": 1, "models": ["gpt-5.4-mini"]}
    assert model.requests == []
    assert http.post(
        researcher_url, json=ASK, headers={"authorization": "bearer s3cret"}
    ).is_success


@pytest.mark.parametrize("token", ["", "s3cret"])
def test_the_callers_trace_id_is_kept(researcher_url, model, monkeypatch, logged, token):
    monkeypatch.setenv("A2A_TOKEN", token)
    assert http.post(researcher_url, json=ASK | {"trace_id": "t-1"}).json()["trace_id"] == "t-1"
    assert all(line.startswith("[t-1] ") for line in logged().split("\n"))


def test_escapes_in_any_field_stay_text(researcher_url, model, logged):
    evil = "a\r\nb\x1b[2J\x9b\u2028\u202e"
    http.post(researcher_url, json={"sender": evil, "message": evil, evil: 1})
    lines = logged().split("\n")
    assert len(lines) == 2 and all(line.isprintable() for line in lines)
    assert logged().count(r"a\r\nb\x1b[2J\x9b\u2028\u202e") == 3


def test_the_example_in_docs_works(researcher_url, model):
    root = researcher_url.removesuffix("/a2a")
    spec = http.get(root + "/openapi.json").json()
    post = spec["paths"]["/a2a"]["post"]
    shown = post["requestBody"]["content"]["application/json"]
    schema = spec["components"]["schemas"][shown["schema"]["$ref"].split("/")[-1]]
    assert schema["required"] == ["sender", "message"] and post["requestBody"]["required"]
    assert sorted(map(int, post["responses"])) == [200, 400, 401, 413, 415, 422, 502, 504, 508]
    assert post["security"] == [{"HTTPBearer": []}]
    assert http.post(researcher_url, json=shown["example"]).json()["message"] == ANSWER
    assert http.get(root + "/docs").is_success
    assert http.get(root + "/.well-known/agent-card.json").status_code == 404


def test_an_open_server_ignores_a_token(researcher_url, model):
    assert http.post(researcher_url, json=ASK, headers={"authorization": "Bearer any"}).is_success


@pytest.mark.parametrize("piece", ["http://a.example/b,", "://", "://a", "sk-", "key: ", "@", "?"])
def test_a_megabyte_with_no_spaces_is_answered(researcher_url, model, monkeypatch, piece):
    """The log's patterns read all of it. A pattern that is quadratic would take hours."""
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    question = piece * (990_000 // len(piece))
    assert http.post(researcher_url, json=ASK | {"message": question}).status_code == 200
