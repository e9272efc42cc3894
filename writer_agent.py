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
MAX_ROUNDS = 3  # after this many rounds of tool calls, the model must write the brief
# LangGraph's own cap, which stops any loop with an error. It counts steps, and a round takes two.
RECURSION_LIMIT = 2 * MAX_ROUNDS + 20  # the other 20 are for the brief, and for nodes that you add


# `WriterState` is `MessagesState`, plus the run's trace id and the number of steps that are left.
async def write(state: WriterState, config: RunnableConfig) -> MessagesState:
    model = chat_model(config, retries=2)
    turn = Turn(model, PROMPT, state, TOOLS, max_rounds=MAX_ROUNDS)  # counts the rounds so far
    if turn.rounds_left > 0:
        # Guard: this is like `model.bind_tools(TOOLS).ainvoke(...)`. But if the model answers
        # from memory, the reply is a call to the first tool instead.
        reply = await turn.call_or_write()
    else:
        reply = await turn.write_from_notes()  # the model gets the research as text, and no tools

    if not reply.tool_calls:  # Guard: raises if this brief has no research behind it
        require_research([*state["messages"], reply], TOOLS)
    return {"messages": [reply]}


# `writer_node` and `tools_node` pass the trace id along, and let `.invoke` run async code.
builder = StateGraph(WriterState, input_schema=MessagesState, output_schema=MessagesState)
builder.add_node("writer", writer_node(write))
builder.add_node("tools", tools_node(ToolNode(TOOLS, handle_tool_errors=True)))
builder.add_edge(START, "writer")
# `calls_or_end` goes to "tools" if the reply has calls, and to END if it is the brief.
# It goes back to "writer" only if you pause a run and correct a tool's result by hand.
builder.add_conditional_edges("writer", calls_or_end, ["tools", "writer", END])
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(
    recursion_limit=RECURSION_LIMIT,
    max_concurrency=32,  # how many tool calls may run at the same time
)

# Only older programs import these names from here. In your own copy, you can delete this line.
from a2a_common.research import NoResearchError, build_writer  # noqa: E402, F401
