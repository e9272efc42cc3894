"""Makes a call to an agent into a tool. If the call fails, the tool raises."""

import time
from collections.abc import Awaitable, Callable, Sequence
from inspect import getdoc
from typing import Annotated, Any, Literal

import httpx
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.runtime import get_runtime
from pydantic import BaseModel, StringConstraints

from ..blocking import blocking
from ..context import CONTEXT_HEADER, context_header
from ..envelope import A2AMessage, new_id
from ..errors import A2AError, failed_call_text
from ..log import excerpt, log, printable
from .replies import checked_reply, explain
from .transport import GuardedTransport

MAX_CAUSE_LENGTH = 400  # the cause of a failure holds the other side's words, so we keep it short

Call = Callable[[str, str], Awaitable[A2AMessage]]  # takes a query and a trace id


def a2a_tool(
    name: str,
    url: str,
    description: str,
    *,
    token: str | None = None,
    model: str | None = None,
    hints: dict[str, Any] | None = None,
    sender: str | None = None,
    context: Sequence[str] = (),
    timeout: float | None = None,
) -> BaseTool:
    """Make the tool `call_<name>`. It gives the agent's answer, or else it raises an `A2AError`.

    Args:
        name: The agent's name. It must be the `sender` of each reply.
        url: The agent's address, which usually ends in /a2a.
        description: Tells your model what the agent can do.
        token: The agent's A2A_TOKEN, if it has one.
        model: Which of its models the agent should use.
        hints: Options for that model's provider, such as a cache key.
        sender: Your own name, for the agent's log.
        context: The names of the values to send from your run's context, such as "customer_id".
        timeout: The seconds for a whole call, with all its tries. By default, A2A_TIMEOUT.
    """
    our_name = sender or _default_sender(name)
    client = httpx.AsyncClient(transport=GuardedTransport(token=token, timeout=timeout))

    @agent_tool(name, url, description)
    async def call_agent(query: str, trace_id: str) -> A2AMessage:
        request = A2AMessage(
            sender=our_name, message=query, trace_id=trace_id, model=model, hints=hints
        )
        response = await client.post(url, json=request.as_request(), headers=_headers_for(context))
        return checked_reply(response, request, name)

    return call_agent


def _headers_for(context_names: Sequence[str]) -> dict[str, str]:
    if not context_names:
        return {}
    runtime = get_runtime()  # None if the tool was not called by a graph
    run_context = runtime.context if runtime else None
    return {CONTEXT_HEADER: context_header(run_context, context_names)}


def _default_sender(agents_name: str) -> str:
    """We call ourselves "writer", unless that is the other agent's name."""
    if agents_name == "writer":
        return "caller"  # with the same name, an echo of our request would look like its reply
    return "writer"


def agent_tool(name: str, url: str, description: str | None = None) -> Callable[[Call], BaseTool]:
    """Like `@tool`, for a function that calls the agent `name` at `url`.

    The model gives the function its `query`, and we give it the `trace_id`. The function's
    docstring is the tool's description, unless you pass one.
    """

    def decorate(call: Call) -> BaseTool:
        async def run(query: str, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
            trace_id = printable(str(config["configurable"].get("trace_id") or new_id()))
            reply = await _call_and_log(call, name, url, query, trace_id)

            artifact = {"trace_id": trace_id} | reply.model_dump(exclude_none=True)
            if reply.status == "completed":
                return reply.message, artifact
            return failed_call_text(reply.status, reply.message), artifact

        about = (getdoc(call) or "") if description is None else description
        return AgentTool(name=f"call_{name}", description=about, coroutine=run)

    return decorate


async def _call_and_log(call: Call, name: str, url: str, query: str, trace_id: str) -> A2AMessage:
    """The agent's answer, or an envelope that says why there is none. This never raises."""
    log.info("[%s] asking %s: %s", trace_id, name, excerpt(query))
    started = time.monotonic()
    try:
        reply = await call(query, trace_id)
    except Exception as raised:
        error = explain(raised, name, url)
        cause = excerpt(error.message, limit=MAX_CAUSE_LENGTH).strip() or "no cause given"
        reply = A2AMessage(sender=name, message=cause, status=error.status)

    log.info("[%s] %s: %s in %.2f s", trace_id, name, reply.status, time.monotonic() - started)
    return reply


class Query(BaseModel):
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AgentTool(StructuredTool):
    """A tool whose coroutine gives a text and a reply. It raises unless that reply is completed.

    The reply is a dict. It becomes the artifact: data for your code, which the model does not see.
    """

    args_schema: type[BaseModel] = Query
    response_format: Literal["content_and_artifact"] = "content_and_artifact"

    async def _arun(self, *args: Any, config: RunnableConfig, **kwargs: Any) -> Any:
        text, reply = await super()._arun(*args, config=config, **kwargs)
        if reply["status"] != "completed":
            # If a model got the failure as text, it could write around it, or ask again.
            raise A2AError(text, reply["status"])
        return text, reply

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return blocking(self.ainvoke)(input, config, **kwargs)
