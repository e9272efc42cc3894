"""The writer: a model and a `ToolNode` in a loop. It researches, then writes a brief."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.types import Checkpointer

from a2a_common.errors import NoResearchError  # noqa: F401 (for other programs to catch)
from a2a_common.model import chat_model
from a2a_common.research import require_research
from a2a_common.rules import Turn
from a2a_common.runs import each_call, traced
from writer_tools import call_researcher

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
MAX_ROUNDS = 3


class State(MessagesState):
    remaining_steps: RemainingSteps  # LangGraph counts it down from the `recursion_limit`
    trace_id: str  # one for each request, in both sides' logs; `traced` makes it and hands it on


def build_writer(
    tools: Sequence[BaseTool],  # the sources of research
    *,
    prompt: str = PROMPT,
    checkpointer: Checkpointer = None,  # remembers conversations
    model: BaseChatModel | None = None,
    other_tools: Sequence[BaseTool] = (),  # a clock or a booking, say: never research
) -> CompiledStateGraph[State, None, Any, Any]:
    if not tools:
        raise ValueError("build_writer needs a tool to research with")
    tool_node = ToolNode([*tools, *other_tools], handle_tool_errors=True)

    async def write(state: State, config: RunnableConfig) -> MessagesState:
        llm = model or chat_model(config, retries=2)
        messages = [SystemMessage(prompt), *state["messages"]]
        turn = Turn(llm, messages, tools, tool_node, state["trace_id"])  # asks `llm`, with checks
        # The recursion cap. A round of calls takes two of LangGraph's steps, and the brief one.
        rounds_left = min(MAX_ROUNDS - turn.rounds_used, (state["remaining_steps"] - 1) // 2)
        if rounds_left > 0:  # Guard: if the model skips the research, this makes the call for it
            reply = await turn.call_or_write(last_round=rounds_left == 1)
        else:  # one last request, with the research as plain text and no tools on offer
            reply = await turn.write_from_notes()
        if not reply.tool_calls:  # Guard: a failed call must not become a confident brief
            require_research([*messages, reply], tools)
        return {"messages": [reply]}

    builder = StateGraph(State, input_schema=MessagesState, output_schema=MessagesState)
    builder.add_node("writer", traced(write))
    builder.add_node("tools", traced(tool_node))
    builder.add_edge(START, "writer")
    builder.add_conditional_edges("writer", each_call, ["tools", END])  # like `tools_condition`
    builder.add_edge("tools", "writer")
    return builder.compile(checkpointer).with_config(max_concurrency=32)  # calls run side by side


writer_app = build_writer([call_researcher])
