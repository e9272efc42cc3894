"""The writer falls back only for a reason that it can name. Any other error ends the run."""

import asyncio
import json

import pytest
from helpers import ANSWER, BRIEF, RAW, call, calls, envelope, model_error, with_tools
from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from released import researcher_app

from a2a_common.errors import A2AError
from a2a_common.research import build_writer

REQUEST = {"messages": ["Write on otters."]}
THREAD = {"configurable": {"thread_id": "1"}}
NO_TOOLS = model_error(400, message="does not support tools")
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}


def notes(topic: str) -> str:
    """Search the notes."""
    return "Otters are sociable."


def clock() -> str:
    """The time."""
    return "It is noon."


class OwnModel(BaseChatModel):
    """Gives its replies in turn, and raises those that are errors. It takes no other argument."""

    replies: list
    streaming: bool = False
    _llm_type = "own"

    def bind_tools(self, tools):
        return self

    def _generate(self, messages, stop=None, run_manager=None):
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])


WRAPPERS = {
    "retry": lambda llm: llm.with_retry(),
    "retry, then config": lambda llm: llm.with_retry().with_config(run_name="mine"),
    "bind, then retry": lambda llm: llm.bind(seed=7).with_retry(),
    "retry, then fallbacks": lambda llm: llm.with_retry().with_fallbacks([llm.with_retry()]),
    "older tools, then retry": lambda llm: llm.bind_tools([clock]).with_retry(),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_model_keeps_its_tools(model, tool, wrap):
    llm = wrap(ChatOpenAI(api_key="any"))
    model.script(
        calls(call(), call('{"topic": "x"}', "notes", "2"), call("{}", "clock", "3")), BRIEF
    )
    result = build_writer([tool, notes], other_tools=[clock], model=llm).invoke(REQUEST)
    texts = [message.text for message in result["messages"][2:]]
    assert texts == [ANSWER, "Otters are sociable.", "It is noon.", BRIEF]
    assert len(model.requests[0]["tools"]) == 3


def test_the_wrapper_still_does_its_work(model, tool):
    llm = ChatOpenAI(api_key="any", max_retries=0).bind(seed=7)
    model.script(model_error(500), calls(), BRIEF)
    writer = build_writer([tool], model=llm.with_retry(wait_exponential_jitter=False))
    assert writer.invoke(REQUEST)["messages"][-1].text == BRIEF
    assert [request["seed"] for request in model.requests] == [7] * 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: GenericFakeChatModel(messages=iter([BRIEF])),
        lambda: RunnableLambda(lambda _: AIMessage(BRIEF)),
    ],
    ids=["not implemented", "missing"],
)
def test_a_model_with_no_bind_tools_may_have_only_one_source(tool, peer, make):
    for sources, others in [([tool, notes], []), ([tool], [clock])]:
        with pytest.raises(A2AError, match="bind_tools"):
            build_writer(sources, other_tools=others, model=make()).invoke(REQUEST)
    assert peer.requests == []
    assert build_writer([tool], model=make()).invoke(REQUEST)["messages"][-1].text == BRIEF


ERRORS = [
    (RuntimeError("Event loop is closed"), "failed", "RuntimeError"),
    (ValueError(f"cannot parse the tool list: {RAW}"), "failed", "ValueError"),
    (AttributeError(RAW), "failed", "AttributeError"),
    (NotImplementedError(RAW), "failed", "NotImplementedError"),
    (exceptions.ModelError(RAW), "failed", "ModelError"),
    (exceptions.ModelAuthenticationError(RAW), "failed", "refused the key"),
    (exceptions.ModelPermissionDeniedError("no tools for you"), "failed", "may not use it"),
    (exceptions.ModelNotFoundError(RAW), "failed", "was not found"),
    (exceptions.ModelRateLimitError(RAW), "failed", "busy"),
    (exceptions.ModelAPIError(RAW), "failed", "ModelAPIError, so its server failed"),
    (exceptions.ModelConnectionError(RAW), "failed", "cannot reach"),
    (exceptions.ModelTimeoutError(RAW), "failed", "timed out"),
    (exceptions.ContextOverflowError(RAW), "failed", "too long"),
    (exceptions.IncompleteStreamError(RAW), "failed", "cut off"),
    (exceptions.ModelRefusalError(RAW), "rejected", "declined"),
]


@pytest.mark.parametrize(("error", "status", "cause"), ERRORS, ids=lambda x: type(x).__name__)
def test_an_error_on_the_second_topic_is_no_brief_on_the_first(tool, peer, error, status, cause):
    llm = OwnModel(replies=[BRIEF, BRIEF, error, BRIEF, BRIEF])
    writer = build_writer([tool], model=llm, checkpointer=InMemorySaver())
    assert writer.invoke(REQUEST, THREAD)["messages"][-1].text == BRIEF
    with pytest.raises(A2AError, match=cause) as raised:
        asyncio.run(writer.ainvoke({"messages": ["Now Rome."]}, THREAD))
    assert (raised.value.status, raised.value.__cause__) == (status, error)
    assert RAW not in str(raised.value) and len(peer.requests) == 1


@pytest.mark.parametrize(
    "error", [exceptions.ModelInvalidRequestError(RAW), exceptions.OutputParserException(RAW)]
)
def test_a_refused_request_and_an_unreadable_call_are_recovered_from(tool, error):
    writer = build_writer([tool], model=OwnModel(replies=[error, error, BRIEF]))
    assert [m.text for m in writer.invoke(REQUEST)["messages"][2:]] == [ANSWER, BRIEF]


def test_a_long_message_does_not_hide_a_broken_call(model, peer, tool):
    writer = build_writer([tool], checkpointer=InMemorySaver())
    model.script(calls(), BRIEF)
    writer.invoke(REQUEST, THREAD)
    model.script(with_tools(model_error(400, "tool_use_failed", "x" * 400)))
    writer.invoke({"messages": ["Now Rome."]}, THREAD)
    question = f"Earlier request: Write on otters.\nLast answer: {BRIEF}\nNow: Now Rome."
    assert [request["message"] for request in peer.requests] == ["otters?", question]


def test_a_model_that_takes_no_stream_argument(tool):
    writer = build_writer([tool], model=OwnModel(replies=["From memory.", BRIEF]))
    shown = [message.text for message, _ in writer.stream(REQUEST, stream_mode="messages")]
    assert shown == ["", ANSWER, BRIEF]


def test_the_notes_keep_the_requests_image(model, tool):
    model.script(with_tools(NO_TOOLS))
    request = HumanMessage([{"type": "text", "text": "What is this?"}, IMAGE])
    build_writer([tool]).invoke({"messages": [request]})
    text, image = model.requests[-1]["messages"][-1]["content"]
    assert image == IMAGE and "Request: What is this?" in text["text"] and ANSWER in text["text"]


def test_the_notes_keep_a_sources_image(model):
    def photo(topic: str):
        """Find a photo."""
        return [IMAGE]

    model.script(with_tools(NO_TOOLS))
    build_writer([photo]).invoke(REQUEST)
    assert model.requests[-1]["messages"][-1]["content"][1:] == [IMAGE]


@pytest.mark.parametrize("sent", [envelope("Otters fly."), envelope("disk full", 500)])
def test_a_result_corrected_by_hand_gives_a_brief(model, peer, tool, sent):
    writer = build_writer([tool], checkpointer=InMemorySaver())
    model.script(calls(), BRIEF)
    peer.script(sent)
    wrong = writer.invoke(REQUEST, THREAD, interrupt_after=["tools"])["messages"][-1]
    right = ToolMessage(ANSWER, tool_call_id=wrong.tool_call_id, id=wrong.id)
    writer.update_state(THREAD, {"messages": [right]})
    assert writer.invoke(None, THREAD)["messages"][-1].text == BRIEF
    assert model.requests[-1]["messages"][-1]["content"] == ANSWER and len(peer.requests) == 1


def test_a_callers_system_message_joins_ours(model, tool):
    given = {"messages": [SystemMessage("Write in French."), HumanMessage("Otters?")]}
    model.script(with_tools(NO_TOOLS))
    build_writer([tool], prompt="Be terse.").invoke(given)
    researcher_app.invoke(given)
    for request in model.requests:
        [prompt] = [m["content"] for m in request["messages"] if m["role"] == "system"]
        assert prompt.endswith(".\nWrite in French."), json.dumps(request)
    assert len(model.requests) == 4
