"""checks.py behind `make_app`: a graph that does not use `ask` gets the same checks."""

import operator
from typing import Annotated, TypedDict

import pytest
from helpers import ANSWER, ASK, RAW, call, calls, graph_of, http, model_error, says
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.types import interrupt
from providers import error_in_a_list, output_message, response
from pydantic import BaseModel

WORKS, FAILS, WRONG_ARGUMENTS = '{"query": "otters"}', '{"query": "owls"}', '{"q": "private"}'
TOOL_FAILED = (502, "failed", "a tool failed: the cause is in our log")
GAVE_UP = (502, "failed", "the graph gave up: the cause is in our log")
RAW_TAG = (502, "empty", "the model sent a raw tag, not an answer: try another model")


def search(query: str) -> dict:
    """Look something up."""
    return {"text": "They swim."} if query == "otters" else {"error": "private host is down"}


def searches(*arguments, round=0):
    return calls(*[call(each, "search", f"{round}.{n}") for n, each in enumerate(arguments)])


@pytest.fixture
def serve(model, project, host):
    """Serves the graph that `build` makes from our model. Gives a function that asks it."""

    def start(build=lambda model: create_agent(model, [search]), **env):
        ours = project(OPENAI_API_KEY="key-12345", **env)
        url = host(ours.a2a_server.make_app(build(ours.llm.model), "mine", "Answers."))

        def ask():
            sent = http.post(url, json=ASK)
            return sent.status_code, sent.json()["status"], sent.json()["message"]

        return ask

    return start


@pytest.mark.parametrize("arguments", [FAILS, WRONG_ARGUMENTS])
def test_an_answer_after_a_failed_call(serve, model, caplog, arguments):
    model.script(searches(arguments), "An invented answer.")
    assert serve()() == TOOL_FAILED and "private" in caplog.text


@pytest.mark.parametrize("id", ["call_2", None])
def test_an_answer_after_a_good_call_and_a_broken_one(serve, provider, id):
    """OpenAI refuses to go on after such a call, but other servers do not."""
    both = calls(call(WORKS, "search"), call("{not json", "search", id))
    provider.script(both, says("An answer that is half invented."))
    assert serve(OPENAI_BASE_URL=provider.url + "/v1")()[0] == 502


def test_there_is_an_answer_only_if_each_call_of_the_last_round_worked(serve, model):
    ask = serve()
    one_round = st.lists(st.sampled_from([WORKS, FAILS, WRONG_ARGUMENTS]), min_size=1, max_size=2)

    @given(st.lists(one_round, min_size=1, max_size=2))
    def check(rounds):
        model.script(*[searches(*each, round=n) for n, each in enumerate(rounds)], ANSWER)
        assert ask() == ((200, "completed", ANSWER) if set(rounds[-1]) == {WORKS} else TOOL_FAILED)

    check()


def test_a_model_that_calls_again_may_answer(serve, model):
    model.script(searches(FAILS), searches(WORKS, round=1), ANSWER)
    assert serve()() == (200, "completed", ANSWER)


@pytest.mark.parametrize(
    ("sent", "outcome"),
    [
        (f"<think>Hm.</think>\n{ANSWER}", (200, "completed", ANSWER)),
        ('<tool_call>{"name": "search"}</tool_call>', RAW_TAG),
        (says(None, refusal=RAW), (422, "rejected", "the model declined to answer")),
        (says("Otters ho", "length"), (502, "failed", "the model's answer was cut off")),
    ],
)
def test_only_a_whole_answer_goes_back(serve, model, sent, outcome):
    model.script(sent)
    code, status, message = serve()()
    assert (code, status) == outcome[:2] and message.startswith(outcome[2])


def test_a_remark_on_the_responses_api_stays_out(serve, provider):
    remark = output_message("1", "Now I write.", phase="commentary")
    provider.script(response(remark, output_message("2", ANSWER)))
    ask = serve(OPENAI_BASE_URL=provider.url + "/v1", OPENAI_USE_RESPONSES_API="true")
    assert ask() == (200, "completed", ANSWER)


def test_a_retry_that_gives_up(serve, model, caplog):
    model.script(model_error(500, message=f"{RAW} key-12345"))
    retry = middleware.ModelRetryMiddleware(max_retries=1, initial_delay=0)
    assert serve(lambda model: create_agent(model, [search], middleware=[retry]))() == GAVE_UP
    assert f"{RAW} ***" in caplog.text and "key-12345" not in caplog.text


def with_a_limit_on_calls(model):
    limit = middleware.ModelCallLimitMiddleware(run_limit=1)
    return create_agent(model, [search], middleware=[limit])


def with_too_few_steps(model):
    return create_react_agent(model, [search]).with_config(recursion_limit=2)


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("build", [with_a_limit_on_calls, with_too_few_steps])
def test_an_agent_that_stops_at_its_limit(serve, model, build):
    model.script(searches(WORKS), ANSWER)
    assert serve(build)() == GAVE_UP


def test_a_providers_words_reach_the_log(serve, model, caplog):
    model.script(error_in_a_list("wrong key: key-12345"))
    assert serve()() == (502, "failed", "the graph failed: the cause is in our log")
    assert "wrong key: ***" in caplog.text and "key-12345" not in caplog.text


def ends_on(message):
    return graph_of(lambda _: {"messages": [message]})


def pauses_after_a_draft():
    steps = [("draft", ends_on(AIMessage("A draft"))), ("ask", lambda _: interrupt("?"))]
    return StateGraph(MessagesState).add_sequence(steps).add_edge(START, "draft").compile()


@pytest.mark.parametrize(
    "graph",
    [
        graph_of(lambda _: {}),
        ends_on(AIMessage(" ")),
        ends_on(AIMessage("Let me look.", tool_calls=[{"name": "search", "args": {}, "id": "1"}])),
        pauses_after_a_draft(),
    ],
    ids=["nothing", "blank", "a call", "a pause"],
)
def test_a_graph_that_gives_no_answer(serve, graph):
    assert serve(lambda _: graph)()[:2] == (502, "empty")


def test_text_and_parts_in_one_message_are_all_sent(serve):
    graph = ends_on(AIMessage(["Otters ", {"type": "text", "text": "swim."}]))
    assert serve(lambda _: graph)() == (200, "completed", "Otters swim.")


@pytest.fixture
def with_threads(model, edited_project, host):
    """Serves a graph behind an envelope that has a `thread_id`. Gives a function that asks it."""
    ours = edited_project("    sender: str", "    thread_id: str | None = None\n    sender: str")

    def start(build):
        url = host(ours.a2a_server.make_app(build(ours.llm.model), "mine", "Answers."))
        return lambda **fields: http.post(url, json=ASK | fields)

    return start


def remembers(model, *steps):
    return create_agent(model, [search], middleware=steps, checkpointer=InMemorySaver())


@pytest.mark.parametrize("no_id", [{}, {"thread_id": None}, {"thread_id": ""}])
def test_callers_with_no_thread_id_share_no_thread(with_threads, model, no_id):
    ask = with_threads(remembers)
    assert ask(**no_id).status_code == 502 and model.requests == []
    assert ask(thread_id="a").status_code == 200


def test_other_null_fields_stay_in_the_config(serve):
    def step(state, config):
        return {"messages": [AIMessage(str(config["configurable"]["model"]))]}

    assert serve(lambda _: graph_of(step))() == (200, "completed", "None")


@pytest.mark.parametrize("steps", [[], [middleware.PIIMiddleware("email")]], ids=["plain", "edits"])
def test_a_failure_in_an_earlier_turn_does_not_count(with_threads, model, steps):
    ask = with_threads(lambda model: remembers(model, *steps))
    model.script(searches(FAILS), "Invented.", ANSWER, searches(FAILS, round=1), "Invented.")
    codes = [ask(thread_id="a", message="I am me@example.com").status_code for _ in range(3)]
    assert codes == [502, 200, 502]


FAILURE = ToolMessage("down", tool_call_id="1", status="error")


def test_nor_does_it_count_in_a_state_with_another_reducer(with_threads):
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    turns = iter([[FAILURE.model_copy(), AIMessage("Invented.")], ["A note.", AIMessage(ANSWER)]])
    builder = StateGraph(State).add_node("step", lambda _: {"messages": next(turns)})
    ask = with_threads(lambda _: builder.add_edge(START, "step").compile(InMemorySaver()))
    assert [ask(thread_id="a").status_code for _ in range(2)] == [502, 200]


def test_a_critics_message_does_not_hide_a_failure(serve):
    added = [FAILURE.model_copy(), HumanMessage(ASK["message"]), AIMessage("Invented.")]
    assert serve(lambda _: graph_of(lambda _: {"messages": added}))() == TOOL_FAILED


@pytest.mark.parametrize("question", [None, HumanMessage("Why?"), HumanMessage("Why?", id=None)])
def test_with_no_question_to_find_all_messages_count(project, question):
    checks, messages = project().checks, [FAILURE, HumanMessage("Why?", id=None), AIMessage("So.")]
    with pytest.raises(checks.A2AError, match="a tool failed"):
        checks.final_answer({"messages": messages}, question)


class Found(BaseModel):
    query: str


@pytest.mark.parametrize(
    ("options", "called", "why"),
    [
        ({"middleware": [middleware.wrap_model_call(lambda r, go: go(r))]}, "search", "failed"),
        ({"middleware": [middleware.wrap_tool_call(lambda r, go: go(r))]}, "search", "failed"),
        ({"tools": [tool(search, return_direct=True)]}, "search", "gave no answer"),
        ({"response_format": ToolStrategy(Found)}, "Found", "gave no answer"),
    ],
)
def test_what_the_recipe_says_cannot_be_served(serve, model, options, called, why):
    model.script(calls(call(WORKS, called)), ANSWER)
    ask = serve(lambda model: create_agent(model, **{"tools": [search]} | options))
    assert ask()[2].startswith(f"the graph {why}")


def test_a_tool_finds_the_envelopes_fields_in_the_config(serve, model):
    def who(runtime: ToolRuntime) -> str:
        """Say who asks."""
        return f"{get_config()['configurable']['sender']}, {runtime.context}"

    model.script(calls(call("{}", "who")), ANSWER)
    serve(lambda model: create_agent(model, [who]))()
    assert model.requests[1]["messages"][-1]["content"] == "test, None"
