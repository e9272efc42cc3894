"""Across processes, work ends when its caller goes, and a loop ends at the cap on depth."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager

import pytest
from calling import failure_of
from fastapi import FastAPI
from helpers import ANSWER, ASK, BRIEF, calls, graph_of, http, raw_server, serve_app, wait_until
from langchain_core.messages import AIMessage
from released import researcher_app

from a2a_common.client import a2a_tool
from a2a_common.research import NoResearchError, build_writer
from a2a_common.server import a2a_router
from a2a_demo.serving import free_port


@contextmanager
def agents(port=0, **graphs):
    app = FastAPI()
    for name, graph in graphs.items():
        app.include_router(a2a_router(graph, name, "Answers."), prefix=f"/{name}")
    with serve_app(app, port):
        yield


def agent_at(port, name):
    return a2a_tool(name, f"http://127.0.0.1:{port}/{name}/a2a", "Answers.")


def wrapped(tool):
    def relay(query: str) -> str:
        """Ask, on a thread."""
        return tool.invoke({"query": query})

    return relay


def start_request(port, path, body, length=None):
    connection = socket.create_connection(("127.0.0.1", port), 20)
    head = f"POST {path} HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n"
    connection.sendall(f"{head}content-length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection


@pytest.mark.parametrize("waits_on", ["its model", "its call", "its call on a thread"])
def test_a_hang_up_cancels_the_run(model, monkeypatch, logged, waits_on):
    asked, closed, port = threading.Event(), threading.Event(), free_port()

    def never_answer(connection):
        asked.set()
        connection.recv(1)
        closed.set()

    with raw_server(never_answer) as silent:
        tool = a2a_tool("researcher", silent, "Answers.")
        graph = build_writer([wrapped(tool) if "thread" in waits_on else tool])
        if waits_on == "its model":
            monkeypatch.setenv("OPENAI_BASE_URL", silent)
            graph = researcher_app
        with agents(port, a=graph):
            with start_request(port, "/a/a2a", json.dumps(ASK)):
                assert asked.wait(20)
            assert closed.wait(20)
            wait_until(lambda: "a replies: failed, the caller hung up" in logged(), 20)
    assert len(model.requests) == (waits_on != "its model")


@pytest.mark.parametrize("wrap", [lambda tool: tool, wrapped], ids=["directly", "on a thread"])
def test_two_agents_that_call_each_other(stand_in, monkeypatch, logged, wrap):
    monkeypatch.setenv("OPENAI_MODEL", "stand-in-loop")  # it would use every round, at every depth
    monkeypatch.setenv("A2A_TIMEOUT", "40")
    port, other = free_port(), free_port()
    a, b = (build_writer([wrap(agent_at(*peer))]) for peer in [(other, "b"), (port, "a")])
    with agents(port, a=a), agents(other, b=b):
        result = failure_of(agent_at(port, "a").invoke, {"query": "Why?"})
    loop = "HTTP 508: agents are calling each other in a loop: this call is over 8 deep"
    assert result.startswith(
        f"A2A call failed (failed): http://127.0.0.1:{port}/a/a2a answered {loop}"
    )
    assert logged().count("hears from") == 9


@pytest.mark.parametrize(
    ("header", "passed_on"),
    [(None, "2"), ("8", "9"), ("junk", "2"), ("-5", "2"), ("9", None), ("9" * 5000, None)],
)
def test_the_depth_header(peer, tool, header, passed_on):
    async def step(state):
        return {"messages": [AIMessage(await tool.ainvoke({"query": "?"}))]}

    with agents(port := free_port(), a=graph_of(step)):
        headers = header and {"a2a-depth": header}
        response = http.post(f"http://127.0.0.1:{port}/a/a2a", json=ASK, headers=headers)
    assert response.status_code == (200 if passed_on else 508)
    assert [sent["a2a-depth"] for sent in peer.headers] == [passed_on] * bool(passed_on)


def test_a_failure_three_agents_down_is_read_as_its_root_cause(model):
    port = free_port()
    model.script(lambda request: BRIEF if "tools" in request else " ")
    a, b = (build_writer([agent_at(port, other)]) for other in "bc")
    with agents(port, a=a, b=b, c=researcher_app), pytest.raises(NoResearchError) as raised:
        build_writer([agent_at(port, "a")]).invoke({"messages": ["Why?"]})
    root = f"http://127.0.0.1:{port}/c/a2a answered HTTP 502: the model sent no text"
    assert str(raised.value).startswith(
        f"no research, so no brief. A2A call failed (failed): {root}"
    )


def test_a_stalled_body_ends_at_the_deadline(monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "0.3")
    with (
        agents(port := free_port(), a=researcher_app),
        start_request(port, "/a/a2a", "{", 99) as sent,
    ):
        assert sent.recv(12) == b"HTTP/1.1 504"


def test_cancelling_a_writer_reaches_the_researchers_model(model, researcher_url, logged):
    async def give_up():
        writer = build_writer([a2a_tool("researcher", researcher_url, "Answers.")])
        run = asyncio.create_task(writer.ainvoke({"messages": ["Why?"]}))
        await asyncio.to_thread(wait_until, lambda: len(model.requests) == 2)
        run.cancel()

    model.script(calls(), model.hang, ANSWER)
    asyncio.run(give_up())
    wait_until(lambda: "researcher replies: failed, the caller hung up" in logged(), 20)
