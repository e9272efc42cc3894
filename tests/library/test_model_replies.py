"""What the researcher's caller gets for each reply from the model."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from calling import failure_of
from helpers import ANSWER, ASK, RAW, drip, http, model_error, raw_server, reply, says, wait_until
from released import researcher_app

from a2a_common.client import a2a_tool
from a2a_common.errors import A2AError
from a2a_demo.serving import free_port

QUESTION = {"messages": [("user", "Why?")]}
BLOCKS = [
    {"type": "thinking", "thinking": "hm"},
    {"type": "text", "text": "Otters hold hands "},
    {"type": "text", "text": "while they sleep."},
]
ABOUT_TAGS = "Some models wrap their reasoning in <think> and </think> tags."
ANSWERS = {
    "blocks": (says(BLOCKS), ANSWER),
    "think": (f"<think>\nhm\n</think>\n\n{ANSWER}", ANSWER),
    "about the tags": (ABOUT_TAGS, ABOUT_TAGS),
    "its own finish reason": (says(ANSWER, "eos_token"), ANSWER),
    "half an emoji": ("otter \ud83e", "otter ?"),
}


@pytest.mark.parametrize(("sent", "text"), ANSWERS.values(), ids=ANSWERS)
def test_the_answer_alone(researcher_url, model, sent, text):
    model.script(sent)
    assert http.post(researcher_url, json=ASK).json()["message"] == text
    assert researcher_app.invoke(QUESTION)["messages"][-1].content == text


FAILURES = {
    "null": (says(None), 502, "empty", "no text"),
    "blank": (" \n", 502, "empty", "no text"),
    "only thinks": ("<think>hm</think>", 502, "empty", "no text"),
    "never stops thinking": ("<think>hm", 502, "empty", "no text"),
    "refusal": (says(None, refusal=RAW), 422, "rejected", "declined"),
    "filtered": (says("Half", "content_filter"), 422, "rejected", "declined"),
    "filtered with a 400": (model_error(400, "content_filter"), 422, "rejected", "declined"),
    "length": (says("Half", "length"), 502, "failed", "cut off"),
    "length, no text": (says(None, "length"), 502, "failed", "cut off"),
    "error": (says("Half", "error"), 502, "failed", "cut off"),
    "MAX_TOKENS": (says("Half", "MAX_TOKENS"), 502, "failed", "cut off"),
    "400": (
        model_error(400),
        502,
        "failed",
        "400, so it refused the request: read its words in the log$",
    ),
    "401": (model_error(401), 502, "failed", "401.*OPENAI_API_KEY.*shell wins over .env"),
    "too long": (model_error(400, "context_length_exceeded"), 502, "failed", "long.*new thread"),
    "402": (model_error(402), 502, "failed", "billing"),
    "402, max_tokens": (
        model_error(402, message=f"{RAW} needs more credits, or fewer max_tokens"),
        502,
        "failed",
        "add credit, or set a lower max_tokens",
    ),
    "413": (model_error(413), 502, "failed", "too large: shorten it, or start a new thread$"),
    "403": (model_error(403), 502, "failed", "403.*OPENAI_API_KEY"),
    "404": (model_error(404), 502, "failed", "404.*OPENAI_MODEL.*/v1"),
    "404 as text": (reply(b"404 page not found", 404), 502, "failed", "404.*/v1"),
    "500": (model_error(500), 502, "failed", "500.*in the log"),
    "200 with an error": (
        model_error(200),
        502,
        "failed",
        "an error.*: read its words in the log$",
    ),
    "HTML": (reply(b"<html>", content_type="text/html"), 502, "failed", "no chat reply"),
    "no choices": (reply({"choices": []}), 502, "failed", "no chat reply"),
    "null choices": (reply({"choices": None}), 502, "failed", "no chat reply"),
    "null message": (reply({"choices": [{"message": None}]}), 502, "failed", "no chat reply"),
    "a user's message": (says("hi", role="user"), 502, "failed", "no chat reply"),
    "no quota": (model_error(429, "insufficient_quota"), 502, "failed", "billing"),
    "429": (model_error(429), 502, "failed", "busy"),
    "503": (model_error(503), 502, "failed", "busy"),
}


@pytest.mark.parametrize(("sent", "code", "status", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_named(researcher_url, model, sent, code, status, cause):
    model.script(sent)
    response = http.post(researcher_url, json=ASK)
    assert (response.status_code, response.json()["status"]) == (code, status)
    assert re.search(cause, response.json()["message"]) and RAW not in response.text
    assert len(model.requests) == (3 if sent[0] in (429, 500, 503) else 1)
    assert "retry-after" not in response.headers


def test_the_graph_alone_raises_for_no_text(model):
    model.script(" ")
    with pytest.raises(A2AError, match="no text"):
        researcher_app.invoke(QUESTION)


def test_the_providers_words_are_logged_without_the_key(researcher_url, model, logged, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private-key")
    model.script(model_error(401, message="Incorrect key: private-key, or sk-pri***key."))
    response = http.post(researcher_url, json=ASK)
    assert "Incorrect key: ***, or ***." in logged() and "pri" not in logged() + response.text


@pytest.mark.parametrize(
    ("url", "cause"),
    [("", "no model is set up"), (f"http://127.0.0.1:{free_port()}/v1", "cannot reach the model")],
    ids=["none", "down"],
)
def test_no_model(researcher_url, monkeypatch, url, cause):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    response = http.post(researcher_url, json=ASK)
    assert response.status_code == 502 and re.search(f"{cause}.*OPENAI_BASE_URL", response.text)


def test_the_servers_504_arrives_before_the_caller_gives_up(researcher_url, model, monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "5")
    model.script(model.hang)
    result = failure_of(
        a2a_tool("researcher", researcher_url, "Answers.").invoke, {"query": "Why?"}
    )
    assert "HTTP 504: timed out after 4.5 s" in result


def test_a_dripping_model_runs_out_of_time(monkeypatch):
    with raw_server(drip) as url, pytest.raises(A2AError, match="model timed out"):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("A2A_TIMEOUT", "0.3")
        researcher_app.invoke(QUESTION)


def test_hung_requests_hold_up_no_other(researcher_url, model):
    model.script(model.hang)
    with ThreadPoolExecutor(50) as pool:  # more than any thread pool on the server's side
        hung = [pool.submit(http.post, researcher_url, json=ASK) for _ in range(50)]
        wait_until(lambda: len(model.requests) == 50, 25)
        model.script(ANSWER)
        assert http.post(researcher_url, json=ASK).is_success and not any(h.done() for h in hung)
        model.released.set()


@pytest.mark.parametrize("body", [[{"error": {"message": RAW}}], {"detail": RAW}, RAW.encode()])
def test_the_providers_words_reach_the_log_in_any_form(researcher_url, model, logged, body):
    model.script(reply(body, 400))
    assert RAW not in http.post(researcher_url, json=ASK).text and RAW in logged()


def test_a_gateways_error_with_http_200_is_logged_in_its_words(researcher_url, model, logged):
    model.script(reply({"error": {"code": 429, "message": "upstream is busy"}}))
    assert "/v1" not in http.post(researcher_url, json=ASK).text and "upstream is busy" in logged()
