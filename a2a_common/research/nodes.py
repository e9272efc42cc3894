"""The parts of the writer's graph: its state, its two nodes, and the branch between them.

Stored threads hold the keys of the state and of a tool task. If you rename one, old threads break.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, patch_config
from langgraph.graph import END, MessagesState
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.types import Send

from ..blocking import node
from ..envelope import new_id
from .thread import calls_in


class WriterState(MessagesState):
    """The graph's own state. A caller gives and gets only the messages."""

    remaining_steps: RemainingSteps  # LangGraph counts this down from the `recursion_limit`
    trace_id: str  # one for each run, so that you can find the run in both logs


# The four types are the graph's state, context, input and output.
WriterGraph = CompiledStateGraph[WriterState, Any, Any, Any]
Write = Callable[[WriterState, RunnableConfig], Awaitable[MessagesState]]


def writer_node(write: Write) -> Runnable[Any, Any]:
    """The node that runs `write`. It also gives each new run a trace id."""

    async def run(state: WriterState, config: RunnableConfig) -> dict[str, Any]:
        # A run keeps its id when it comes back from the tools. Anything else starts a new run.
        has_an_id = bool(state.get("trace_id"))
        if not has_an_id or state["messages"][-1].type != "tool":
            state["trace_id"] = str(config["configurable"].get("trace_id") or new_id())

        update = await write(state, config)
        return {**update, "trace_id": state["trace_id"]}

    return node(run)


def tools_node(tool_node: ToolNode) -> Runnable[Any, Any]:
    """The node that runs `tool_node`. It passes the trace id to the tools, in their config."""

    async def run(task: dict[str, Any], config: RunnableConfig) -> Any:
        config = patch_config(config, configurable={"trace_id": task["trace_id"]})
        if "calls" in task:  # as `calls_or_end` sends it
            return await tool_node.ainvoke(task["calls"], config)
        # A thread that an older version of this project saved gives us the whole state.
        return await tool_node.ainvoke(task, config)

    return node(run)


def calls_or_end(state: WriterState) -> list[Send] | str:
    """After the writer's turn: run its tool calls, or end the run if it made none."""
    last = state["messages"][-1]
    if last.type == "tool":  # someone has corrected a result by hand, with `update_state`
        return "writer"
    calls = calls_in(last)
    if not calls:
        return END

    # Each call is a task of its own. If two calls in one task paused to ask a person something,
    # they could get each other's answers.
    return [Send("tools", {"calls": [call], "trace_id": state.get("trace_id")}) for call in calls]
