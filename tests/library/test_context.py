"""Who is asking: from the caller's run context to the served graph's, and nowhere else."""

import asyncio
import json
from dataclasses import dataclass
from datetime import date

import pytest
from calling import failure_of
from fastapi import FastAPI
from helpers import ASK, BRIEF, calls, graph_of, http, reply, serve_app
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from a2a_common.client import a2a_tool
from a2a_common.research import NoResearchError, build_writer
from a2a_common.server import a2a_router

NAMES = ["customer_id"]
REJECTED = "A2A call failed (rejected): "


@dataclass
class Customer:
    customer_id: str
    card: str = "never sent"


class Checked(BaseModel):
    customer_id: int


async def say_context(state, runtime):
    await asyncio.sleep(0.01)
    return {"messages": [AIMessage(json.dumps(runtime.context))]}


def say_known(state, runtime):
    return {"messages": [AIMessage("Known." if runtime.context.customer_id == "c-17" else "Who?")]}


def with_schema(schema):
    builder = StateGraph(MessagesState, context_schema=schema).add_node(say_known)
    return builder.add_edge(START, "say_known").compile()


@pytest.fixture(scope="module")
def url():
    app = FastAPI()
    for path, graph, names in [
        ("/echo", graph_of(say_context), NAMES),
        ("/none", graph_of(say_context), []),
        ("/typed", with_schema(Customer), NAMES),
        ("/checked", with_schema(Checked), NAMES),
    ]:
        app.include_router(a2a_router(graph, "researcher", "?", context=names), prefix=path)
    with serve_app(app) as url:
        yield url


def caller(url, names=NAMES):
    tool = a2a_tool("researcher", url + "/a2a", "?", context=names)
    return graph_of(lambda _: {"messages": [AIMessage(tool.invoke({"query": "?"}))]})


def ask(url, context, names=NAMES):
    return caller(url, names).invoke({"messages": []}, context=context)["messages"][-1].text


text = st.text(st.characters(exclude_categories=["Cs"]), max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=4,
)


@given(value=values | st.sampled_from([" a\r\nx-evil: 1 ", "\x7f\0", "\ud83e", "日本語 🦦"]))
def test_any_json_value_survives_and_no_other_is_sent(url, value):
    sent = {"customer_id": value}
    assert json.loads(ask(url + "/echo", sent | {"card": "never sent"})) == sent


def test_an_object_arrives_as_the_graphs_own_schema(url):
    assert ask(url + "/typed", Customer("c-17")) == "Known."


def test_calls_made_at_once_keep_their_own_values(url):
    graph = caller(url + "/echo")

    async def crowd():
        runs = [graph.ainvoke({"messages": []}, context={"customer_id": n}) for n in range(40)]
        return await asyncio.gather(*runs)

    answers = [json.loads(result["messages"][-1].text) for result in asyncio.run(crowd())]
    assert answers == [{"customer_id": n} for n in range(40)]


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        (None, "the context has no customer_id"),
        ({"user": "c-17"}, "the context has no customer_id"),
        (object(), "the context has no customer_id"),
        ({"customer_id": date(2026, 1, 1)}, "the context's customer_id is not JSON"),
        ({"customer_id": float("nan")}, "the context's customer_id is not JSON"),
        ({"customer_id": {1: "a"}}, "the context's customer_id is not JSON"),
        ({"customer_id": "x" * 4096}, "the context is over 4096 bytes"),
    ],
)
def test_a_wrong_context_is_named_and_nothing_is_sent(peer, context, cause):
    assert failure_of(ask, peer.url, context).startswith(REJECTED + cause) and peer.requests == []


def test_outside_a_graph_there_is_no_context(peer):
    tool = a2a_tool("researcher", peer.url, "?", context=NAMES)
    assert failure_of(tool.invoke, {"query": "?"}).startswith(
        REJECTED + "the context has no customer_id"
    )


@pytest.mark.parametrize(
    ("header", "code", "cause"),
    [
        (None, 422, "the context has no customer_id"),
        ('{"customer_id": "c-17", "admin": true}', 422, "does not accept admin"),
        (json.dumps({"customer_id": "c-17" * 1024}), 422, "over 4096 bytes"),
        ("", 400, "not a JSON object"),
        ("customer_id=c-17", 400, "not a JSON object"),
        ('["c-17"]', 400, "not a JSON object"),
        ('{"customer_id": NaN}', 400, "not a JSON object"),
        ("[" * 4000, 400, "not a JSON object"),
        (b'{"customer_id": "caf\xe9"}', 400, "not a JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_header_is_rejected(url, logged, header, code, cause):
    headers = {} if header is None else {"a2a-context": header}
    response = http.post(url + "/echo/a2a", json=ASK, headers=headers)
    assert (response.status_code, response.json()["status"]) == (code, "rejected")
    assert cause in response.json()["message"] and "c-17" not in response.text + logged()


def test_a_header_typed_in_utf_8(url):
    headers = {"a2a-context": '{"customer_id": "café"}'.encode()}
    answer = http.post(url + "/echo/a2a", json=ASK, headers=headers).json()["message"]
    assert json.loads(answer) == {"customer_id": "café"}


def test_a_router_with_no_context_accepts_none(url):
    assert "does not accept customer_id" in failure_of(ask, url + "/none", Customer("c-17"))
    assert ask(url + "/none", Customer("c-17"), names=[]) == "null"


def test_no_model_and_no_log_sees_a_value(url, model, peer, caplog):
    caplog.set_level("INFO")
    peer.script(lambda _: reply(peer.headers[0], 400))  # an error page that repeats the headers

    def write(at):
        model.script(calls(), BRIEF)
        writer = build_writer([a2a_tool("researcher", at + "/a2a", "?", context=NAMES)])
        try:
            return writer.invoke({"messages": ["?"]}, context=Customer("c-17"))["messages"][2].text
        finally:
            assert model.requests and "c-17" not in json.dumps(model.requests)

    assert write(url + "/typed") == "Known."
    for failing in (url + "/checked", peer.url):
        with pytest.raises(NoResearchError):
            write(failing)
    assert "ValidationError" in caplog.text or "validation error" in caplog.text
    assert "c-17" not in caplog.text
