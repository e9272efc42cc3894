"""Guards for a call to another agent. Only a real answer from the right agent is a success.

tool.py        makes a call into a tool, and `a2a_tool` for any URL
transport.py   sends the call: the token, the deadline and the retries
replies.py     checks the reply, or says why none came
"""

from .replies import checked_reply
from .tool import AgentTool, a2a_tool, agent_tool
from .transport import GuardedTransport

__all__ = ["AgentTool", "GuardedTransport", "a2a_tool", "agent_tool", "checked_reply"]
