"""writer_agent.py: no research, no brief."""

import asyncio

import pytest
from helpers import ANSWER, BRIEF, call, calls, envelope, model_error
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import Tool
from langgraph.errors import GraphRecursionError

REQUEST = {"messages": ["Write on otters."]}


@pytest.fixture
def writer(model, peer, project):
    return project(RESEARCHER_URL=peer.url).writer_agent


def many(count):
    return calls(*[call(id=f"call_{number}") for number in range(count)])


def one_a_round(rounds):
    return [calls(call(f'{{"query": "Vendor {n}?"}}', id=f"call_{n}")) for n in range(rounds)]


def test_a_brief_by_invoke_and_by_ainvoke(writer, model):
    model.script(calls(), BRIEF, calls(), BRIEF)
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].content == BRIEF
    assert asyncio.run(writer.writer_app.ainvoke(REQUEST))["messages"][-1].content == BRIEF
    assert model.requests[1]["messages"][-1]["content"] == ANSWER and model.refused == []


@pytest.mark.parametrize(
    ("turns", "why", "calls_made"),
    [
        ([BRIEF], "no brief. The model made no call.*something to look up", 0),
        ([model_error(400, message="no tools")], r"request to the model failed \(400\)", 0),
        ([calls(call('{"query": " "}')), BRIEF], "question is blank", 0),
        ([calls(call("{}")), BRIEF], "The call to 'call_researcher' failed", 0),
        ([calls(call(), call(name="x", id="2")), BRIEF], "The call to 'x' failed", 1),
        ([many(11), BRIEF], "over 10 calls", 0),
        ([calls(), " "], "no text", 1),
        ([calls(), '<tool_call>{"name": "search"}</tool_call>'], "raw tag", 1),
        ([calls(), '{"name": "call_researcher", "arguments": {}}'], "printed a call", 1),
        ([calls(), 'call_researcher(query="otters")'], "printed a call", 1),
        ([calls(), "{'name': 'call_researcher', 'arguments': {'query': 'x'}}"], "printed a", 1),
        ([calls(), 'call_researcher {"query": "more"}'], "printed a call", 1),
        ([calls(), '{"name": "web_search", "arguments": {"q": "x"}}'], "printed a call", 1),
        ([calls(), '{"name": "web_search", "parameters": {"q": "x"}}'], "printed a call", 1),
        ([calls(), 'default_api.call_researcher(query="more")'], "printed a call", 1),
        ([calls(), "Action: call_researcher"], "printed a call", 1),
        ([calls(), '{"query": "more"}'], "printed a call", 1),
        ([calls(), '```json\n{"query": "more"}\n```'], "printed a call", 1),
        ([calls(), "More. <function=call_researcher>..."], "printed a call", 1),
        ([calls(), model_error(401)], r"failed \(401\)", 1),
        ([*one_a_round(6), BRIEF], "^5 rounds of calls were too few", 5),
    ],
)
def test_no_brief(writer, model, peer, turns, why, calls_made):
    model.script(*turns)
    with pytest.raises(writer.A2AError, match=why):
        writer.writer_app.invoke(REQUEST)
    assert len(peer.requests) == calls_made


@given(st.lists(st.booleans(), min_size=1, max_size=4))
def test_there_is_a_brief_only_if_every_call_answers(writer, model, peer, answers):
    model.script(many(len(answers)), BRIEF)
    peer.script(*[envelope(ANSWER if good else " ") for good in answers])
    try:
        outcome = writer.writer_app.invoke(REQUEST)["messages"][-1].text
    except writer.NoResearchError:
        outcome = None
    assert (outcome, len(model.requests)) == ((BRIEF, 2) if all(answers) else (None, 1))


def test_ten_calls_all_run(writer, model, peer):
    model.script(many(10), BRIEF)
    writer.writer_app.invoke(REQUEST)
    assert len(peer.requests) == 10


def test_a_loop_that_you_add_meets_langgraphs_cap(edited_project, model):
    model.script(calls(), BRIEF)
    loop = 'builder.add_node("x", lambda _: {}).add_edge(START, "x").add_edge("x", "x")'
    writer = edited_project("writer_app =", f"{loop}\nwriter_app =").writer_agent
    with pytest.raises(GraphRecursionError, match="limit of 14 "):
        writer.writer_app.invoke(REQUEST)


def test_five_vendors_are_all_researched(writer, model, peer):
    model.script(*one_a_round(5), BRIEF)
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].text == BRIEF
    assert [each["message"] for each in peer.requests] == [f"Vendor {n}?" for n in range(5)]
    assert model.refused == []


def test_a_refusal_in_round_two_is_an_error_with_the_providers_words(model, peer, project):
    ours = project(RESEARCHER_URL=peer.url)
    model.script(calls(), model_error(400, "context_length_exceeded", "too long"), BRIEF)
    with pytest.raises(ours.envelope.A2AError, match=r"model failed \(400\)") as raised:
        ours.writer_agent.writer_app.invoke(REQUEST)
    assert "too long" in ours.envelope.with_cause(raised.value) and len(model.requests) == 2


def test_calls_with_no_id_run(writer, model, peer):
    model.script(calls(call(id=None), call() | {"id": None}), BRIEF)
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].text == BRIEF
    assert len(peer.requests) == 2 and model.refused == []


@pytest.mark.parametrize(
    "brief",
    ['It uses the "call_researcher" tool.', "Use `re.search(p, s)`.", '{"query": "a", "is": "b"}'],
)
def test_a_brief_may_mention_a_tool(writer, model, brief):
    writer.TOOLS.append(Tool("search", str, "Searches."))
    model.script(calls(), brief)
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].text == brief


def test_a_stream_shows_one_checked_brief_or_none(writer, model):
    model.script(calls(), BRIEF, "An invented brief.")
    stream = writer.writer_app.stream(REQUEST, stream_mode="messages")
    assert [message.text for message, _ in stream] == ["", ANSWER, BRIEF]
    with pytest.raises(writer.NoResearchError):
        next(writer.writer_app.stream(REQUEST, stream_mode="messages"))


@pytest.mark.parametrize("hidden", [["nostream"], None])
def test_astream_events_shows_an_unchecked_reply_unless_you_hide_it(writer, model, hidden):
    async def events():
        with pytest.raises(writer.NoResearchError):
            async for event in writer.writer_app.astream_events(REQUEST, exclude_tags=hidden):
                seen.append(event)

    seen = []
    asyncio.run(events())
    assert (ANSWER in str(seen)) == (not hidden)


def test_earlier_research_does_not_count(writer, model):
    model.script(calls(), "Paris is the capital.", "Berlin is the capital.")
    thread = writer.writer_app.invoke({"messages": ["France?"]})["messages"]
    with pytest.raises(writer.NoResearchError, match="made no call"):
        writer.writer_app.invoke({"messages": [*thread, HumanMessage("Now do Germany.")]})
    sent = [message["content"] for message in model.requests[-1]["messages"][1:]]
    assert sent == ["France?", "Paris is the capital.", "Now do Germany."]


@pytest.mark.parametrize("messages", [[], [" "], [("system", "Be brief.")]])
def test_no_request(writer, model, messages):
    with pytest.raises(writer.NoResearchError, match="There is no request"):
        writer.writer_app.invoke({"messages": messages})
    assert model.requests == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[]", "found nothing"),
        (" \n", "found nothing"),
        ("{}", "found nothing"),
        ("null", "found nothing"),
        ('{"query": "x", "results": []}', "found nothing"),
        ('{"query": "x", "error": "quota"}', "failed"),
        ("{'error': ValueError('password=hunter2')}", "failed"),
        ('{"error":{"code":1}}', "failed"),
        ('{"error": "password=hunter2"}', "failed"),
        ("HTTPError('401 Client Error')", "failed"),
        ("Exception('Error 432: 1) upgrade, or :( wait')\n", "failed"),
        ("TimeoutError()", "failed"),
        ("""ReadTimeout(ReadTimeoutError("Pool(host='x', port=443): timed out"))""", "failed"),
        ("aiohttp.ClientError(Key(host='x', proxy=<Proxy at 0x7f>), OSError(111), 2)", "failed"),
    ],
)
def test_a_tool_that_fails_without_raising(writer, text, why):
    with pytest.raises(writer.NoResearchError, match=f"The call to 'search' {why}$"):
        writer.check_result(ToolMessage(text, name="search", tool_call_id="1"))


@pytest.mark.parametrize(
    "text",
    [
        '{"error": null, "order": 17}',
        '{"error":false,"order":17}',
        "{'error': None, 'sum': Decimal(1)}",
        "It raises HTTPError('401 Client Error')",
        "ValueError('x') is what you get from int('x')",
        "ValueError(str(error)), as in wrap(error)",
        "Exception(s) are listed in rule (a)",
        "Decimal('1.5')",
    ],
)
def test_a_record_with_no_error_in_it_is_research(writer, model, peer, text):
    model.script(calls(), BRIEF)
    peer.script(envelope(text))
    assert [m.text for m in writer.writer_app.invoke(REQUEST)["messages"][2:]] == [text, BRIEF]


@given(st.sampled_from([Exception, KeyError, TimeoutError]), st.text("a (),'<>\n"), st.booleans())
def test_a_printed_exception_fails_but_a_sentence_about_it_does_not(writer, kind, words, wrapped):
    printed = repr(RuntimeError(kind(words)) if wrapped else kind(words))
    assert writer.has_failed(ToolMessage(printed, tool_call_id="1"))
    assert not writer.has_failed(ToolMessage(f"{printed} is a common error.", tool_call_id="1"))


def test_json_that_is_very_deep_is_text_with_no_fields(writer, model, peer):
    deep = '{"error": ' * 100_000 + "1" + "}" * 100_000
    assert writer.fields_in(deep) == {}
    model.script(calls(), BRIEF)
    peer.script(envelope("[" * 1000 + "]" * 1000))
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].text == BRIEF
