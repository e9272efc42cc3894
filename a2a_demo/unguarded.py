"""The writer with no guards: the same tool, in a loop that shows a failure to the model."""

from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from envelope import A2AError
from llm import model
from writer_agent import PROMPT
from writer_tools import call_researcher


def write(state: MessagesState) -> MessagesState:
    messages = [SystemMessage(PROMPT), *state["messages"]]
    return {"messages": [model.bind_tools([call_researcher]).invoke(messages)]}


def failure_as_text(error: A2AError) -> str:
    """By default, ToolNode would raise this error. Many programs give it to the model instead."""
    return f"A2A call failed: {str(error).removeprefix('no research, so no brief. ')}"


builder = StateGraph(MessagesState)
builder.add_node("writer", write)
builder.add_node("tools", ToolNode([call_researcher], handle_tool_errors=failure_as_text))
builder.add_edge(START, "writer")
builder.add_conditional_edges("writer", tools_condition)
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(recursion_limit=8)
