"""A busy model makes the caller try again only if the served graph has done nothing yet."""

import asyncio

import pytest
from fastapi import FastAPI
from helpers import ANSWER, call, calls, graph_of, model_error, serve_app
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool as as_tool
from langgraph.graph import START, MessagesState, StateGraph
from released import research, researcher_app

from a2a_common.client import a2a_tool
from a2a_common.envelope import A2AMessage
from a2a_common.model import chat_model
from a2a_common.server import a2a_router, final_text, guarded_router, run_config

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
    await refund.ainvoke({})
    return await research(state, config)


def in_turn(*nodes):
    named = [(f"node{n}", node) for n, node in enumerate(nodes)]
    return StateGraph(MessagesState).add_sequence(named).add_edge(START, "node0").compile()


def side_by_side():
    builder = StateGraph(MessagesState).add_node(pay).add_node(research)
    return builder.add_edge(START, "pay").add_edge(START, "research").compile()


QUESTION = {"messages": ["Refund me."]}
OWN_ROUTES = {
    "its own thread": lambda graph, request: graph.ainvoke(
        QUESTION, {"configurable": {"thread_id": request.sender}}
    ),
    "no config": lambda graph, request: graph.ainvoke(QUESTION),
    "its own callbacks": lambda graph, request: graph.ainvoke(
        QUESTION, run_config(request) | {"callbacks": []}
    ),
    "with no context": lambda graph, request: asyncio.get_running_loop().run_in_executor(
        None, asyncio.run, graph.ainvoke(QUESTION, run_config(request))
    ),
}


def router_for(graph, route):
    if route == "a2a_router":
        return a2a_router(graph, "desk", "Helps.")
    router = guarded_router("desk", "Helps.")

    @router.post("/a2a")
    async def answer(request: A2AMessage) -> A2AMessage:
        result = await OWN_ROUTES[route](graph, request)
        return A2AMessage(sender="desk", message=final_text(result))

    return router


@pytest.fixture(params=["a2a_router", *OWN_ROUTES])
def ask_served(request, monkeypatch):
    monkeypatch.setattr("a2a_common.client.transport.FIRST_WAIT_SECONDS", 0)
    paid.clear()

    def ask(graph):
        app = FastAPI()
        app.include_router(router_for(graph, request.param))
        with serve_app(app) as url:
            return a2a_tool("desk", url + "/a2a", "Helps.").invoke({"query": "Refund me."})

    return ask


ACTS = {
    "an agent's tool": (
        lambda: create_agent(chat_model(), [refund]),
        [calls(call("{}", "refund"))],
    ),
    "a tool in the first node": (lambda: graph_of(pay_then_research), []),
    "an earlier node": (lambda: in_turn(pay, research), []),
    "an earlier node of a subgraph": (lambda: graph_of(in_turn(pay, research)), []),
    "a node beside it": (side_by_side, []),
}


@pytest.mark.parametrize(("make", "turns"), ACTS.values(), ids=ACTS)
def test_a_run_that_has_acted_is_not_repeated(ask_served, model, make, turns):
    model.script(*[*turns, BUSY] * 3)
    result = ask_served(make())
    assert paid == [1] and "HTTP 502" in result and "may have acted" in result


NOTHING_YET = {
    "the researcher": lambda: researcher_app,
    "as a subgraph": lambda: graph_of(researcher_app),
    "an agent": lambda: create_agent(chat_model(), [refund]),
}


@pytest.mark.parametrize("make", NOTHING_YET.values(), ids=NOTHING_YET)
def test_a_run_that_has_done_nothing_is_tried_again(ask_served, model, make):
    model.script(BUSY, BUSY, ANSWER)
    assert ask_served(make()) == ANSWER and len(model.requests) == 3


def test_the_graphs_own_callbacks_still_run(ask_served, model):
    class Seen(BaseCallbackHandler):
        replies = 0

        def on_llm_end(self, *args, **kwargs):
            self.replies += 1

    assert ask_served(researcher_app.with_config(callbacks=[seen := Seen()])) == ANSWER
    assert seen.replies == 1
