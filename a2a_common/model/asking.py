"""Making the model that the settings name, and asking any model for a reply that can be used."""

import asyncio
from collections.abc import Sequence
from functools import partial
from threading import current_thread
from typing import Any

import httpx
from anyio.to_thread import run_sync
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_openai import ChatOpenAI

from ..errors import A2AError, NoResearchError
from ..log import excerpt, log
from ..network import transport_for
from ..settings import settings
from .replies import explain, prints_a_call, text_of

OPENAI_URL = "https://api.openai.com/v1"
NO_TEXT = "the model sent no text, or a tool call that cannot be used: try another model"
Messages = Sequence[BaseMessage]


def chat_model(config: RunnableConfig | None = None, *, retries: int = 0) -> ChatOpenAI:
    env, wanted = settings(needs_model=True), ensure_config(config)["configurable"]
    url = httpx.URL(env.openai_base_url or OPENAI_URL)
    name = wanted.get("model") or env.openai_model
    usual = 0 if name == "gpt-4o-mini" else None  # reasoning models refuse a temperature
    auth = (url.username, url.password) if url.userinfo else None  # not in the URL: httpx logs it
    http: Any = {"auth": auth, "follow_redirects": True}
    return ChatOpenAI(
        model=name,
        base_url=str(url.copy_with(userinfo=b"")),
        api_key=env.openai_api_key or "none",  # type: ignore[arg-type]
        temperature=usual if env.openai_temperature is None else env.openai_temperature,
        extra_body=wanted.get("hints"),
        max_retries=retries,
        timeout=env.a2a_timeout,
        use_responses_api=False if env.openai_base_url else None,  # few others have that API
        tags=["from_settings"],
        http_client=httpx.Client(transport=transport_for(url, httpx.HTTPTransport), **http),
        http_async_client=httpx.AsyncClient(transport=transport_for(url), **http),
        http_socket_options=(),  # or it warns about a proxy that it does not handle
        openai_proxy=None,
    )


async def ask(model: Any, messages: Messages, tools: Sequence[Any] = ()) -> AIMessage:
    """The model's calls, or its answer as plain text. Anything else raises an `A2AError`."""
    if all(message.type == "system" for message in messages):
        raise NoResearchError('no query came: pass {"messages": [...]}', "rejected", 422)
    reply: AIMessage = await send(model, messages, tools, {})
    if not reply.tool_calls and (not reply.text or prints_a_call(reply.text, tools)):
        raise A2AError(NO_TEXT, "empty", try_plain=True)
    return reply


async def ask_model(messages: Messages, config: Any, tools: Any = (), retries: int = 0) -> Any:
    """`chat_model` and `ask` in one, except that the reply may be blank."""
    return await send(chat_model(config, retries=retries), messages, tools, config)


async def send(model: Any, messages: Messages, tools: Any, config: RunnableConfig) -> Any:
    ours = "from_settings" in (getattr(model, "tags", None) or ())
    config = config | {"tags": ["nostream"]}  # no token goes out before the reply is checked
    whole = {"stream": False} if getattr(model, "streaming", None) is False else {}
    try:
        async with asyncio.timeout(settings().a2a_timeout):
            bound = model.bind_tools(tools) if tools else model
            if ours or not hasattr(current_thread(), "invokes"):
                reply = await bound.ainvoke(messages, config, **whole)
            else:  # under `.invoke`, use its blocking side: the other may be tied to another loop
                invoke = partial(bound.invoke, messages, config, **whole)
                reply = await run_sync(invoke, abandon_on_cancel=True)
        broken = [call["name"] for call in reply.invalid_tool_calls]
    except Exception as error:  # a malformed reply can raise nearly anything
        raise explain(error, reads_settings=ours) from error
    text, usage = text_of(reply), reply.usage_metadata
    if broken:
        log.info("dropping calls whose arguments are not JSON: %s", excerpt(str(broken)))
        return AIMessage("", tool_calls=reply.tool_calls, usage_metadata=usage)
    if reply.tool_calls:  # text beside a call is no answer, but a provider wants its blocks back
        blocks = reply.content if isinstance(reply.content, list) else ""
        return reply.model_copy(update={"content": blocks, "id": None})
    return AIMessage(text, usage_metadata=usage, response_metadata={"markup_stripped": True})
