"""The invariants, on seeded random input. Run more with: EXAMPLES=2000 make test"""

import json

from helpers import ANSWER, ASK, BRIEF, call, calls, envelope, http, model_error, reply, says
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool as as_tool

from a2a_common.envelope import A2AMessage
from a2a_common.errors import A2AError, NoResearchError
from a2a_common.research import require_research
from a2a_demo.serving import JSON

text = st.text(st.characters(exclude_categories=()), max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=5,
)
likely = st.sampled_from(
    [1, 2, "completed", "failed", "researcher", "gpt-5.4-mini", {"provider": 1}]
)
changes = st.dictionaries(
    st.sampled_from([*A2AMessage.model_fields, "new"]), likely | values, max_size=2
)


def bodies_near(good):
    whole = changes.map(lambda changed: json.dumps(good | changed).encode())
    spliced = st.builds(
        lambda b, at, junk: b[:at] + junk + b[at + 1 :],
        whole,
        st.integers(0, 60),
        st.binary(max_size=3),
    )
    return whole | spliced | st.binary() | values.map(lambda value: json.dumps(value).encode())


@given(body=bodies_near(ASK))
def test_any_bytes_get_an_envelope(researcher_url, model, body):
    response = http.post(researcher_url, content=body, headers=JSON)
    sent = A2AMessage.model_validate_json(response.content)
    outcomes = [(200, "completed"), (400, "rejected"), (422, "rejected")]
    assert (response.status_code, sent.status) in outcomes


@given(
    body=bodies_near({"sender": "researcher", "message": ANSWER}),
    status=st.just(200) | st.sampled_from([201, 301, 400, 404, 429, 500, 503, 599]),
)
def test_any_reply_is_an_answer_or_a_failed_call(peer, tool, body, status):
    peer.script(reply(body, status))
    try:
        result = tool.invoke(
            {"type": "tool_call", "id": "1", "name": tool.name, "args": {"query": "?"}}
        )
    except A2AError as error:
        assert str(error).startswith("A2A call failed (") and "\n" not in str(error)
    else:
        sent = json.loads(body)
        assert status < 300 and sent.get("status", "completed") == "completed"
        assert (sent["sender"], sent["message"]) == ("researcher", result.content)
        assert result.content.strip()


any_call = st.just(call()) | st.builds(
    call,
    st.just('{"query": "q"}') | text | values.map(lambda value: json.dumps({"query": value})),
    st.sampled_from(["call_researcher", "search", "", None]),
    st.sampled_from(["a", "b", "", None]),
)
any_turn = st.one_of(
    st.just(calls()),
    st.just(BRIEF),
    st.lists(any_call, min_size=1, max_size=12).map(lambda made: calls(*made)),
    st.builds(says, values, st.sampled_from([None, "length", "content_filter"])),
    st.sampled_from(['<tool_call>{"name": "x"}', model_error(400), model_error(500), reply({})]),
)


@given(
    turns=st.lists(any_turn, min_size=1, max_size=5),
    up=st.lists(st.booleans(), min_size=1, max_size=3),
    limit=st.integers(4, 10),
)
def test_any_turns_end_in_a_researched_brief_or_a_named_failure(
    model, peer, tool, make_writer, turns, up, limit
):
    model.script(*turns)
    peer.script(*[envelope(ANSWER) if ok else envelope("down", 500) for ok in up])
    try:
        result = make_writer([tool]).invoke({"messages": ["Otters?"]}, {"recursion_limit": limit})
    except A2AError as error:
        assert error.status != "completed" and ("model" in str(error) or "down" in str(error))
    else:
        brief = result["messages"][-1]
        assert brief.type == "ai" and brief.content.strip() and not brief.tool_calls
        assert all(up[: len(peer.requests)])
        assert "<tool_call>" not in brief.content and ANSWER in json.dumps(model.requests[-1])
    assert len(peer.requests) <= 30 and len(model.requests) <= 4 * 3 and model.refused == []


tricky_text = st.text("ab'\"\\,:[]{}() \n", max_size=6)
records = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | tricky_text,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["error", "results", "hits", "other"]), inner)
    ),
    max_leaves=6,
)


def counts_as_research(record):
    source = as_tool("source", description="Look.")(lambda: record)
    result = source.invoke({"type": "tool_call", "id": "1", "name": "source", "args": {}})
    try:
        require_research([HumanMessage("?"), result], [source])
    except NoResearchError:
        return False
    return True


@given(
    record=st.dictionaries(st.sampled_from(["error", "results", "hits", "other"]), records),
    not_json=st.datetimes()
    | st.decimals()
    | st.uuids()
    | st.binary(min_size=1)
    | st.builds(object),
)
def test_a_dict_is_judged_the_same_as_json_and_as_python(record, not_json):
    assert counts_as_research({"at": not_json} | record) == counts_as_research(
        {"at": "noon"} | record
    )
