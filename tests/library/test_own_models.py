"""A model of the user's own. Each real client talks to a script."""

import asyncio
import json
import signal

import pytest
from fastapi import FastAPI
from helpers import (
    ANSWER,
    ASK,
    BRIEF,
    RAW,
    Scripted,
    call,
    calls,
    http,
    model_error,
    reply,
    says,
    serve_app,
    wait_until,
    with_tools,
)
from langchain_anthropic import ChatAnthropic
from langchain_core.exceptions import ModelAuthenticationError, ModelRateLimitError
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from processes import posix_only
from released import researcher_agent
from writers import brief_by

from a2a_common.blocking import node
from a2a_common.errors import A2AError
from a2a_common.log import with_cause
from a2a_common.model import ask, chat_model
from a2a_common.research import build_writer
from a2a_common.server import a2a_router

REQUEST = {"messages": ["Write on otters."]}


def claude(provider):
    options = {"api_key": "any", "max_retries": 0, "max_tokens": 99}
    return ChatAnthropic(model="claude-test", base_url=provider.url, **options)


def claude_says(*blocks, stop="end_turn"):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-test"}
    return reply(message | {"content": blocks, "stop_reason": stop, "usage": usage})


def ollama(provider):
    return ChatOllama(model="test", base_url=provider.url)


def ollama_says(content="", done="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return reply({"model": "test", "message": message, "done": True, "done_reason": done})


def test_a_chat_openai_is_used_as_given_with_no_settings(provider, tool):
    llm = ChatOpenAI(model="mine", base_url=provider.url, api_key="mine", max_tokens=77)
    provider.script(with_tools(calls(), says(BRIEF)))
    config = {"configurable": {"model": "other"}}
    streamed = build_writer([tool], model=llm).stream(REQUEST, config, stream_mode="messages")
    assert [m.content for m, _ in streamed] == ["", ANSWER] * 3 + [BRIEF]
    sent = [(r["model"], r["max_completion_tokens"]) for r in provider.requests]
    assert sent == [("mine", 77)] * 4


def test_a_model_that_cannot_bind_tools(tool, peer):
    llm = GenericFakeChatModel(messages=iter([BRIEF]))
    assert brief_by(llm, tool) == BRIEF and len(peer.requests) == 1
    with pytest.raises(A2AError, match="no chat reply"):  # it has run out of replies
        brief_by(llm, tool)


def test_anthropics_message_goes_back_as_it_came(provider, tool):
    thinking = {"type": "thinking", "thinking": "hm", "signature": "signed"}
    use = {"type": "tool_use", "id": "toolu_1", "name": tool.name, "input": {"query": "otters?"}}
    provider.script(claude_says(thinking, use, stop="tool_use"), claude_says(thinking, BRIEF))
    assert brief_by(claude(provider), tool) == BRIEF
    *_, asked, result = provider.requests[1]["messages"]
    assert asked["content"] == [thinking, use] and result["content"][0]["tool_use_id"] == "toolu_1"


def test_ollama_calls_a_tool_or_has_no_tool_support(provider, tool, peer):
    wanted = {"function": {"name": tool.name, "arguments": {"query": "otters?"}}}
    provider.script(ollama_says(tool_calls=[wanted]), ollama_says(BRIEF))
    assert brief_by(ollama(provider), tool) == BRIEF
    refusal = reply({"error": "test does not support tools"}, 400)
    provider.script(lambda request: refusal if request.get("tools") else ollama_says(BRIEF))
    assert brief_by(ollama(provider), tool) == BRIEF
    assert [request["message"] for request in peer.requests] == ["otters?", "Write on otters."]


FAILURES = {
    "Anthropic 401": (claude, model_error(401), "HTTP 401, so it refused the key", 502),
    "Anthropic 429": (claude, model_error(429), "busy", 502),
    "Anthropic 529": (claude, model_error(529), "busy", 502),
    "Anthropic too long": (
        claude,
        model_error(400, message="prompt is too long"),
        "new thread",
        502,
    ),
    "Anthropic cut off": (claude, claude_says("Half", stop="max_tokens"), "cut off", 502),
    "Anthropic paused": (claude, claude_says("Half", stop="pause_turn"), "cut off", 502),
    "Anthropic refuses": (claude, claude_says("Half", stop="refusal"), "declined", 422),
    "Ollama cut off": (ollama, ollama_says("Half", "length"), "cut off", 502),
    "Ollama 404": (ollama, reply({"error": RAW}, 404), "HTTP 404", 502),
    "Ollama says nothing": (ollama, ollama_says(), "no text", 502),
}


@pytest.mark.parametrize(("make", "sent", "cause", "code"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_named_with_no_advice_on_our_settings(provider, tool, make, sent, cause, code):
    provider.script(sent)
    with pytest.raises(A2AError, match=cause) as raised:
        brief_by(make(provider), tool)
    assert raised.value.http == code
    assert "OPENAI" not in str(raised.value) and RAW not in str(raised.value)


@pytest.mark.parametrize("make", [claude, ollama])
def test_a_model_that_is_down(tool, make):
    with Scripted() as gone:
        llm = make(gone)
    with pytest.raises(A2AError, match="cannot reach the model. Start it, or check its address"):
        brief_by(llm, tool)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [(ModelAuthenticationError, "refused the key"), (ModelRateLimitError, "busy")],
)
def test_an_error_that_has_only_langchains_type(tool, kind, cause):
    def replies():
        raise kind("Received API Key = gateway-secret")
        yield

    with pytest.raises(A2AError, match=cause) as raised:
        brief_by(GenericFakeChatModel(messages=replies()), tool)
    assert "API Key = ***" in with_cause(raised.value)


def test_one_model_under_invoke_then_ainvoke(tool):
    app = FastAPI()  # unlike the scripted servers, uvicorn keeps a connection for the next call
    app.post("/api/chat")(lambda: json.loads(ollama_says(BRIEF)[2]))
    with serve_app(app) as url:
        writer = build_writer([tool], model=ChatOllama(model="test", base_url=url))
        results = [writer.invoke(REQUEST), asyncio.run(writer.ainvoke(REQUEST))]
        results.append(writer.invoke(REQUEST))
    assert [result["messages"][-1].content for result in results] == [BRIEF] * 3


OWN = """
import sys, run_writer, writer_agent, writer_tools
from langchain_openai import ChatOpenAI
writer_agent.writer_app = writer_agent.build_writer(
    [writer_tools.call_researcher], model=ChatOpenAI(api_key="any")
)
sys.exit(run_writer.main())
"""


@posix_only
def test_ctrl_c_does_not_wait_for_a_blocking_model(processes, model):
    model.script(model.hang)
    writer = processes.start("-c", OWN)
    wait_until(lambda: model.requests)
    writer.send_signal(signal.SIGINT)
    assert writer.wait(20) == 130


def test_the_researcher_on_another_model(provider, researcher_url, monkeypatch):
    monkeypatch.setattr(researcher_agent, "chat_model", lambda _: claude(provider))
    provider.script(claude_says(ANSWER))
    assert http.post(researcher_url, json=ASK).json()["message"] == ANSWER


@pytest.mark.parametrize("bind_first", [False, True])
def test_the_researcher_with_a_tool(model, bind_first):
    def look(query: str) -> str:
        """Look something up."""
        return "They hold hands."

    async def research(state, config):
        if bind_first:
            return {"messages": [await ask(chat_model().bind_tools([look]), state["messages"])]}
        return {"messages": [await ask(chat_model(config), state["messages"], [look])]}

    builder = StateGraph(MessagesState).add_node("research", node(research))
    builder.add_node("tools", ToolNode([look])).add_edge(START, "research")
    builder.add_conditional_edges("research", tools_condition).add_edge("tools", "research")
    app = FastAPI()
    app.include_router(a2a_router(builder.compile(), "researcher", "Answers."))
    model.script(calls(call(name="look")), ANSWER)
    with serve_app(app) as url:
        assert http.post(url + "/a2a", json=ASK).json()["message"] == ANSWER
    assert model.requests[1]["messages"][-1]["content"] == "They hold hands."
