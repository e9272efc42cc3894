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

from a2a_common.model import chat_model
from a2a_common.research import NoResearchError, require_research  # noqa: F401 (for callers)
from a2a_common.research.nodes import send_each_call, traced
from a2a_common.research.turn import Turn
from writer_tools import call_researcher

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
MAX_ROUNDS = 3  # in a round, the model asks for tool calls, and they run


class State(MessagesState):  # callers give and get only the messages
    remaining_steps: RemainingSteps  # LangGraph counts it down from the `recursion_limit`
    trace_id: str  # one for each request, in both sides' logs; `traced` makes it and hands it on


def build_writer(
    tools: Sequence[BaseTool],  # the sources of research
    *,
    prompt: str = PROMPT,
    checkpointer: Checkpointer = None,  # remembers conversations
    model: BaseChatModel | None = None,
    other_tools: Sequence[BaseTool] = (),  # a clock, say: their results do not count as research
) -> CompiledStateGraph[State, None, Any, Any]:  # state, context, input, output
    if not tools:
        raise ValueError("build_writer needs a tool to research with")
    tool_node = ToolNode([*tools, *other_tools], handle_tool_errors=True)

    async def write(state: State, config: RunnableConfig) -> MessagesState:
        llm = model or chat_model(config, retries=2)  # yours, or the one in .env
        messages = [SystemMessage(prompt), *state["messages"]]
        # `Turn` binds all of `tool_node`'s tools and invokes `llm`. Only `tools` count as research.
        turn = Turn(llm, messages, tools, tool_node, state["trace_id"])
        # The recursion cap. A round takes two of LangGraph's steps, and one is kept for the brief.
        rounds_left = min(MAX_ROUNDS - turn.rounds_used, (state["remaining_steps"] - 1) // 2)
        if rounds_left > 0:  # Guard: if the model skips the research, `turn` adds the call for it
            reply = await turn.call_or_write(last_chance_to_research=rounds_left == 1)
        else:  # ask the model once more, with the research as plain text and no tools on offer
            reply = await turn.write_from_notes()
        if not reply.tool_calls:  # Guard: a failed call must not become a confident brief
            require_research([*messages, reply], tools)
        return {"messages": [reply]}

    builder = StateGraph(State, input_schema=MessagesState, output_schema=MessagesState)
    builder.add_node("writer", traced(write))
    builder.add_node("tools", traced(tool_node))
    builder.add_edge(START, "writer")
    builder.add_conditional_edges("writer", send_each_call, ["tools", END])  # END if no calls
    builder.add_edge("tools", "writer")
    return builder.compile(checkpointer).with_config(max_concurrency=32)  # calls run side by side


writer_app = build_writer([call_researcher])
