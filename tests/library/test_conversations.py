"""The writer's promise over whole conversations, on seeded random input."""

import json
from functools import partial
from uuid import uuid4

from helpers import call, calls, envelope, model_error, reply, says
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from a2a_common.errors import A2AError
from a2a_common.research import build_writer

FACTS = {
    "tides": "Lunar gravity lifts oceans twice daily.",
    "Rome": "Augustus became first emperor in 27 BC.",
    "phones": "Bell patented his speaking device, 1876.",
}
topics = st.sampled_from(list(FACTS))
TRIES = 3  # an error lasts this long, so the client's own retries do not get past it
CLOCK = call("{}", "clock", "clock_1")
turns = st.one_of(
    topics.map(FACTS.get),  # from memory, or from the research: the model cannot say
    st.sampled_from([calls(), calls(CLOCK), calls(CLOCK, call()), calls(*[call()] * 12)]),
    st.sampled_from(
        [
            calls(call('{"query": "Ro')),
            calls(call(name="search")),
            'call_researcher(query="x")',
            says("Let me look.", "tool_calls"),
            model_error(400, message="this model does not support tools"),
            model_error(400, "tool_use_failed"),
        ]
    ),
)
# Neither a refusal of the tools nor a garbled reply.
OTHER_ERRORS = [
    model_error(401),
    model_error(403, message="this key may not use tools"),
    model_error(404),
    model_error(409, message="the toolkit is locked"),
    model_error(429, "insufficient_quota"),
    model_error(500, message="cannot parse the configuration"),
    model_error(503),
    model_error(200),
    reply({"choices": []}),
    reply(b"<html>", content_type="text/html"),
]
requests = st.fixed_dictionaries(
    {
        "topic": topics,
        "handed_over": st.booleans(),
        "turns": st.lists(turns, max_size=4),
        "at_last": topics,
        "error": st.none() | st.sampled_from(OTHER_ERRORS),
        "up": st.lists(st.booleans(), min_size=1, max_size=2),
        "limit": st.sampled_from([4, 6, 25]),
    }
)


def clock() -> str:
    """The time."""
    return "It is noon."


def send(error, errors_sent, request):
    errors_sent.append(error)
    return error


def hand_over():
    wanted = {"name": "transfer_to_writer", "args": {}, "id": uuid4().hex}
    return [AIMessage("", tool_calls=[wanted]), ToolMessage("Over.", tool_call_id=wanted["id"])]


@settings(max_examples=settings().max_examples // 2)  # each example is several runs
@given(conversation=st.lists(requests, min_size=2, max_size=3))
def test_each_brief_follows_its_research(model, peer, tool, conversation):
    writer = build_writer([tool], other_tools=[clock], checkpointer=InMemorySaver())
    for step in conversation:
        fact = FACTS[step["topic"]]
        errors_sent = []
        errors = [partial(send, step["error"], errors_sent)] * TRIES if step["error"] else []
        model.script(*step["turns"], *errors, FACTS[step["at_last"]])
        peer.script(*[envelope(fact) if up else envelope("down", 500) for up in step["up"]])
        messages = [HumanMessage(f"Write on {step['topic']}."), *hand_over() * step["handed_over"]]
        config = {"configurable": {"thread_id": "1"}, "recursion_limit": step["limit"]}
        try:
            brief = writer.invoke({"messages": messages}, config)["messages"][-1]
        except A2AError as error:
            brief = None
            assert "down" in str(error) or "model" in str(error)
        answered = peer.requests and all(step["up"][: len(peer.requests)])
        if brief is not None:
            assert not errors_sent
            assert brief.type == "ai" and brief.text in FACTS.values() and not brief.tool_calls
            assert answered and fact in json.dumps(model.requests[-1])
        assert len(model.requests) <= 7 + len(errors_sent[1:])
        assert len(peer.requests) <= 30 and model.refused == []
