"""Builds the writer's loop for any tools, prompt and model."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Checkpointer

from ..model import chat_model
from .nodes import WriterGraph, WriterState, calls_or_end, tools_node, writer_node
from .rule import require_research
from .toolbox import Toolbox
from .turn import STEPS_PER_ROUND, Turn

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
MAX_ROUNDS = 3  # the cap on the loop. In one round, the model asks for tool calls, and they run
EXTRA_STEPS = 20  # for the brief, with room to spare
RECURSION_LIMIT = STEPS_PER_ROUND * MAX_ROUNDS + EXTRA_STEPS  # LangGraph's own cap, in steps
MAX_TASKS = 32  # how many tool calls, or requests of a `.batch`, may run at the same time


def build_writer(
    tools: Sequence[BaseTool],
    *,
    prompt: str = PROMPT,
    checkpointer: Checkpointer = None,
    model: BaseChatModel | None = None,
    other_tools: Sequence[BaseTool] = (),
) -> WriterGraph:
    """Build the writer's graph.

    Args:
        tools: The sources of research. If the model skips them, each one is called for it.
        prompt: The system prompt.
        checkpointer: Remembers conversations.
        model: Any chat model. By default, the one in `.env`.
        other_tools: Tools whose results are not research, such as a clock.
    """
    toolbox = Toolbox(sources=tools, others=other_tools)  # keeps the two kinds of tool apart

    async def write(state: WriterState, config: RunnableConfig) -> MessagesState:
        llm = model or chat_model(config)
        turn = Turn(llm, prompt, state, toolbox, max_rounds=MAX_ROUNDS)
        if turn.rounds_left > 0:
            reply = await turn.call_or_write()  # like `llm.bind_tools(...).ainvoke(...)`
        else:
            reply = await turn.write_from_notes()  # one last request, with no tools

        if not reply.tool_calls:  # Guard: no research, no brief
            require_research([*state["messages"], reply], tools)
        return {"messages": [reply]}

    builder = StateGraph(WriterState, input_schema=MessagesState, output_schema=MessagesState)
    builder.add_node("writer", writer_node(write))
    builder.add_node("tools", tools_node(ToolNode(toolbox.all)))
    builder.add_edge(START, "writer")
    builder.add_conditional_edges("writer", calls_or_end, ["tools", "writer", END])
    builder.add_edge("tools", "writer")
    graph = builder.compile(checkpointer)
    return graph.with_config(recursion_limit=RECURSION_LIMIT, max_concurrency=MAX_TASKS)
