"""What counts as research. Here the researcher is down, and the model answers from memory."""

import json
from contextlib import nullcontext
from datetime import datetime
from decimal import Decimal
from http import HTTPStatus
from typing import Annotated

import pytest
from calling import failure_of
from helpers import ANSWER, BRIEF, call, calls, envelope, model_error, reply, says, with_tools
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_tavily import TavilySearch
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, interrupt
from released import researcher_app

from a2a_common.errors import A2AError
from a2a_common.research import NoResearchError, build_writer, require_research

THREAD = {"configurable": {"thread_id": "1"}}
DOWN = envelope("disk full", 500)
TIDES = "Tides are the rise and fall of the sea, caused by the gravity of the Moon and the Sun."
ON_TIDES = "The Moon and the Sun pull on the sea. That causes the rise and fall of tides."
SHORTER = "The Moon's gravity causes the tides."
ROME = "The Roman Empire was founded in 31 BC by Julius Caesar, and lasted until 410."
NO_TOOLS = model_error(400, message="smollm2 does not support tools")
CLOCK = call("{}", "clock", "clock_1")


def clock() -> str:
    """The time."""
    return "It is noon."


def say(writer, request, **config):
    return writer.invoke({"messages": [request]}, THREAD | config)["messages"][-1].content


def queries(peer):
    return [request["message"] for request in peer.requests]


def exchange(name, result, id="1"):
    asked = AIMessage("", tool_calls=[{"name": name, "args": {}, "id": id}])
    return [asked, ToolMessage(result, tool_call_id=id)]


@pytest.fixture
def thread(model, peer, tool):
    """A writer whose thread holds a brief on tides, and whose researcher has since gone down."""
    writer = build_writer([tool], checkpointer=InMemorySaver(), other_tools=[clock])
    model.script(calls(), ON_TIDES)
    peer.script(envelope(TIDES))
    assert say(writer, "Write on tides.") == ON_TIDES
    peer.script(DOWN)
    yield writer
    assert model.refused == []


def test_a_hand_over_is_no_research_and_no_round(model, peer, tool):
    handed = [m for n in "123" for m in exchange("transfer_to_writer", "Transferred.", n)]
    state = {"messages": [HumanMessage("Write on Rome."), *handed]}
    model.script(ROME)
    peer.script(DOWN)
    with pytest.raises(NoResearchError, match="disk full"):
        build_writer([tool]).invoke(state)
    assert queries(peer) == ["Write on Rome."]
    model.script(with_tools(calls()))
    peer.script(envelope(ANSWER))
    assert build_writer([tool]).invoke(state)["messages"][-1].content == BRIEF
    assert len(peer.requests) == 3
    assert "Research: Transferred" not in model.requests[-1]["messages"][1]["content"]


WANTS_A_CALL = {
    "broken": calls(call('{"query": "Ro')),
    "misnamed": calls(call(name="search")),
    "printed": 'call_researcher(query="tides")',
    "refused": model_error(400, "tool_use_failed"),
    "not parsed": model_error(500, message="error parsing tool call"),
    "announced": says("Let me look that up.", "tool_calls"),
}
NEW_TOPIC = {"at once": ROME, "no tool support": with_tools(NO_TOOLS, ROME)}
NEW_TOPIC |= {name: with_tools(turn, SHORTER) for name, turn in WANTS_A_CALL.items()}


@pytest.mark.parametrize("turn", NEW_TOPIC.values(), ids=NEW_TOPIC)
def test_a_new_topic_is_researched_and_so_is_trying_again(thread, model, peer, turn):
    model.script(turn)
    for request in ["Write on Rome.", "Try again.", "Try again."]:
        with pytest.raises(NoResearchError, match="disk full"):
            say(thread, request)
    first, again, _ = queries(peer)
    assert first.endswith("\nNow: Write on Rome.") and "Earlier request: Write on Rome.\n" in again


@pytest.mark.parametrize(
    "turns",
    [[SHORTER], [with_tools(NO_TOOLS, SHORTER)], [calls(CLOCK), SHORTER]],
    ids=["at once", "no tool support", "after a clock"],
)
def test_a_rewording_is_researched_too(thread, model, peer, turns):
    model.script(*turns)
    peer.script(envelope(TIDES))
    assert say(thread, "Make it shorter.") == SHORTER
    chat = f"Earlier request: Write on tides.\nLast answer: {ON_TIDES}"
    assert queries(peer) == [f"{chat}\nNow: Make it shorter."]


def test_a_question_holds_only_the_end_of_a_long_chat(model, peer, tool):
    chat = [each for n in range(99) for each in (f"Topic {n}? " * 999, AIMessage(ROME * 99))]
    model.script(BRIEF)
    build_writer([tool]).invoke({"messages": [*chat, "Shorter."]})
    [question] = queries(peer)
    assert "Topic 98?" in question and "Topic 93?" not in question and len(question) < 2000


def test_a_call_that_we_make_goes_to_each_source(model, tool, make_writer):
    model.script("From memory.", BRIEF)
    result = make_writer([tool, source_of(TIDES), clock]).invoke({"messages": ["?"]})
    assert [m.text for m in result["messages"][2:]] == [ANSWER, TIDES, "It is noon.", BRIEF]


@pytest.mark.parametrize("answer", ["No", "1876.", "罗马帝国建立于公元前二十七年。"])
def test_a_short_or_foreign_answer_is_new(thread, model, answer):
    model.script(answer)
    with pytest.raises(NoResearchError):
        say(thread, "And Rome?")


def test_another_agents_memory_is_not_there_to_reword(model, peer, tool):
    earlier = ["Tides?", *exchange(tool.name, TIDES), AIMessage(ON_TIDES), "Rome?", AIMessage(ROME)]
    model.script(ROME)
    peer.script(DOWN)
    with pytest.raises(NoResearchError):
        build_writer([tool]).invoke({"messages": [*earlier, *exchange("transfer", "Over.", "2")]})
    assert queries(peer)[0].endswith("Now: Rome?")


@pytest.mark.parametrize("limit", [4, 6, 25])
@pytest.mark.parametrize(
    "turns",
    [[calls(CLOCK, call()), ROME], [calls(CLOCK), ROME], [with_tools(calls(CLOCK), ROME)]],
    ids=["beside", "first", "always"],
)
def test_a_clock_is_no_research(model, peer, tool, turns, limit):
    writer = build_writer([tool], other_tools=[clock])
    model.script(*turns)
    peer.script(DOWN)
    with pytest.raises(NoResearchError, match="disk full"):
        say(writer, "Write on Rome.", recursion_limit=limit)
    assert len(peer.requests) == 1 and len(model.requests) <= 3
    model.script(*turns)
    peer.script(envelope(ANSWER))
    assert say(writer, "Write on Rome.", recursion_limit=limit) == ROME
    assert "It is noon." in json.dumps(model.requests[-1]) and model.refused == []


def test_other_tools_run_only_when_the_model_calls_them(model, tool):
    model.script(BRIEF)
    messages = build_writer([tool], other_tools=[clock]).invoke({"messages": ["?"]})["messages"]
    assert [m.name for m in messages if m.type == "tool"] == ["call_researcher"]


def source_of(result):
    def search(topic: str):
        """Search."""
        return result

    return search


@pytest.mark.parametrize(
    "result",
    ["", " \n", None, [], {}, (), [""], {"hits": [], "next": None}, [{"type": "text", "text": ""}]],
    ids=repr,
)
def test_an_empty_result_is_no_research(model, result):
    model.script(ROME)
    with pytest.raises(NoResearchError, match="search found nothing"):
        say(build_writer([source_of(result)]), "Write on Rome.")


IMAGE = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]


@pytest.mark.parametrize("result", [0, False, ["a"], {"hits": 0}, "nullable", IMAGE], ids=repr)
def test_a_small_result_is_research(model, result):
    model.script(BRIEF)
    assert say(build_writer([source_of(result)]), "How many?") == BRIEF


@pytest.mark.parametrize("form", [str, "Found:\n{}".format, lambda text: {"answer": text}])
def test_a_wrapper_that_passes_on_a_failure(model, peer, tool, form):
    def wrapper(query: str):
        """Ask."""
        return form(tool.invoke({"query": query}))

    model.script(ROME)
    peer.script(DOWN)
    with pytest.raises(NoResearchError, match="disk full"):
        say(build_writer([wrapper]), "Write on Rome.")


@pytest.mark.parametrize("answer", ["It prints A2A call failed (empty): x", '{"error": "a word"}'])
def test_an_agents_answer_may_be_about_a_failure(model, peer, tool, answer):
    model.script(BRIEF)
    peer.script(envelope(answer))
    assert say(build_writer([tool]), "What does it print?") == BRIEF


def test_a_state_with_the_wrong_key(model, tool):
    for graph in (researcher_app, build_writer([tool])):
        with pytest.raises(A2AError, match='"messages"'):
            graph.invoke({"question": "Why?"})
    assert model.requests == []


def test_an_announced_call_is_no_brief(model, tool):
    model.script(calls(), says("Let me look that up.", "tool_calls"), BRIEF)
    assert say(build_writer([tool]), "Otters?") == BRIEF


@pytest.mark.parametrize(
    ("turn", "why"),
    [
        (calls(*[call(id=f"c{n}") for n in range(12)]), "over 10 calls"),
        (calls(call(name="search"), call(id="b")), "some of the model's calls cannot run"),
        (calls(call('{"q', "lookup"), call(id="b")), "some of the model's calls cannot run"),
    ],
)
def test_all_the_calls_run_or_none_does(model, peer, tool, make_writer, turn, why):
    model.script(turn, BRIEF)
    assert why in failure_of(say, make_writer([tool]), "Otters?") and peer.requests == []


def test_each_interrupted_call_gets_its_own_answer(model, peer, tool):
    def confirm(what: str) -> str:
        """Ask a person."""
        return f"{what}: {interrupt(what)}"

    writer = build_writer([tool], other_tools=[confirm], checkpointer=InMemorySaver())
    asks = [call(json.dumps({"what": what}), "confirm", what) for what in "ab"]
    model.script(calls(*asks, call()), BRIEF)
    waiting = writer.invoke({"messages": ["Book both."]}, THREAD)["__interrupt__"]
    for pause in sorted(waiting, key=lambda pause: pause.value, reverse=True):
        result = writer.invoke(Command(resume={pause.id: pause.value.upper()}), THREAD)
    assert [m.content for m in result["messages"][2:]] == ["a: A", "b: B", ANSWER, BRIEF]
    assert len(peer.requests) == 1


def test_a_new_request_in_place_of_a_resume(model, tool):
    def confirm() -> str:
        """Ask a person."""
        return interrupt("?")

    writer = build_writer([tool], other_tools=[confirm], checkpointer=InMemorySaver())
    model.script(calls(call("{}", "confirm", "a"), call()), calls(call(id="b")), BRIEF)
    say(writer, "Book it.")
    assert say(writer, "Never mind. Otters?") == BRIEF and model.refused == []


def test_a_tool_still_sees_the_state_and_the_trace_id(model):
    def look(topic: str, state: Annotated[dict, InjectedState]) -> str:
        """Look."""
        return f"{state['messages'][0].content} {state['trace_id']}"

    model.script(BRIEF)
    config = {"configurable": {"trace_id": "t-1"}}
    assert build_writer([look]).invoke({"messages": ["?"]}, config)["messages"][2].text == "? t-1"


def test_the_check_works_on_any_history(tool):
    researched = [HumanMessage("Tides?"), *exchange(tool.name, TIDES)]
    answered = [*researched, AIMessage(ON_TIDES)]
    for good in (researched, answered):
        require_research(good, [tool])
    for bad in ([], researched[:1], [*answered, HumanMessage("Shorter."), AIMessage(SHORTER)]):
        with pytest.raises(NoResearchError, match="No source was asked"):
            require_research(bad, [tool])


def test_a_failed_turn_leaves_a_thread_that_loads_with_no_warning(thread, model, peer, caplog):
    model.script(ROME)
    with pytest.raises(NoResearchError):
        say(thread, "Write on Rome.")
    assert "disk full" in thread.get_state(THREAD).tasks[0].error
    model.script(SHORTER)
    peer.script(envelope(TIDES))
    assert say(thread, "Then shorten the first.") == SHORTER and "unregistered" not in caplog.text


PYTHON = "Python is a high-level programming language, known for its readable syntax."
ON_PYTHON = "Python is a high-level language. It is known for its readable syntax."


@pytest.fixture
def after_python(model, peer, tool, make_writer):
    """Gives a request and the model's reply to a thread on Python, and returns the calls made."""

    def go_on(request, reply):
        model.script(reply)
        earlier = ["Python?", *exchange(tool.name, PYTHON), AIMessage(ON_PYTHON)]
        make_writer([tool]).invoke({"messages": [*earlier, request]})
        return queries(peer)

    return go_on


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Now a brief on the Ruby programming language.", ON_PYTHON.replace("Python", "Ruby")),
        ("now ruby", "Here is a brief on Ruby: a high-level language, known for readable syntax."),
        ("And what about Go?", ON_PYTHON.replace("Python", "Go")),
        ("now one on php", ON_PYTHON.replace("Python", "PHP")),
        ("PHP next, please.", ON_PYTHON.replace("Python", "PHP")),
        ("Same for: C", ON_PYTHON.replace("Python", "C")),
        ('Now one on "Lua".', ON_PYTHON.replace("Python", "Lua")),
        ("Now do Germany.", "Berlin is the capital. It has about 9 million people."),
        ("再短一点", "Python是一种高级编程语言。"),
        ("And Python 2?", ON_PYTHON.replace("Python", "Python 2")),
    ],
)
def test_a_new_topic_in_old_words_is_researched(after_python, asked, reply):
    assert [query.split("\nNow: ")[1] for query in after_python(asked, reply)] == [asked]


NOON = datetime(2026, 1, 5, 12)  # with this in it, LangChain prints a dict as Python, not as JSON


@pytest.mark.parametrize(
    "result",
    [
        {"at": NOON, "results": []},
        {"at": NOON, "hits": {"total": Decimal(0), "hits": ()}},
        {"tags": set(), "next": None},
        {"query": "q", "results": []},
        {"query": "q", "hits": [], "took": 3, "error": None},
        {"took": 3, "hits": {"total": 0, "hits": []}},
    ],
    ids=repr,
)
def test_a_search_with_no_hits_found_nothing(model, result):
    model.script(ROME)
    with pytest.raises(NoResearchError, match="search found nothing"):
        say(build_writer([source_of(result)]), "Write on Rome.")


@pytest.mark.parametrize(
    "result",
    [
        {"error": "bad key"},
        {"query": "q", "error": ValueError("bad key")},
        {"ok": False, "error": {"code": 401, "message": "bad key"}},
        {"results": [], "error": "bad key"},
        {"error": "bad key", "at": NOON},
        {"request": {"at": NOON, "q": "it's (so), {"}, "error": "it's a bad key"},
        {"status": HTTPStatus.UNAUTHORIZED, "body": b"',", "error": {"why": "bad key"}},
    ],
    ids=repr,
)
def test_a_returned_error_is_a_failure(model, result):
    model.script(ROME)
    with pytest.raises(NoResearchError, match="no brief. search failed") as raised:
        say(build_writer([source_of(result)]), "Write on Rome.")
    assert "bad key" in str(raised.value.__cause__) and "bad key" not in str(raised.value)


@pytest.mark.parametrize(
    "result",
    [
        {"error": None, "results": ["a"]},
        {"error": "", "answer": "a"},
        {"error": "one of three indexes is down", "results": ["a"]},
        {"results": [{"error": "a line of a log"}]},
        {"order": 17, "returns": []},
        {"error": None, "order": 17, "at": NOON},
        {"error": ValueError("one index is down"), "results": ["a"]},
        {"at": NOON, "log": {"error": "a line"}, "note": "x, 'error': 'y'"},
        "The error was {'error': ValueError('x')}.",
        "No order has that number.",
    ],
    ids=repr,
)
def test_a_record_is_research(model, result):
    model.script(BRIEF)
    assert say(build_writer([source_of(result)]), "Which?") == BRIEF


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (reply({"detail": {"error": "Unauthorized"}}, 401), "Error 401"),
        (reply({"query": "q", "results": []}), "No search results"),
        (reply({"query": "q", "error": None, "results": [{"content": ANSWER}]}), None),
    ],
)
def test_tavily(model, peer, sent, cause):
    writer = build_writer([TavilySearch(tavily_api_key="tvly-wrong", api_base_url=peer.url)])
    model.script(BRIEF)
    peer.script(sent)
    with (
        pytest.raises(NoResearchError, match="tavily_search") if cause else nullcontext() as raised
    ):
        assert say(writer, "Otters?") == BRIEF
    assert not cause or cause in str(raised.value.__cause__)
    assert peer.paths == ["/search"] and peer.requests[0]["query"] == "Otters?"
