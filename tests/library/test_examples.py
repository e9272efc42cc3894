"""The examples that use our own envelope. Each runs here as `__main__`, on the stand-in."""

import asyncio
import json
import re
import runpy
import socket
from contextlib import ExitStack
from importlib.metadata import version

import pytest
from calling import failure_of
from fastapi import FastAPI
from helpers import BRIEF, call, calls, envelope, http, says, serve_app, wait_until
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from processes import ROOT
from released import a2a_server

from a2a_common.client import a2a_tool
from a2a_common.errors import A2AError
from a2a_common.model import chat_model
from a2a_common.research import build_writer
from a2a_common.server import a2a_router
from a2a_demo.serving import free_port, serve_in_background
from examples import more_agents


def test_a_third_agent(example):
    with serve_app(more_agents.app) as url:
        code, out = example("more_agents", url + "/librarian/a2a")
    assert code == 0 and out.startswith("LangGraph is a library")
    assert f"Installed here: langgraph {version('langgraph')}" in out


def test_thirty_agents_ten_called_at_once(model):
    together, app = asyncio.Barrier(10), FastAPI()

    async def step(state):
        await asyncio.wait_for(together.wait(), 20)
        return {"messages": [AIMessage("here")]}

    graph = StateGraph(MessagesState).add_node(step).add_edge(START, "step").compile()
    names = [f"agent{n}" for n in range(30)]
    for name in names:
        app.include_router(a2a_router(graph, name, "Answers."), prefix=f"/{name}")
    model.script(calls(*[call(name=f"call_{name}") for name in names[::3]]), BRIEF)
    with serve_app(app) as url:
        tools = [a2a_tool(name, f"{url}/{name}/a2a", "Answers.") for name in names]
        *_, brief = messages = build_writer(tools).invoke({"messages": ["Roll call."]})["messages"]
    answers = [(m.artifact["sender"], m.content) for m in messages if m.type == "tool"]
    assert answers == [(name, "here") for name in names[::3]] and brief.content == BRIEF


@pytest.fixture
def orders_url(stand_in):
    with serve_app(runpy.run_path(str(ROOT / "examples/support_desk.py"))["app"]) as url:
        yield url + "/a2a"


@pytest.mark.parametrize(
    ("customer", "answer"),
    [
        ("c-17", "Order 1042, a kettle, was sent on Monday.\n"),
        ("c-18", "This customer has no orders.\n"),
    ],
)
def test_the_desk_says_who_is_asking(orders_url, example, customer, answer):
    assert example("support_desk", "--customer", customer, "--url", orders_url) == (0, answer)


def test_the_desk_can_chat_and_stops_at_a_failed_call(example, model, peer):
    model.script("You are welcome.")
    assert example("support_desk", "Thanks!", "--url", peer.url) == (0, "You are welcome.\n")
    assert peer.requests == []
    model.script(calls(call(name="call_orders")), "It is on its way.")
    peer.script(envelope("disk full", 500))
    error, out = example("support_desk", "--url", peer.url)
    assert error.endswith("disk full") and out == "" and len(model.requests) == 1


@pytest.mark.parametrize("turn", [says("Your order is", "length"), " "], ids=["cut off", "blank"])
def test_the_desks_own_reply_must_be_an_answer(example, model, turn):
    model.script(turn)
    error, out = example("support_desk", "Thanks!")
    assert re.match("error: .*(cut off|no answer)", error) and out == ""


PAY, ASK_ORDERS = call(name="call_payments", id="a"), call(name="call_orders", id="b")


@pytest.mark.parametrize(
    "turns",
    [[calls(PAY, ASK_ORDERS)], [calls(PAY), calls(ASK_ORDERS)]],
    ids=["together", "in turn"],
)
def test_the_desks_error_names_the_calls_that_succeeded(model, peer, provider, turns):
    guards = runpy.run_path(str(ROOT / "examples/support_desk.py"))["GUARDS"]
    tools = [a2a_tool("payments", provider.url, "Pays."), a2a_tool("orders", peer.url, "Looks.")]
    provider.script(envelope("Paid.", sender="payments"))
    peer.script(envelope("disk full", 500))
    model.script(*turns)
    with pytest.raises(A2AError) as raised:
        create_agent(chat_model(), tools, middleware=guards).invoke({"messages": ["Refund me."]})
    assert str(raised.value) == (
        "call_payments succeeded, so do not repeat it. "
        f"A2A call failed (failed): {peer.url} answered HTTP 500: disk full"
    )


def test_one_trace_spans_both_processes(processes, stand_in):
    spans = []

    def collect(path, headers, body):
        if path == "/v1/traces":
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                names = {a.key: a.value.string_value for a in batch.resource.attributes}
                for scope in batch.scope_spans:
                    spans.extend((names["service.name"], span) for span in scope.spans)
        return 200, {}, b""

    processes.env |= {
        "OTEL_EXPORTER_OTLP_ENDPOINT": serve_in_background(collect),
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
    server = processes.serve(FASTAPI_OTEL_AUTO_CONFIGURE="true", OTEL_SERVICE_NAME="researcher")
    writer = processes.run(ROOT / "examples/tracing.py", RESEARCHER_URL=server.url + "/a2a")
    assert writer.out().startswith("FastAPI is a Python web framework"), writer.err()
    wait_until(lambda: any(span.name == "POST /a2a" for _, span in spans), 20)
    [served] = [span for who, span in spans if (who, span.name) == ("researcher", "POST /a2a")]
    assert served.parent_span_id in {span.span_id for who, span in spans if who == "writer"}
    assert {span.trace_id for _, span in spans} == {served.trace_id}
    assert served.trace_id.hex() in server.err()


def test_a_server_that_sheds_load_passes_the_images_health_check(processes, model):
    image = (ROOT / "examples/deploy/Dockerfile").read_text()
    check, serve = map(json.loads, re.findall(r"CMD (\[.*)", image))
    assert serve[-2:] == ["--limit-concurrency", "500"]
    port, limit = free_port(), 20  # 500 would need more open files than some systems allow

    def health():
        return processes.run(*check[1:-1], check[-1].replace("8000", str(port))).returncode

    assert health() == 1
    with serve_app(a2a_server.app, port, limit_concurrency=limit) as url, ExitStack() as crowd:
        assert health() == 0
        for _ in range(limit):
            crowd.enter_context(socket.create_connection(("127.0.0.1", port)))
        wait_until(lambda: http.get(url + "/a2a").status_code == 503)
        assert health() == 0
        assert "overloaded" in failure_of(
            a2a_tool("researcher", url + "/a2a", "?").invoke, {"query": "?"}
        )


def test_compose_passes_on_each_setting_of_the_researcher():
    names = re.findall(r"(?m)^(\w+)=", (ROOT / ".env.example").read_text("utf-8"))
    compose = (ROOT / "examples/deploy/compose.yaml").read_text("utf-8")
    assert [name for name in names if f" {name}:" not in compose] == ["RESEARCHER_URL"]


def test_the_memory_limit_holds_the_calls_that_the_image_accepts():
    def number(pattern, path):
        return int(re.search(pattern, (ROOT / path).read_text("utf-8"))[1])

    calls = number(r'concurrency", "(\d+)', "examples/deploy/Dockerfile")
    megabytes = number(rf"\| {calls} \| 1,000,000 .* (\d+) MB", "docs/comparison.md")
    assert number(r"memory: (\d+)Gi", "examples/deploy/kubernetes.yaml") * 1024 > megabytes
