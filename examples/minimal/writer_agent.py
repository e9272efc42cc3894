# writer_agent.py
import os

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from writer_tools import call_researcher

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
model = ChatOpenAI(
    base_url=os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8001/v1"),
    model=os.getenv("OPENAI_MODEL", "stand-in"),
    api_key=os.getenv("OPENAI_API_KEY", "none"),
).bind_tools([call_researcher])


class NoResearchError(Exception):
    """There is no research to write from."""


def require_research(state: MessagesState) -> None:
    cause = "No call was made"
    for message in reversed(state["messages"]):
        if message.type == "human":
            break  # anything before this belongs to an earlier request
        if message.type == "tool":
            if message.status == "success":
                return
            cause = message.text
    raise NoResearchError(f"no research, so no brief. {cause}")


def write(state: MessagesState) -> MessagesState:
    reply = model.invoke([SystemMessage(PROMPT), *state["messages"]])
    if not reply.tool_calls:  # this reply is the brief
        require_research(state)
    return {"messages": [reply]}


builder = StateGraph(MessagesState)
builder.add_node("writer", write)
builder.add_node("tools", ToolNode([call_researcher]))
builder.add_edge(START, "writer")
builder.add_conditional_edges("writer", tools_condition)
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(recursion_limit=8)
