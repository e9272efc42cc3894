"""The writer's four rules, under models that behave and models that do not."""

import asyncio
import re
import threading

import pytest
from helpers import ANSWER, BRIEF, call, calls, envelope, model_error, says, with_tools
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool, Tool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from released import researcher_app

from a2a_common.client import a2a_tool
from a2a_common.errors import A2AError
from a2a_common.research import NoResearchError, build_writer

REQUEST = "Write on otters."
THREAD = {"configurable": {"thread_id": "1"}}
PRINTED = '<tool_call>{"name": "call_researcher", "arguments": {"query": "x"}}</tool_call>'


def ask(request=REQUEST):
    return {"messages": [HumanMessage(request)]}


@pytest.fixture
def writer(tool, model, make_writer):
    yield make_writer([tool])
    assert model.refused == []  # writing from notes must not hide a malformed history


def brief_of(writer, config=None, request=REQUEST):
    return writer.invoke(ask(request), config)["messages"][-1].content


def roles(request):
    return [message["role"] for message in request["messages"]]


def test_a_model_that_behaves(writer, model, peer, logged):
    model.script(calls(), BRIEF)
    result = writer.invoke(ask())
    assert list(result) == ["messages"] and result["messages"][-1].content == BRIEF
    first, second = model.requests
    assert roles(second) == ["system", "user", "assistant", "tool"]
    assert second["messages"][-1]["content"] == ANSWER and second["tools"] == first["tools"]
    assert [r["message"] for r in peer.requests] == ["otters?"] and "notes" not in logged()


GOOD, BROKEN = call(id="good"), call('{"query": "ott')
MODELS = {  # what it does whenever it has tools: the queries that reach the researcher
    "always calls": (calls(), ["otters?"] * 3),
    "broken JSON": (calls(BROKEN), [REQUEST]),
    "no id": (calls(call(id=None)), ["otters?"] * 3),
    "an empty id": (calls(call(id="")), ["otters?"] * 3),
    "the same id twice": (calls(GOOD, GOOD), ["otters?"] * 6),
    "unknown tool": (calls(call(name="search"), content="Let me look."), [REQUEST]),
    "wrong argument": (calls(call('{"q": "otters?"}')), [REQUEST]),
    "wrong type": (calls(call('{"query": 42}')), [REQUEST]),
    "blank query": (calls(call('{"query": " "}')), [REQUEST]),
    "no arguments": (calls(call("")), [REQUEST]),
    "arguments as a list": (calls(call('["otters?"]')), [REQUEST]),
    "broken, with a preamble": (calls(BROKEN, content="Let me look."), [REQUEST]),
    "prints the call": (PRINTED, [REQUEST]),
    "says nothing": (says(None), [REQUEST]),
    "is cut off": (says("Otters ar", "length"), [REQUEST]),
    "400 for tools": (model_error(400, message="does not support tools"), [REQUEST]),
    "400, tool_use_failed": (model_error(400, "tool_use_failed"), [REQUEST]),
    "422 for tools": (model_error(422), [REQUEST]),
    "404 for tools": (model_error(404, message="No endpoints support tool use"), [REQUEST]),
    "500 for tools": (model_error(500, message="tools param requires --jinja"), [REQUEST]),
}


@pytest.mark.parametrize(("turn", "queries"), MODELS.values(), ids=MODELS)
def test_it_ends_in_a_brief_from_notes(writer, model, peer, logged, turn, queries):
    model.script(with_tools(turn))
    assert brief_of(writer) == BRIEF
    assert [request["message"] for request in peer.requests] == queries
    notes = model.requests[-1]
    assert "tools" not in notes and roles(notes) == ["system", "user"]
    assert ANSWER in notes["messages"][1]["content"] and REQUEST in notes["messages"][1]["content"]
    assert "writing from notes: " in logged() and "Writer:" not in notes["messages"][1]["content"]
    assert ("sending the request itself" in logged()) == (queries == [REQUEST])


@pytest.mark.parametrize("limit", range(4, 11))
@pytest.mark.parametrize("turn", [calls(), calls(call(name="search"))], ids=["loops", "unknown"])
def test_a_callers_recursion_limit(writer, model, peer, limit, turn):
    model.script(with_tools(turn))
    assert brief_of(writer, {"recursion_limit": limit}) == BRIEF
    assert len(peer.requests) == (min(3, (limit - 2) // 2) if turn == calls() else 1)


def test_an_answer_from_memory_is_dropped(writer, model, peer):
    model.script("From memory.", BRIEF)
    assert [m.content for m in writer.invoke(ask())["messages"]] == [REQUEST, "", ANSWER, BRIEF]
    assert peer.requests[0]["message"] == REQUEST


def test_a_provider_that_refuses_its_own_earlier_call(writer, model):
    refuses = model_error(400, message="reasoning_content must be passed back")
    model.script(calls(), lambda request: refuses if "tool" in roles(request) else BRIEF)
    assert brief_of(writer) == BRIEF


@pytest.mark.parametrize(
    "printed",
    [
        PRINTED,
        "I will look. <tool_call>\n<function=search>",
        "I will look. <tool_call>",
        '```json\n{"name": "search", "parameters": {"q": "x"}}\n```',
        '{"tool": "call_researcher", "query": "x"}',
        'I will ask.\n```json\n{"name": "call_researcher", "arguments": {}}\n```\nOne moment.',
        "[TOOL_CALLS]search[ARGS]{}",
        '<|python_tag|>search.call(q="x")',
        "<｜tool▁calls▁begin｜>",
        'Sure. <function=call_researcher>{"query": "x"}</function>',
        'call_researcher(query="x")',
        "Thought: I need more.\nAction: call_researcher\nAction Input: x",
    ],
)
def test_a_printed_call_is_never_the_brief(writer, model, printed):
    model.script(calls(), printed, BRIEF)
    assert brief_of(writer) == BRIEF
    model.script(calls(), printed)
    with pytest.raises(A2AError, match="a tool call"):
        brief_of(writer)


@pytest.mark.parametrize(
    "prose",
    [
        "According to call_researcher, otters hold hands.",
        "Tool calls are how agents act. Qwen wraps them in <tool_call> tags.",
        '{"name": "Otters", "summary": "They hold hands."}',
        "[1] says that otters hold hands.",
    ],
)
def test_prose_about_calls_is_still_prose(writer, model, prose):
    model.script(calls(), prose, "from notes")
    assert brief_of(writer) == prose


FAILURES = {
    "400 to everything": (model_error(400), "HTTP 400", 3),
    "401": (model_error(401), "OPENAI_API_KEY", 1),
    "500, tried three times": (model_error(500), "HTTP 500", 3),
    "declines": (says(None, refusal="No."), "declined", 1),
    "always blank": (" ", "no text", 3),
    "always cut off": (says("Otters ar", "length"), "cut off", 3),
    "calls with no tools": (calls(content="Let me look."), "a tool call", 4),
}


@pytest.mark.parametrize(("turn", "cause", "requests"), FAILURES.values(), ids=FAILURES)
def test_a_named_failure(writer, model, turn, cause, requests):
    model.script(turn)
    with pytest.raises(A2AError, match=cause):
        brief_of(writer)
    assert len(model.requests) == requests


@pytest.mark.parametrize("turns", [[calls(), BRIEF], [BRIEF], [with_tools(calls())]])
def test_no_research_no_brief(writer, model, peer, turns):
    model.script(*turns)
    peer.script(envelope("disk full", 500))
    with pytest.raises(NoResearchError) as raised:
        brief_of(writer)
    assert re.fullmatch(
        "no research, so no brief. A2A call failed [^;]*disk full [(]in call_researcher[)]",
        str(raised.value),
    )


@pytest.mark.parametrize("together", [True, False])
def test_one_failed_call_of_two_is_no_brief(model, provider, tool, make_writer, together):
    provider.script(envelope("disk full", 500))
    both = [call(), call(name="call_critic", id="2")]
    model.script(*([calls(*both)] if together else map(calls, both)), BRIEF)
    with pytest.raises(NoResearchError, match=r"disk full \(in call_critic\)"):
        brief_of(make_writer([tool, a2a_tool("critic", provider.url, "Judges.")]))
    assert "disk full" not in str(model.requests)


def test_one_trace_id_for_each_run(model, peer, tool, logged, make_writer):
    model.script(with_tools(calls(GOOD, GOOD)))
    writer = make_writer([tool], checkpointer=InMemorySaver())
    brief_of(writer, THREAD), brief_of(writer, THREAD)
    ids = [request["trace_id"] for request in peer.requests]
    assert ids == [ids[0]] * 6 + [ids[6]] * 6 and ids[0] != ids[6] and ids[0] in logged()


def test_a_follow_up_whose_call_fails_is_no_brief(model, peer, tool):
    writer = build_writer([tool], prompt="Be terse.", checkpointer=InMemorySaver())
    model.script(calls(), BRIEF, calls(), "Made up.")
    peer.script(envelope(ANSWER), envelope("disk full", 500))
    assert brief_of(writer, THREAD) == BRIEF
    with pytest.raises(NoResearchError):
        brief_of(writer, THREAD, "Now beavers.")
    assert model.requests[0]["messages"][0]["content"] == "Be terse." and model.refused == []


def test_an_earlier_failure_is_not_research(model, peer, tool, make_writer):
    writer = make_writer([tool], checkpointer=InMemorySaver())
    model.script(BRIEF)
    peer.script(envelope("disk full", 500), envelope(ANSWER))
    with pytest.raises(NoResearchError):
        brief_of(writer, THREAD)
    assert brief_of(writer, THREAD) == BRIEF and len(peer.requests) == 2


def test_a_cancelled_run_does_not_spoil_the_conversation(writer, model):
    lost = AIMessage("", tool_calls=[{"name": "call_researcher", "args": {}, "id": "lost"}])
    model.script(calls(), BRIEF)
    result = writer.invoke({"messages": [HumanMessage("First."), lost, HumanMessage(REQUEST)]})
    assert result["messages"][-1].content == BRIEF and len(model.requests) == 2


def look(topic: str) -> str:
    """Look something up."""
    if topic == "fail":
        raise ToolException("no such\npage")
    return ANSWER


async def look_later(topic: str) -> str:
    """Look something up."""
    return look(topic)


@pytest.mark.parametrize(
    ("ordinary", "arguments"),
    [
        (look, '{"topic": "x"}'),
        (StructuredTool.from_function(coroutine=look_later, name="look"), '{"topic": "x"}'),
        (Tool("look", look, "Looks."), '{"__arg1": "x"}'),
        (
            StructuredTool.from_function(look, args_schema={"properties": {"topic": {}}}),
            '{"topic": "x"}',
        ),
    ],
    ids=["function", "async only", "one string", "JSON schema"],
)
def test_an_ordinary_tool(model, ordinary, arguments, make_writer):
    writer = make_writer([ordinary])
    model.script(calls(call(arguments, "look")), BRIEF)
    assert brief_of(writer, request="fail") == BRIEF
    model.script(BRIEF)
    with pytest.raises(NoResearchError, match=r"raised ToolException: see the log \(in look\)"):
        brief_of(writer, request="fail")


def test_an_async_tool_may_use_invoke(model, tool, make_writer):
    async def relay(query: str) -> str:
        """Ask."""
        return tool.invoke({"query": query})

    model.script(BRIEF)
    assert make_writer([relay]).invoke(ask())["messages"][-2].content == ANSWER


def test_a_writer_needs_a_tool_and_a_request(writer):
    with pytest.raises(ValueError, match="needs a tool"):
        build_writer([])
    with pytest.raises(NoResearchError, match="query"):
        writer.invoke({"messages": []})


async def collect(stream):
    return [item async for item in stream]


@pytest.mark.parametrize(
    "stream",
    [
        lambda graph, mode: list(graph.stream(ask(), stream_mode=mode)),
        lambda graph, mode: asyncio.run(collect(graph.astream(ask(), stream_mode=mode))),
    ],
    ids=["stream", "astream"],
)
def test_a_stream_shows_only_checked_messages(writer, model, stream):
    model.script("From memory.", PRINTED, f"<think>hm</think>{BRIEF}")
    assert [message.content for message, _ in stream(writer, "messages")] == ["", ANSWER, BRIEF]
    model.script(calls(), BRIEF)
    assert [list(update) for update in stream(writer, "updates")] == [
        ["writer"],
        ["tools"],
        ["writer"],
    ]


@pytest.mark.parametrize(
    ("turn", "why"),
    [(model_error(400, message="no\ntools"), r"no\ntools"), (says("Ott", "length"), "cut off")],
)
def test_the_log_says_why_it_wrote_from_notes(writer, model, logged, turn, why):
    model.script(with_tools(turn))
    brief_of(writer)
    assert why in logged().split("writing from notes: ")[1]


def test_it_can_start_from_research_that_the_caller_brings(writer, model, peer):
    asked = AIMessage("", tool_calls=[{"name": "call_researcher", "args": {}, "id": "1"}])
    model.script(BRIEF)
    result = writer.invoke({"messages": [REQUEST, asked, ToolMessage(ANSWER, tool_call_id="1")]})
    assert result["messages"][-1].content == BRIEF and peer.requests == []


def test_an_ordinary_tools_own_error_is_only_in_the_cause(model, make_writer):
    model.script(BRIEF)
    writer = make_writer([StructuredTool.from_function(look, handle_tool_error=True)])
    with pytest.raises(NoResearchError, match=r"brief\. look failed") as raised:
        brief_of(writer, request="fail")
    assert str(raised.value.__cause__) == "no such\npage"


def test_two_tools_may_not_share_a_name(tool):
    with pytest.raises(ValueError, match="two tools have the name 'look'"):
        build_writer([look, tool], other_tools=[look])


@pytest.mark.parametrize("briefs", [1, 3], ids=["invoke", "batch"])
def test_ten_blocking_tools_that_each_invoke_a_graph(model, briefs, make_writer):
    together = threading.Barrier(10)

    def research(query: str) -> str:
        """Ask the researcher, in this process."""
        together.wait(20)
        return researcher_app.invoke({"messages": [query]})["messages"][-1].content

    def turn(request):
        if "tools" not in request:
            return ANSWER
        ten = [call(name="research", id=f"c{n}") for n in range(10)]
        return BRIEF if "tool" in roles(request) else calls(*ten)

    model.script(turn)
    writer = make_writer([research])
    for result in writer.batch([ask()] * briefs) if briefs > 1 else [writer.invoke(ask())]:
        assert [m.content for m in result["messages"][2:]] == [ANSWER] * 10 + [BRIEF]


def test_a_tool_may_return_a_command(model, make_writer):
    def search(query: str, runtime: ToolRuntime) -> Command:
        """Search."""
        result = ToolMessage(ANSWER, tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result]})

    model.script(calls(call(name="search")), BRIEF)
    assert [m.text for m in make_writer([search]).invoke(ask())["messages"][2:]] == [ANSWER, BRIEF]
