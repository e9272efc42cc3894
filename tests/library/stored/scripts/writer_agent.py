"""The writer: a model and a `ToolNode` in a loop. It researches, then writes a brief."""

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from a2a_common.model import chat_model
from a2a_common.research import (
    Turn,
    WriterState,
    calls_or_end,
    require_research,
    tools_node,
    writer_node,
)
from writer_tools import call_researcher

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
TOOLS = [call_researcher]  # the result of any tool in this list counts as research

# A step is one run of a node. A round is two steps: the model asks for tools, and they run.
MAX_ROUNDS = 3  # after this many rounds, the model must write the brief
# LangGraph's own limit counts steps. It stops any loop, with an error.
RECURSION_LIMIT = 2 * MAX_ROUNDS + 20  # the other 20 are for the brief, and for nodes that you add


# `WriterState` is `MessagesState`, plus the number of steps that are left, and a trace id.
# Both services print that id, so you can find one run in both logs.
async def write(state: WriterState, config: RunnableConfig) -> MessagesState:
    model = chat_model(config, retries=2)  # if the model is busy or down, it tries twice more
    # A turn is one run of this function. `Turn` counts the rounds so far, and asks the model.
    turn = Turn(model, PROMPT, state, TOOLS, max_rounds=MAX_ROUNDS)
    if turn.rounds_left > 0:
        # Guard: this is like `model.bind_tools(TOOLS).ainvoke(...)`. But if the model writes before
        # any research, we drop its text, and call the first tool with the user's request.
        reply = await turn.call_or_write()
    else:
        reply = await turn.write_from_notes()  # the model gets the research as text, and no tools

    if not reply.tool_calls:  # Guard: raises NoResearchError unless a tool gave some research
        require_research([*state["messages"], reply], TOOLS)
    return {"messages": [reply]}


# A caller gives and gets only the messages, not the rest of `WriterState`.
builder = StateGraph(WriterState, input_schema=MessagesState, output_schema=MessagesState)
# `writer_node` makes the trace id, and `tools_node` gives it to the tools. Both also let `.invoke`
# run async code. With `handle_tool_errors`, a tool's exception becomes a failed result.
builder.add_node("writer", writer_node(write))
builder.add_node("tools", tools_node(ToolNode(TOOLS, handle_tool_errors=True)))
builder.add_edge(START, "writer")
# `calls_or_end` goes to "tools" if the reply has calls, and to END if it is the brief.
# A normal run never goes from "writer" to "writer". That is only for LangGraph's `update_state`.
builder.add_conditional_edges("writer", calls_or_end, ["tools", "writer", END])
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(
    recursion_limit=RECURSION_LIMIT,
    max_concurrency=32,  # how many tool calls may run at the same time
)

# This line is only for programs that use an earlier release. Delete it in your own copy.
from a2a_common.research import NoResearchError, build_writer  # noqa: E402, F401
