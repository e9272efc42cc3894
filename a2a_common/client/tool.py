"""Makes a call to an agent into a tool. Whatever the peer does, the tool returns, and says so."""

import re
import time
from typing import Annotated, Any, Literal

import httpx
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, StringConstraints, ValidationError

from ..blocking import Async, blocking
from ..envelope import A2AMessage, new_id, parse
from ..errors import CALL_FAILED, NO_RESEARCH, A2AError
from ..log import excerpt, log, printable, root_of
from ..network import local_fault
from ..settings import settings

# What each agent on the way has put in front of a failure's root cause.
PASSED_ON = re.compile(rf"(?<!\S)\S+ answered HTTP \d+: ({NO_RESEARCH} )?{CALL_FAILED}")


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


def as_tool(call: Async, name: str, url: str, description: str, token: str | None) -> AgentTool:
    async def run(query: str, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
        trace_id = printable(str(config["configurable"].get("trace_id") or new_id()))
        log.info("[%s] asking %s: %s", trace_id, name, excerpt(query))
        started = time.monotonic()
        try:
            reply = await call(query, trace_id)
            text = reply.message
        except Exception as raised:
            error = raised if isinstance(raised, A2AError) else in_words(raised, name, url)
            cause = excerpt(PASSED_ON.sub("", error.message), token, limit=400)
            reply = A2AMessage(sender=name, message=cause or "no cause given", status=error.status)
            text = f"A2A call failed ({error.status}): {cause}"
        log.info("[%s] %s: %s in %.2f s", trace_id, name, reply.status, time.monotonic() - started)
        return text, {"trace_id": trace_id} | reply.model_dump(exclude_none=True)

    return AgentTool(name=f"call_{name}", description=description, coroutine=run)


def checked_reply(response: httpx.Response, request: A2AMessage, name: str) -> A2AMessage:
    """Only a completed envelope, with a 2xx, from the agent that we asked, is an answer."""
    answered = f"{response.url} answered HTTP {response.status_code}"
    try:
        reply = parse(response.content)
    except A2AError as error:
        if response.is_success and error.http == 422:
            raise A2AError(f"{answered}, but {error}: fix it, or update the older side") from None
        fix = "Check that the agent is up and not overloaded, and that its URL ends in /a2a"
        sent = response.text or "nothing"
        raise A2AError(f"{answered} with no envelope. {fix}. It sent: {sent}") from None
    if reply.status != "completed" or not response.is_success:
        status = "failed" if reply.status == "completed" else reply.status
        raise A2AError(f"{answered}: {reply.message}", status)
    if reply.sender != name or reply == request:  # an echo is no answer, whatever our own name
        raise A2AError(f"{answered} as {reply.sender!r}, not as {name!r}: check the URL")
    return reply


def in_words(error: Exception, name: str, url: str) -> A2AError:
    if isinstance(error, ValidationError):
        return A2AError(f"the envelope is wrong ({error.errors()[0]['loc'][0]})", "rejected")
    if isinstance(error, TimeoutError):
        return A2AError(f"{url} timed out after {settings().a2a_timeout:g} s: increase A2A_TIMEOUT")
    if isinstance(error, httpx.ConnectError):
        command = f" with: uvicorn a2a_server:app --port {httpx.URL(url).port or 8000}"
        fix = local_fault(error) or f"Start the {name}{command if name == 'researcher' else ''}"
        return A2AError(f"cannot connect to {url} ({root_of(error)}). {fix}")
    fix = f"check the URL and the {name}'s log"  # no more, as httpx's text can repeat the token
    return A2AError(f"the call to {url} broke ({type(error).__name__}): {fix}")
