"""Turns an agent at a URL into a tool: one envelope out, one envelope back."""

from typing import Any

import httpx
from langchain_core.tools import BaseTool

from a2a_common.client.tool import AgentTool, as_tool, checked_reply  # noqa: F401 (re-exports AgentTool)
from a2a_common.envelope import A2AMessage
from a2a_common.network import RetryTransport
from a2a_common.settings import settings


def a2a_tool(
    name: str,
    url: str,
    description: str,
    *,
    token: str | None = None,
    model: str | None = None,  # which of its models the agent should use
    hints: dict[str, Any] | None = None,  # options for that model's provider, like a cache key
    sender: str | None = None,
) -> BaseTool:
    """A tool named `call_<name>` that asks the agent at `url`, which must answer as `name`."""
    sender = sender or ("caller" if name == "writer" else "writer")  # not `name`: an echo must fail
    headers = {"authorization": f"Bearer {token.strip()}"} if token else {}
    # Guard: the transport retries and times out. Auth() stops a URL's user:pass replacing `token`.
    client = httpx.AsyncClient(transport=RetryTransport(), timeout=None, auth=httpx.Auth())

    async def call(query: str, trace_id: str) -> A2AMessage:  # `as_tool` gives the id, for the logs
        request = A2AMessage(
            sender=sender, message=query, trace_id=trace_id, model=model, hints=hints
        )
        fields = request.model_dump(exclude={"status"}, exclude_none=True)  # status is for replies
        response = await client.post(url, json=fields, headers=headers)
        return checked_reply(response, request, name)  # Guard: raises unless `name` has answered

    # Like `@tool`. Guard: if `call` raises, the result has status="error", and omits the token.
    return as_tool(call, name, url, description, token)


ABOUT = "Ask the researcher a whole factual question. It answers in one paragraph."
env = settings()  # from the environment and .env
call_researcher = a2a_tool("researcher", env.researcher_url, ABOUT, token=env.a2a_token)
