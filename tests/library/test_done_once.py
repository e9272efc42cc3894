"""Work that may have acted is never started again."""

from contextlib import ExitStack

import pytest
from calling import failure_of
from fastapi import FastAPI
from helpers import ANSWER, BRIEF, call, calls, envelope, graph_of, model_error, serve_app
from langchain.agents import create_agent
from langchain_core.tools import tool as as_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from released import research

from a2a_common.client import a2a_tool
from a2a_common.model import chat_model
from a2a_common.research import build_writer
from a2a_common.server import a2a_router

BUSY = model_error(429)
paid = []


@as_tool
def refund() -> str:
    """Pay a refund."""
    paid.append(1)
    return "Paid."


def pay(state):
    paid.append(1)


async def pay_then_research(state, config):
    pay(state)
    return await research(state, config)


def in_turn(*nodes):
    named = [(f"node{n}", node) for n, node in enumerate(nodes)]
    return StateGraph(MessagesState).add_sequence(named).add_edge(START, "node0").compile()


def side_by_side():
    builder = StateGraph(MessagesState).add_node(pay).add_node(research)
    return builder.add_edge(START, "pay").add_edge(START, "research").compile()


@pytest.fixture
def desk():
    """Serves a graph, and gives a tool that calls it."""
    paid.clear()
    with ExitStack() as stack:

        def serve(graph):
            app = FastAPI()
            app.include_router(a2a_router(graph, "desk", "Helps."))
            return a2a_tool("desk", stack.enter_context(serve_app(app)) + "/a2a", "Helps.")

        yield serve


ACTS = {
    "an agent's tool": (
        lambda: create_agent(chat_model(), [refund]),
        [calls(call("{}", "refund"))],
    ),
    "the first node": (lambda: graph_of(pay_then_research), []),
    "an earlier node": (lambda: in_turn(pay, research), []),
    "an earlier node of a subgraph": (lambda: graph_of(in_turn(pay, research)), []),
    "a node beside it": (side_by_side, []),
}


@pytest.mark.parametrize(("make", "turns"), ACTS.values(), ids=ACTS)
def test_a_run_that_meets_a_busy_model_is_not_repeated(desk, model, make, turns):
    model.script(*turns, BUSY)
    assert "HTTP 502: the model is busy" in failure_of(desk(make()).invoke, "Refund me.")
    assert paid == [1]


def test_the_served_graph_asks_a_busy_model_again_by_itself(desk, model):
    model.script(BUSY, BUSY, ANSWER)
    assert desk(graph_of(pay_then_research)).invoke("Refund me.") == ANSWER
    assert (paid, len(model.requests)) == ([1], 3)


def pay_then_fail(state):
    pay(state)
    raise ConnectionError("the mail server is down")


def test_the_first_failure_ends_a_chat_agents_run(desk, model):
    model.script(calls(call(name="call_desk")))
    agent = create_agent(chat_model(), [desk(graph_of(pay_then_fail))])
    assert "the graph failed" in failure_of(agent.invoke, {"messages": ["Refund me."]})
    assert (paid, len(model.requests)) == ([1], 1)


@pytest.mark.parametrize("pause", [[], ["tools"]], ids=["at once", "after a pause"])
def test_a_writer_calls_again_only_when_its_failed_run_is_resumed(desk, model, make_writer, pause):
    model.script(calls(call(name="call_desk")))
    writer = make_writer([desk(graph_of(pay_then_fail))], checkpointer=InMemorySaver())
    given, thread = {"messages": ["Refund me."]}, {"configurable": {"thread_id": "1"}}
    if pause:
        writer.invoke(given, thread, interrupt_before=pause)
        given = None

    assert "(in call_desk)" in failure_of(writer.invoke, given, thread) and paid == [1]
    assert "(in call_desk)" in failure_of(writer.invoke, None, thread) and paid == [1, 1]
    assert len(model.requests) == 1


def test_a_call_beside_a_failed_one_is_stored_and_not_repeated(model, peer, tool):
    paid.clear()
    writer = build_writer([tool], other_tools=[refund], checkpointer=InMemorySaver())
    model.script(calls(call(), call("{}", "refund", "2")), BRIEF)
    peer.script(envelope("disk full", 500), envelope(ANSWER))
    thread = {"configurable": {"thread_id": "1"}}
    assert "disk full" in failure_of(writer.invoke, {"messages": ["Refund me."]}, thread)

    texts = [message.text for message in writer.invoke(None, thread)["messages"]]
    assert texts[3:] == ["Paid.", "", ANSWER, BRIEF] and paid == [1] and model.refused == []
