"""The researcher as a tool: one envelope out, one envelope back."""

import httpx

from a2a_common.client import GuardedTransport, agent_tool, checked_reply
from a2a_common.envelope import A2AMessage
from a2a_common.settings import settings

env = settings()
URL = env.researcher_url

# Guard: the transport sends the token, sets one deadline for the whole call, and tries
# again if the researcher is busy or not up yet. `timeout` is that deadline, in seconds.
# Here, None means "use the setting A2A_TIMEOUT". A timeout that you give to httpx has no effect.
transport = GuardedTransport(token=env.a2a_token, timeout=None)
client = httpx.AsyncClient(transport=transport)


# `@agent_tool` is like `@tool`. It fills in `trace_id`, so the model gives only `query`.
# Guard: if this function raises, the model gets a tool message whose status is "error".
@agent_tool("researcher", URL)
async def call_researcher(query: str, trace_id: str) -> A2AMessage:
    """Ask the researcher a whole factual question. It answers in one paragraph."""
    request = A2AMessage(sender="writer", message=query, trace_id=trace_id)
    response = await client.post(URL, json=request.as_request())
    return checked_reply(response, request, "researcher")  # Guard: raises unless it is an answer


# This line is only for programs that use an earlier release. Delete it in your own copy.
from a2a_common.client import AgentTool, a2a_tool  # noqa: E402, F401
