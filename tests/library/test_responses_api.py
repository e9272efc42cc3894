"""OpenAI's Responses API, and Azure. The real client talks to a script."""

import re

import pytest
from helpers import (
    ANSWER,
    BRIEF,
    RAW,
    model_error,
    reply,
    says,
    with_tools,
)
from langgraph.checkpoint.memory import InMemorySaver
from released import researcher_agent
from writers import brief_by

from a2a_common.errors import A2AError
from a2a_common.log import with_cause
from a2a_common.research import build_writer

REQUEST = {"messages": ["Write on otters."]}


@pytest.fixture
def openai(provider, monkeypatch):
    """No base URL is set, and OpenAI's own address leads to the script."""
    monkeypatch.setattr("a2a_common.model.configured.OPENAI_URL", provider.url + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    monkeypatch.setenv("OPENAI_MODEL", "gpt-6-sol")
    return provider


def response(*output, cut_by=None):
    status = {"status": "incomplete", "incomplete_details": {"reason": cut_by}} if cut_by else {}
    return reply(
        {"id": "resp_1", "model": "test", "status": "completed", "output": output} | status
    )


def message(text, kind="output_text", **fields):
    part = {"type": kind, "text": text, "refusal": text, "annotations": []}
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [part], **fields}


def test_the_responses_api_is_read_and_given_its_items_back(openai, tool, logged):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    wanted = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": tool.name}
    wanted["arguments"] = '{"query": "otters?"}'
    aside = message("Now I write.", phase="commentary")
    openai.script(
        response(reasoning, wanted), response(aside, message(BRIEF, phase="final_answer"))
    )
    assert brief_by(None, tool) == BRIEF and "notes" not in logged()
    assert openai.paths == ["/v1/responses"] * 2
    assert [request["store"] for request in openai.requests] == [False] * 2
    *_, thought, asked, result = openai.requests[1]["input"]
    assert (thought["id"], asked["id"], result["call_id"]) == ("rs_1", "fc_1", "call_1")


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (response(message("Half"), cut_by="max_output_tokens"), "cut off"),
        (response(message("Half"), cut_by="something new"), "cut off"),
        (response(message("Half"), cut_by="content_filter"), "declined"),
        (response(message("No.", "refusal")), "declined"),
        (response(message("Let me see.", phase="commentary")), "no text"),
    ],
)
def test_an_unfinished_response(openai, monkeypatch, sent, cause):
    monkeypatch.setenv("OPENAI_MODEL", "gpt-5.5-pro")
    openai.script(sent)
    with pytest.raises(A2AError, match=cause):
        researcher_agent.researcher_app.invoke(REQUEST)


@pytest.mark.parametrize(
    ("name", "base_url", "asked_for"),
    [
        ("gpt-5.6-luna", "", "gpt-5.6-luna"),
        ("", "", "gpt-5.4-mini"),
        ("", "http://api.openai.com/v1", "gpt-5.4-mini"),
        ("gpt-5.6-luna", "http://eu.api.openai.com/v1", "gpt-5.6-luna"),
    ],
)
def test_openais_own_host_gets_the_responses_api(
    openai, monkeypatch, tool, name, base_url, asked_for
):
    monkeypatch.setenv("OPENAI_MODEL", name)
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.setenv("OPENAI_TEMPERATURE", "0.7")
    monkeypatch.setenv("HTTP_PROXY", openai.url)  # so a named host leads to the script too
    openai.script(response(message(BRIEF)))
    assert brief_by(None, tool) == BRIEF
    assert openai.paths == [(base_url or "/v1") + "/responses"] * 2
    assert openai.requests[0]["model"] == asked_for and "temperature" not in openai.requests[0]
    assert [offered["name"] for offered in openai.requests[0]["tools"]] == [tool.name]


@pytest.mark.parametrize("ending", ["", "/?api-version=2024-10-21", "/openai/deployments/mine"])
def test_the_advice_for_an_azure_endpoint_works(provider, monkeypatch, ending):
    missing = model_error(404, "404", "Resource not found")
    provider.script(
        lambda _: says(ANSWER) if provider.paths[-1] == "/openai/v1/chat/completions" else missing
    )
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + ending)
    with pytest.raises(A2AError, match="on Azure, /openai/v1"):
        researcher_agent.researcher_app.invoke(REQUEST)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/openai/v1/")
    assert researcher_agent.researcher_app.invoke(REQUEST)["messages"][-1].text == ANSWER


AZURE_REFUSAL = model_error(
    400, message="Function tools are not supported in /v1/chat/completions. Use /v1/responses."
)


def test_the_advice_for_a_model_that_needs_the_responses_api_works(
    provider, monkeypatch, tool, logged
):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/openai/v1")
    provider.script(with_tools(AZURE_REFUSAL, says(BRIEF)))
    assert brief_by(None, tool) == BRIEF and "set OPENAI_USE_RESPONSES_API=true" in logged()

    monkeypatch.setenv("OPENAI_USE_RESPONSES_API", "true")
    provider.script(response(message(BRIEF)))
    assert brief_by(None, tool) == BRIEF and set(provider.paths) == {"/openai/v1/responses"}
    assert [offered["name"] for offered in provider.requests[0]["tools"]] == [tool.name]


@pytest.mark.parametrize("no", ["false", "False", " 0 ", "no"])
def test_openai_itself_can_be_asked_for_chat_completions(openai, monkeypatch, tool, no):
    monkeypatch.setenv("OPENAI_USE_RESPONSES_API", no)
    openai.script(says(BRIEF))
    assert brief_by(None, tool) == BRIEF and set(openai.paths) == {"/v1/chat/completions"}


def test_a_server_with_no_responses_api_names_the_setting(stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_USE_RESPONSES_API", "true")
    with pytest.raises(A2AError, match="HTTP 404.*unset OPENAI_USE_RESPONSES_API"):
        researcher_agent.researcher_app.invoke(REQUEST)


def test_two_final_messages_stay_apart(openai):
    first, second = message("They hold "), message("They sleep.", id="msg_2")
    first["content"] += message("hands.")["content"]
    openai.script(response(first, second))
    answer = researcher_agent.researcher_app.invoke(REQUEST)["messages"][-1]
    assert answer.text == "They hold hands.\n\nThey sleep."


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        ({"code": "server_error", "message": RAW}, "failed", "read its words in the log"),
        ({"code": "invalid_prompt", "message": RAW}, "rejected", "declined"),
        (None, "failed", "cut off"),
    ],
)
def test_a_failed_response_is_not_blamed_on_the_url(openai, error, status, cause):
    body = {"id": "resp_1", "model": "test", "status": "failed", "output": [message("Half")]}
    openai.script(reply(body | {"error": error}))
    with pytest.raises(A2AError, match=cause) as raised:
        researcher_agent.researcher_app.invoke(REQUEST)
    assert raised.value.status == status and not re.search(f"URL|{RAW}", str(raised.value))
    assert error is None or RAW in with_cause(raised.value)


def test_the_references_way_to_edit_a_call(openai, peer, tool):
    wanted = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": tool.name}
    openai.script(response(wanted | {"arguments": '{"query": "old?"}'}), response(message(BRIEF)))
    writer, thread = build_writer([tool], checkpointer=InMemorySaver()), {"thread_id": "1"}
    asked = writer.invoke(REQUEST, thread, interrupt_before=["tools"])["messages"][-1]

    asked.tool_calls[0]["args"], asked.content = {"query": "new?"}, ""
    writer.update_state({"configurable": thread}, {"messages": [asked]})
    assert writer.invoke(None, thread)["messages"][-1].text == BRIEF
    assert [sent["message"] for sent in peer.requests] == ["new?"]
    shown = [item["arguments"] for item in openai.requests[1]["input"] if "arguments" in item]
    assert shown == ['{"query": "new?"}']
