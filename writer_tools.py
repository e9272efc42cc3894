"""Turns an agent at a URL into a tool: one envelope out, one envelope back."""

from typing import Any

import httpx
from langchain_core.tools import BaseTool

from a2a_common.envelope import A2AMessage
from a2a_common.network import RetryTransport
from a2a_common.settings import settings
from a2a_common.tool import AgentTool, as_tool, checked_reply  # noqa: F401 (for other programs)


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
    sender = sender or ("caller" if name == "writer" else "writer")  # our name in the agent's log
    headers = {"authorization": f"Bearer {token.strip()}"} if token else {}
    # Guard: the transport tries a dead or busy agent again, and times the whole call itself.
    client = httpx.AsyncClient(transport=RetryTransport(), timeout=None, auth=httpx.Auth())

    async def call(query: str, trace_id: str) -> A2AMessage:  # the id is in both sides' logs
        request = A2AMessage(
            sender=sender, message=query, trace_id=trace_id, model=model, hints=hints
        )
        fields = request.model_dump(exclude={"status"}, exclude_none=True)
        response = await client.post(url, json=fields, headers=headers)
        return checked_reply(response, request, name)  # Guard: raises unless `name` has answered

    # Guard: like `@tool`. If `call` raises, the result has status="error", and hides the token.
    return as_tool(call, name, url, description, token)


ABOUT = "Ask the researcher a whole factual question. It answers in one paragraph."
env = settings()
call_researcher = a2a_tool("researcher", env.researcher_url, ABOUT, token=env.a2a_token)
