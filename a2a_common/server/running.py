"""Runs a graph for a caller: what goes into it, and what may come out of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import openai
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from ..current_request import current_request
from ..envelope import A2AMessage
from ..errors import A2AError
from ..log import log_traceback
from ..model.failures import explain
from ..model.replies import text_of
from .deadline import deadline

Graph = Runnable[Any, Any]  # any graph whose state has `messages`
NOT_OPTIONS = {"sender", "message", "version", "status"}  # the envelope's other fields are options
NO_ANSWER = "the graph gave no answer: it must end on an AIMessage with text"
TWO_ANSWERS = "the graph gave two answers: its last message differs from its structured_response"
LANGCHAINS_RECEIPT = "Returning structured"  # how `create_agent` answers a call that is an answer


def run_config(request: A2AMessage, thread_id: str | None = None) -> RunnableConfig:
    """The graph's config: the request's options, such as `trace_id` and `model`, and a thread."""
    # We take only the fields that the envelope declares. With an unknown one, a caller could set
    # LangGraph's own options, such as another user's `thread_id`.
    names = type(request).model_fields.keys() - NOT_OPTIONS
    options = request.model_dump(include=names, exclude_none=True)

    callers_thread = options.get("thread_id")  # None, unless you add that field to the envelope
    options["thread_id"] = thread_id or callers_thread or str(uuid4())
    return RunnableConfig(configurable=options)


def run_context() -> dict[str, Any]:
    """The graph's `context`: the values that the caller sent about who is asking."""
    served = current_request()
    return served.context if served else {}


def final_text(state: dict[str, Any]) -> str:
    """The graph's answer. Raise an `A2AError` if the graph ended without one."""
    if "__interrupt__" in state:  # it has paused, so its last message is only a draft
        raise A2AError(NO_ANSWER, "empty")
    if state.get("structured_response") is not None:
        return _structured_text(state["structured_response"], state.get("messages", []))

    # If the graph added nothing, its last message is the caller's own question.
    last = state["messages"][-1] if state.get("messages") else None
    if not isinstance(last, AIMessage) or last.tool_calls:
        raise A2AError(NO_ANSWER, "empty")

    text = text_of(last)
    if not text:
        raise A2AError(NO_ANSWER, "empty")
    return text


def _structured_text(structured: Any, messages: list[AnyMessage]) -> str:
    """A state does not show which part was written last. So its two answers must be the same."""
    has_only_the_question = [message.type for message in messages] in ([], ["human"])
    if has_only_the_question or _says_the_same(messages[-1], structured):
        return to_json(structured).decode()
    raise A2AError(TWO_ANSWERS)


def _says_the_same(last: AnyMessage, structured: Any) -> bool:
    if last.type == "tool":  # this is how `create_agent` ends if its model answers with a call
        is_named_after_it = last.name == type(structured).__name__
        return is_named_after_it or last.text.startswith(LANGCHAINS_RECEIPT)

    fields = to_jsonable_python(structured)
    if isinstance(fields, dict) and last.text in fields.values():
        return True
    try:
        return bool(TypeAdapter(type(structured)).validate_json(last.text) == structured)
    except ValidationError:
        return False


@contextmanager
def safe_errors(name: str) -> Iterator[None]:
    """Turn any error in the `with` block into an `A2AError`, which is safe to send to a caller."""
    try:
        yield
    except A2AError:
        raise
    except (openai.APIError, ModelError) as error:  # the graph asked a model without our `ask`
        # OpenAI's own library reads the same settings as we do.
        raise explain(error, from_settings=isinstance(error, openai.APIError)) from error
    except Exception as error:
        log_traceback(f"the {name}'s graph", error)
        raise A2AError(f"the graph failed: see the {name}'s log") from error


async def run_graph(graph: Graph, name: str, request: A2AMessage, thread_id: str) -> A2AMessage:
    """For a route of your own: run the graph under the deadline, or raise an `A2AError`."""
    async with deadline():
        with safe_errors(name):
            question = {"messages": [HumanMessage(request.message)]}
            result = await graph.ainvoke(question, run_config(request, thread_id))
            return A2AMessage(sender=name, message=final_text(result), trace_id=request.trace_id)
