"""Asks any chat model for one reply, and raises an `A2AError` if that reply cannot be used."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from anyio import CapacityLimiter, to_thread
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    SystemMessage,
    convert_to_messages,
    merge_message_runs,
)
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI
from langgraph.constants import TAG_NOSTREAM

from ..blocking import called_by_invoke
from ..errors import A2AError, NoResearchError
from ..settings import settings
from .binding import Model, Tools, unwrapped, with_tools
from .configured import ConfiguredModel
from .failures import explain
from .replies import cleaned, require_answer

NEEDS_A_CHAT_REPLY = (
    "`ask` needs a chat reply, but got another kind of value: if the model has structured output "
    "or a parser, call its own `.ainvoke`"
)


async def ask(model: Model, messages: LanguageModelInput, tools: Tools = ()) -> AIMessage:
    """Like `model.bind_tools(tools).ainvoke(messages)`, but the reply is checked.

    Returns:
        The model's tool calls, or else its answer as plain text.

    Raises:
        A2AError: The model failed, or its reply is empty, cut off or refused.
    """
    messages = _as_messages(messages)
    if all(message.type == "system" for message in messages):
        raise NoResearchError(
            'the graph got no query: pass {"messages": [...]}', "rejected", http=422
        )

    reply = await _request(model, messages, tools)
    if not reply.tool_calls:
        require_answer(reply, tools)
    return reply


def _as_messages(given: LanguageModelInput) -> list[BaseMessage]:
    """A model accepts one text too, or messages in a short form such as `("user", "Hi")`."""
    return convert_to_messages([given] if isinstance(given, str) else given)


async def _request(model: Model, messages: Sequence[BaseMessage], tools: Tools) -> AIMessage:
    """One request to the model, under the deadline."""
    from_settings = isinstance(unwrapped(model), ConfiguredModel)
    seconds = settings().a2a_timeout
    messages = _with_one_system_message(messages)

    try:
        bound = with_tools(model, tools) if tools else model
        async with asyncio.timeout(seconds):
            reply = await _invoke_model(bound, messages, from_settings)
        if not isinstance(reply, BaseMessage):
            raise A2AError(NEEDS_A_CHAT_REPLY)
        if not isinstance(reply, AIMessage):
            raise TypeError(f"the reply is a {type(reply).__name__}, not an AIMessage")
    except A2AError:
        raise
    except Exception as error:  # each provider's library has errors of its own
        raise explain(error, from_settings=from_settings) from error
    return cleaned(reply)


def _with_one_system_message(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """Our prompt and the caller's can both be at the start. Some providers allow only one."""
    prompts = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
    if len(prompts) < 2:
        return messages
    return [*merge_message_runs(prompts), *messages[len(prompts) :]]


async def _invoke_model(
    model: Model, messages: Sequence[BaseMessage], from_settings: bool
) -> BaseMessage:
    # This tag keeps the reply out of the graph's stream. Nobody sees it before we have checked it.
    config = RunnableConfig(tags=[TAG_NOSTREAM])

    # We also ask for the reply in one piece, because a streamed one loses the model's refusal.
    # Other classes may not accept this argument.
    options: dict[str, Any] = {}
    inner = unwrapped(model)
    if isinstance(inner, BaseChatOpenAI) and not inner.streaming:
        options["stream"] = False

    # The async client of a user's own model may work only on the user's own event loop, and
    # `.invoke` runs us on another. So we use the model's blocking client, on a thread.
    if called_by_invoke() and not from_settings:
        invoke = partial(model.invoke, messages, config, **options)
        own_limit = CapacityLimiter(1)  # with anyio's shared one, only 40 calls could run at once
        return await to_thread.run_sync(invoke, abandon_on_cancel=True, limiter=own_limit)
    return await model.ainvoke(messages, config, **options)
