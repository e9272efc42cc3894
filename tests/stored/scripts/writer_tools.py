"""The researcher as a tool: one envelope out, one envelope back."""

import httpx

from a2a_common.client import GuardedTransport, agent_tool, checked_reply
from a2a_common.envelope import A2AMessage
from a2a_common.settings import settings

env = settings()
URL = env.researcher_url

# Guard: the transport sends the token, sets one deadline for the whole call, and tries
# again if the researcher is busy or not up yet.
client = httpx.AsyncClient(transport=GuardedTransport(token=env.a2a_token))


@agent_tool("researcher", URL)  # like `@tool`. Guard: if the call raises, its status is "error"
async def call_researcher(query: str, trace_id: str) -> A2AMessage:
    """Ask the researcher a whole factual question. It answers in one paragraph."""
    request = A2AMessage(sender="writer", message=query, trace_id=trace_id)
    response = await client.post(URL, json=request.as_request())
    return checked_reply(response, request, "researcher")  # Guard: raises unless it is an answer


# `a2a_tool` makes the tool above for any URL. Other programs import these names from here.
# If none of your own code does, you can delete this line.
from a2a_common.client import AgentTool, a2a_tool  # noqa: E402, F401
