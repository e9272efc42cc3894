"""One request to the model that the settings name. It ends in a clean reply or an `A2AError`."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_openai import ChatOpenAI

from a2a_common.model_replies import explain, text_of
from a2a_common.network import client_for
from a2a_common.settings import settings


async def ask_model(
    messages: Sequence[BaseMessage],
    config: RunnableConfig,
    tools: Sequence[BaseTool] = (),
    retries: int = 0,
) -> AIMessage:
    env, wanted = settings(needs_model=True), config.get("configurable", {})
    url = env.openai_base_url or "https://api.openai.com/v1"
    name = wanted.get("model") or env.openai_model
    usual = 0 if name == "gpt-4o-mini" else None  # reasoning models refuse a temperature

    async def key() -> str:  # given an async key, ChatOpenAI builds no blocking client
        return env.openai_api_key or "none"

    async with client_for(url) as client:
        model = ChatOpenAI(
            model=name,
            base_url=url,
            api_key=key,
            temperature=usual if env.openai_temperature is None else env.openai_temperature,
            extra_body=wanted.get("hints"),
            max_retries=retries,
            use_responses_api=False,  # other providers only have chat completions
            disable_streaming=True,  # with the tag below: no text goes out before it is checked
            tags=["nostream"],
            http_async_client=client,
            http_socket_options=(),  # or it warns about a proxy that it does not handle
            openai_proxy=None,
        )
        try:
            async with asyncio.timeout(env.a2a_timeout):
                reply = await (model.bind_tools(tools) if tools else model).ainvoke(
                    messages, config
                )
            calling = reply.tool_calls or reply.invalid_tool_calls
        except Exception as error:  # a malformed reply can raise nearly anything
            raise explain(error) from error
    text = text_of(reply)  # beside a call, even a broken one, it is "Let me look", not an answer
    return AIMessage(
        "" if calling else text, tool_calls=reply.tool_calls, usage_metadata=reply.usage_metadata
    )
