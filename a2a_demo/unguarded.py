"""The writer with no guards: the same tool, in the plain loop that most guides show."""

from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from a2a_common.model import chat_model
from writer_agent import PROMPT
from writer_tools import call_researcher


def write(state: MessagesState) -> MessagesState:
    model = chat_model().bind_tools([call_researcher])
    return {"messages": [model.invoke([SystemMessage(PROMPT), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("writer", write)
builder.add_node("tools", ToolNode([call_researcher]))
builder.add_edge(START, "writer")
builder.add_conditional_edges("writer", tools_condition)
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(recursion_limit=8)
