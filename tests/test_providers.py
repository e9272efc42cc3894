"""llm.py on servers that differ from OpenAI's chat completions."""

import asyncio

import pytest
from helpers import ANSWER, BRIEF, call, calls, says
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from providers import (
    Provider,
    deepseek,
    gemini,
    openrouter,
    output_call,
    output_message,
    response,
    strict,
)

REQUEST = {"messages": ["Write on otters."]}
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=[gemini, deepseek, openrouter, strict])
def hosted(request):
    with Provider(request.param) as server:
        yield server


@pytest.fixture
def ours(hosted, peer, project):
    return project(OPENAI_BASE_URL=hosted.url + "/v1", RESEARCHER_URL=peer.url)


@pytest.fixture(params=["the writer", "create_agent"])
def graph(request, ours):
    if request.param == "the writer":
        return ours.writer_agent.builder.compile(InMemorySaver())
    return create_agent(ours.llm.model, ours.writer_agent.TOOLS, checkpointer=InMemorySaver())


def rounds_of(*sizes):
    return [calls(*[call(id=f"{at}.{n}") for n in range(size)]) for at, size in enumerate(sizes)]


def test_three_rounds_and_then_a_second_request(graph, hosted, peer):
    hosted.script(*rounds_of(1, 2, 1), BRIEF, calls(), "Owls hoot.")
    assert graph.invoke(REQUEST, THREAD)["messages"][-1].text == BRIEF
    assert len(peer.requests) == 4
    later = asyncio.run(graph.ainvoke({"messages": ["Now owls."]}, THREAD))
    assert later["messages"][-1].text == "Owls hoot." and hosted.refused == []


def test_plain_chatopenai_still_drops_the_fields(hosted, ours):
    """If this fails after an upgrade, LangChain may do the work of `ChatModel` by itself."""
    hosted.script(calls(), BRIEF)
    ours.llm.model = ChatOpenAI(base_url=hosted.url + "/v1", api_key="none")
    try:
        outcome = ours.writer_agent.writer_app.invoke(REQUEST)["messages"][-1].text
    except ours.envelope.A2AError as error:
        outcome = str(error)
    refusal = "the request to the model failed (400)"
    assert outcome == (BRIEF if hosted.with_fields is strict else refusal)


def test_each_field_goes_back_where_it_came_from(model, project):
    llm = project().llm
    fields = st.dictionaries(st.sampled_from(llm.SEND_BACK), st.text() | st.lists(st.integers()))

    @given(fields, st.lists(fields, max_size=3))
    def check(in_reply, in_calls):
        made = [call(id=f"call_{number}") | extra for number, extra in enumerate(in_calls)]
        sent = in_reply | ({"tool_calls": made} if made else {})
        model.script(says("Hm.", private="not for sending back", **sent))
        first = llm.ask(llm.model, [HumanMessage("Why?")])
        results = [{"role": "tool", "content": "So.", "tool_call_id": c["id"]} for c in made]
        llm.ask(llm.model, [first, *results])
        assert model.requests[1]["messages"][0] == {"role": "assistant", "content": "Hm.", **sent}

    check()


def test_a_call_keeps_its_field_when_a_plan_comes_just_before_it(model, project):
    llm, signed = project().llm, call() | {"extra_content": {"signature": "2"}}
    model.script(says("A plan.", extra_content={"signature": "1"}), calls(signed), BRIEF)
    replies = [llm.ask(llm.model, [HumanMessage("Why?")]) for _ in range(2)]
    llm.ask(llm.model, [*replies, {"role": "tool", "content": "So.", "tool_call_id": "call_1"}])
    merged = model.requests[2]["messages"][0]
    assert (merged["extra_content"], merged["tool_calls"]) == ({"signature": "1"}, [signed])


@pytest.fixture
def writer(provider, peer, project):
    """The writer, on the Responses API."""
    env = {"OPENAI_BASE_URL": provider.url + "/v1", "OPENAI_USE_RESPONSES_API": "true"}
    return project(RESEARCHER_URL=peer.url, **env).writer_agent


@pytest.mark.parametrize(
    ("output", "brief"),
    [
        ([output_message("1", "Now.", phase="commentary"), output_message("2", BRIEF)], BRIEF),
        ([output_message("1", "Brief."), output_message("2", "Brief.")], "Brief."),
        ([output_message("1", "One."), output_message("2", "Two.")], "One.\n\nTwo."),
        ([output_message("1", "Bye", "-", "Bye")], "Bye-Bye"),
        ([{"type": "reasoning", "id": "1", "summary": []}, output_message("2", BRIEF)], BRIEF),
    ],
    ids=["a remark", "one text twice", "two texts", "one text in parts", "reasoning"],
)
def test_the_responses_api_gives_a_plain_brief_and_stores_nothing(writer, provider, output, brief):
    provider.script(response(output_call("1")), response(*output))
    assert writer.writer_app.invoke(REQUEST)["messages"][-1].content == brief
    assert provider.paths == ["/v1/responses"] * 2 and provider.requests[0]["store"] is False


def test_replies_with_one_id_do_not_replace_each_other(writer, provider):
    turns = [output_call("1"), output_call("2"), output_message("3", BRIEF)]
    provider.script(*map(response, turns * 2))
    graph = writer.builder.compile(InMemorySaver())
    graph.invoke(REQUEST, THREAD)
    texts = [message.text for message in graph.invoke(REQUEST, THREAD)["messages"]]
    assert texts == ["Write on otters.", "", ANSWER, "", ANSWER, BRIEF] * 2
    assert BRIEF in str(provider.requests[-1]["input"])


def test_a_response_that_is_cut_off(writer, provider):
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    provider.script(response(output_call("1")), response(output_message("2", "Otters ho"), **cut))
    with pytest.raises(writer.A2AError, match="cut off"):
        writer.writer_app.invoke(REQUEST)
