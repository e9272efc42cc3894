"""Turns an agent at a URL into a tool. Whatever the peer does, the tool returns, and says so."""

import time
from typing import Annotated, Any, Literal

import httpx
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, StringConstraints

from a2a_common.blocking import blocking
from a2a_common.envelope import A2AMessage, new_id, parse, validate
from a2a_common.errors import A2AError
from a2a_common.log import excerpt, log, printable
from a2a_common.network import post
from a2a_common.settings import settings

__all__ = ["a2a_tool", "call_researcher"]


def a2a_tool(
    name: str,
    url: str,
    description: str,
    *,
    token: str | None = None,
    model: str | None = None,
    hints: dict[str, Any] | None = None,
) -> BaseTool:
    """A tool named `call_<name>` that asks the agent at `url`, which must answer as `name`."""
    sender = "caller" if name == "writer" else "writer"  # never `name`, or an echo would pass

    async def call(query: str, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
        trace_id = printable(str(config["configurable"].get("trace_id") or new_id()))
        fields = {"message": query, "trace_id": trace_id, "model": model, "hints": hints}
        log.info("[%s] asking %s: %s", trace_id, name, excerpt(query))
        started = time.monotonic()
        try:
            reply = await ask(name, url, token, validate({"sender": sender, **fields}))
            text = reply.message
        except A2AError as error:
            cause = excerpt(error.message, token, limit=400)
            reply = A2AMessage(sender=name, message=cause, status=error.status)
            text = f"A2A call failed ({error.status}): {cause}"
        log.info("[%s] %s: %s in %.2f s", trace_id, name, reply.status, time.monotonic() - started)
        return text, {"trace_id": trace_id} | reply.model_dump(exclude_none=True)

    return AgentTool(name=f"call_{name}", description=description, coroutine=call)


async def ask(name: str, url: str, token: str | None, request: A2AMessage) -> A2AMessage:
    """Send the envelope. Each way in which the network can fail gets its own words."""
    seconds = settings().a2a_timeout
    headers = {"user-agent": "a2a-tutorial"}  # some firewalls refuse a request with none
    headers |= {"authorization": f"Bearer {token.strip()}"} if token else {}
    json = request.model_dump(exclude={"status"}, exclude_none=True)
    try:
        response, body = await post(httpx.Request("POST", url, json=json, headers=headers), seconds)
    except A2AError:
        raise
    except TimeoutError:
        raise A2AError(f"{url} timed out after {seconds:g} s: increase A2A_TIMEOUT") from None
    except httpx.ConnectError as error:
        command = f" with: uvicorn a2a_server:app --port {httpx.URL(url).port or 8000}"
        fix = f"Start the {name}{command if name == 'researcher' else ''}"
        raise A2AError(f"cannot connect to {url} ({error}). {fix}") from None
    except Exception as error:  # by its type alone: httpx's text can repeat the token
        fix = f"check the URL and the {name}'s log"
        raise A2AError(f"the call to {url} broke ({type(error).__name__}): {fix}") from None
    return check_reply(name, f"{url} answered HTTP {response.status_code}", response, body)


def check_reply(name: str, answered: str, response: httpx.Response, body: bytes) -> A2AMessage:
    """Only a completed envelope, with a 2xx, from the agent that we asked, is an answer."""
    try:
        reply = parse(body)
    except A2AError as error:
        if response.is_success and error.http == 422:
            raise A2AError(f"{answered}, but {error}: update the older side") from None
        sent = body.decode(errors="replace") or "nothing"
        fix = "Check that the agent is up, and that its URL ends in /a2a"
        raise A2AError(f"{answered} with no envelope. {fix}. It sent: {sent}") from None
    if reply.status != "completed" or not response.is_success:
        status = "failed" if reply.status == "completed" else reply.status
        raise A2AError(f"{answered}: {reply.message}", status)
    if reply.sender != name:
        raise A2AError(f"{answered} as {reply.sender!r}, not as {name!r}: check the URL")
    return reply


class Query(BaseModel):
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AgentTool(StructuredTool):
    """LangChain lets a tool give an artifact or an error status. A failed call needs both."""

    args_schema: type[BaseModel] = Query
    response_format: Literal["content_and_artifact"] = "content_and_artifact"

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        result = await super().ainvoke(input, config, **kwargs)
        if isinstance(result, ToolMessage) and result.artifact["status"] != "completed":
            result.status = "error"
        return result

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return blocking(self.ainvoke)(input, config, **kwargs)


call_researcher = a2a_tool(
    "researcher",
    settings().researcher_url,
    "Ask the researcher a whole factual question. It answers in one paragraph.",
    token=settings().a2a_token,
)
