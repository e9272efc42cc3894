"""`a2a_router` with graphs other than the researcher."""

import asyncio
import re
from contextlib import contextmanager

import httpx
import pytest
from fastapi import Depends, FastAPI, Request, Response
from helpers import (
    ANSWER,
    ASK,
    BRIEF,
    call,
    calls,
    envelope,
    graph_of,
    http,
    model_error,
    says,
    serve_app,
)
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel
from released import researcher_app

from a2a_common.envelope import A2AMessage
from a2a_common.errors import A2AError
from a2a_common.model import chat_model
from a2a_common.research import build_writer
from a2a_common.server import a2a_router, guarded_router
from a2a_common.server.running import TWO_ANSWERS


@contextmanager
def critic(graph, **options):
    app = FastAPI()
    app.include_router(a2a_router(graph, "critic", "Judges.", **options), prefix="/critic")
    with serve_app(app) as url:
        yield url + "/critic/a2a"


def test_a_prefixed_router_has_the_same_limits(monkeypatch):
    with critic(graph_of(lambda _: {"messages": [AIMessage("fine")]})) as url:
        assert http.post(url, json=ASK).json()["sender"] == "critic"
        assert http.post(url, json=ASK | {"padding": " " * 2**20}).status_code == 413
        assert http.post(url, json=ASK | {"model": "gpt-4o-mini"}).status_code == 422
        monkeypatch.setenv("A2A_TOKEN", "s3cret")
        assert http.post(url, json=ASK).status_code == 401


def test_the_graph_gets_the_options_and_a_fresh_thread():
    seen = []

    def step(state, config):
        seen.append(config["configurable"])
        return {"messages": [AIMessage(f"{len(state['messages'])} message")]}

    options = {"trace_id": "t-1", "model": "big", "hints": {"provider": "p"}}
    with critic(graph_of(step, checkpointer=InMemorySaver()), models=["big"]) as url:
        assert [http.post(url, json=ASK | options).json()["message"] for _ in "ab"] == [
            "1 message"
        ] * 2
    assert options.items() <= seen[0].items() and seen[0]["thread_id"] != seen[1]["thread_id"]


def test_the_model_and_hints_reach_the_provider_for_one_request(model):
    hints = {
        "prompt_cache_key": "k",
        "cache_control": {"type": "ephemeral"},
        "provider": {"a": [1]},
    }
    with critic(researcher_app, models=["big"]) as url:
        http.post(url, json=ASK | {"model": "big", "hints": hints})
        http.post(url, json=ASK)
    first, second = model.requests
    assert (hints | {"model": "big"}).items() <= first.items() and "temperature" not in first
    assert second["model"] == "gpt-5.4-mini" and not hints.keys() & second.keys()


def crash(state):
    raise ValueError("private\nwords")


async def hang(state):
    await asyncio.sleep(30)


def adds(message, **options):
    return graph_of(lambda _: {"messages": [message]}, **options)


def paused():
    builder = StateGraph(MessagesState).add_edge(START, "draft")
    steps = [
        ("draft", lambda _: {"messages": [AIMessage("draft")]}),
        ("ask", lambda _: interrupt(1)),
    ]
    return builder.add_sequence(steps).compile(InMemorySaver())


PENDING = [{"name": "look", "args": {}, "id": "1"}]
GRAPHS = {
    "adds nothing": (graph_of(lambda _: None), 502, "empty"),
    "blank": (adds(AIMessage(" ")), 502, "empty"),
    "ends on a call": (adds(AIMessage("Let me look.", tool_calls=PENDING)), 502, "empty"),
    "ends on a result": (adds(ToolMessage("Error", tool_call_id="1")), 502, "empty"),
    "pauses on a draft": (paused(), 502, "empty"),
    "too long": (adds(AIMessage("x" * 1_000_001)), 502, "failed"),
    "raises": (graph_of(crash), 502, "failed"),
    "hangs": (graph_of(hang), 504, "failed"),
}


@pytest.mark.parametrize(("graph", "code", "status"), GRAPHS.values(), ids=GRAPHS)
def test_a_graph_with_no_answer(graph, code, status, monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "0.2" if code == 504 else "30")
    with critic(graph) as url:
        response = http.post(url, json=ASK)
    assert (response.status_code, response.json()["status"]) == (code, status)
    assert "private" not in response.text and len(response.text) < 300


def test_a_crash_is_explained_in_the_servers_own_log(logged):
    with critic(graph_of(crash)) as url:
        assert "see the critic's log" in http.post(url, json=ASK).json()["message"]
    assert r"ValueError('private\nwords')" in logged()
    assert re.search(r'Traceback.*test_router.py", line \d+, in crash', logged(), re.DOTALL)


@pytest.mark.parametrize(
    ("sent", "code"), [(model_error(429), 502), (says("Half", "length"), 502), (ANSWER, 200)]
)
def test_a_graph_with_its_own_model_client(model, sent, code):
    model.script(sent)
    llm = ChatOpenAI(base_url=model.url + "/v1", api_key="none", max_retries=0)
    with critic(graph_of(lambda state: {"messages": [llm.invoke(state["messages"])]})) as url:
        assert http.post(url, json=ASK).status_code == code


def test_a_served_writer_passes_on_its_trace_id_and_its_failure(model, peer, tool):
    model.script(calls(), BRIEF)
    peer.script(envelope("disk full", 500))
    with critic(build_writer([tool])) as url:
        sent = http.post(url, json=ASK | {"trace_id": "t-1"}).json()
    assert sent["status"] == "failed" and "disk full" in sent["message"]
    assert peer.requests[0]["trace_id"] == "t-1"


def test_a_name_that_no_reply_could_carry_is_refused():
    with pytest.raises(A2AError, match="sender"):
        a2a_router(researcher_app, "", "Nameless.")


def test_an_option_left_out_leaves_the_graphs_own_default():
    def step(state, config):
        options = config["configurable"]
        return {"messages": [AIMessage(f"{options['model']} {'hints' in options}")]}

    with critic(graph_of(step).with_config(configurable={"model": "own"}), models=["big"]) as url:
        assert http.post(url, json=ASK | {"model": None}).json()["message"] == "own False"
        assert http.post(url, json=ASK | {"model": "big"}).json()["message"] == "big False"


class Found(BaseModel):
    files: list[str]


class Structured(MessagesState):
    structured_response: object


@pytest.mark.parametrize(
    ("answer", "later", "text"),
    [
        (Found(files=["é"]), [], '{"files":["é"]}'),
        (Found(files=["é"]), [AIMessage('{"files": ["é"]}')], '{"files":["é"]}'),
        ({"said": "a</think>b"}, [AIMessage("a</think>b")], '{"said":"a</think>b"}'),
        (None, [AIMessage("in words")], "in words"),
        ("approved", [AIMessage("Refund DENIED")], TWO_ANSWERS),
        ({"refund": "approved"}, ["Refund DENIED"], TWO_ANSWERS),
        (Found(files=["a"]), [AIMessage('{"files": ["b"]}')], TWO_ANSWERS),
        (Found(files=["a"]), [ToolMessage("DENIED", tool_call_id="1")], TWO_ANSWERS),
    ],
)
def test_a_structured_response_is_an_answer_unless_a_message_differs(answer, later, text):
    steps = [("a", lambda _: {"structured_response": answer}), ("b", lambda _: {"messages": later})]
    with critic(StateGraph(Structured).add_sequence(steps).add_edge(START, "a").compile()) as url:
        assert http.post(url, json=ASK).json()["message"] == text


@pytest.mark.parametrize(
    ("strategy", "turn"),
    [
        (ToolStrategy, calls(call('{"files": ["a"]}', "Found"))),
        (ProviderStrategy, says('{"files": ["a"]}')),
    ],
)
def test_create_agents_structured_response(provider, monkeypatch, strategy, turn):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    provider.script(turn)
    with critic(create_agent(chat_model(), response_format=strategy(Found))) as url:
        assert http.post(url, json=ASK).json()["message"] == '{"files":["a"]}'


@pytest.mark.parametrize("is_a_source", [True, False])
def test_a_tools_exception_reaches_only_the_log(model, tool, make_writer, logged, is_a_source):
    def database(query: str) -> str:
        """Look."""
        raise ConnectionError("password=" + "hunter2")

    model.script(calls(call(), call(name="database", id="2")), BRIEF)
    others = build_writer([tool], other_tools=[database])
    with critic(make_writer([tool, database]) if is_a_source else others) as url:
        sent = http.post(url, json=ASK).json()
    assert sent["message"].endswith("raised ConnectionError: see the log (in database)")
    assert len(model.requests) == 1 and "hunter2" not in str(sent)
    assert re.search(r'test_router.py", line \d+, in database', logged())


def test_the_apps_own_routes_dependencies_and_handlers_still_work():
    def closed():
        raise PermissionError

    router, app = a2a_router(adds(AIMessage("fine")), "critic", "Judges."), FastAPI()
    router.post("/ping")(lambda: "pong")
    app.include_router(router)
    app.include_router(router, prefix="/closed", dependencies=[Depends(closed)])
    app.add_exception_handler(PermissionError, lambda *_: Response(status_code=403))
    with serve_app(app) as url:
        assert http.post(url + "/ping").json() == "pong"
        assert http.post(url + "/closed/a2a", json=ASK).status_code == 403


def test_every_post_on_a_guarded_router_is_guarded(monkeypatch):
    router, app = guarded_router("critic", "Judges."), FastAPI()

    @router.post("/blocking")
    def echo(request: A2AMessage) -> A2AMessage:
        return A2AMessage(sender="critic", message=f"trace {request.trace_id}")

    app.include_router(router)
    with serve_app(app) as url:
        assert re.fullmatch(
            "trace [0-9a-f]{9}", http.post(url + "/blocking", json=ASK).json()["message"]
        )
        monkeypatch.setenv("A2A_TOKEN", "s3cret")
        assert http.post(url + "/blocking", json=ASK).status_code == 401


def test_nothing_of_a_request_outlives_it(peer, tool):
    """With httpx's ASGI transport, the server runs in the caller's own task."""
    app = FastAPI()
    app.include_router(a2a_router(adds(AIMessage("fine")), "critic", "Judges."))

    async def serve_then_call():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            served = await client.post("http://app/a2a", json=ASK, headers={"a2a-depth": "5"})
        assert served.status_code == 200
        await tool.ainvoke({"query": "?"})

    asyncio.run(serve_then_call())
    assert peer.headers[0]["a2a-depth"] == "1"


def test_middleware_that_replays_the_body_is_no_hang_up():
    async def slowly(state):
        await asyncio.sleep(0.3)
        return {"messages": [AIMessage("fine")]}

    app = FastAPI()
    app.include_router(a2a_router(graph_of(slowly), "critic", "Judges."))

    async def replaying(scope, receive, send):
        body = await Request(scope, receive).body()

        async def replay():
            return {"type": "http.request", "body": body}

        await app(scope, replay, send)

    with serve_app(replaying, lifespan="off") as url:
        assert http.post(url + "/a2a", json=ASK).json()["message"] == "fine"


def test_a_graph_inside_a_runnable_gets_no_extra_argument():
    with critic(RunnableLambda(lambda state: adds(AIMessage("fine")).invoke(state))) as url:
        assert http.post(url, json=ASK).json()["message"] == "fine"
