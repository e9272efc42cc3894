"""The parts of the writer's graph: its state, its two nodes, and the branch between them.

Stored threads hold the keys of the state and of a tool task. If you rename one, old threads break.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from langchain_core.runnables import Runnable, RunnableConfig, patch_config
from langgraph.channels import UntrackedValue
from langgraph.graph import END, MessagesState
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send

from ..blocking import node
from ..envelope import new_id
from ..errors import FAILED_CALL_PATTERN, A2AError, failed_call_text
from ..log import excerpt, log, log_traceback, with_cause
from .thread import calls_in

MAX_LOGGED_WORDS = 500


class WriterState(MessagesState):
    """The graph's own state. A caller gives and gets only the messages."""

    remaining_steps: RemainingSteps  # LangGraph counts this down from the `recursion_limit`
    trace_id: str  # one for each run, so that you can find the run in both logs
    # Each node sets this, and it is never stored. So it is missing when a run starts or resumes.
    is_running: Annotated[bool, UntrackedValue(bool, guard=False)]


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
        return {**update, "trace_id": state["trace_id"], "is_running": True}

    return node(run)


def tools_node(tool_node: ToolNode) -> Runnable[Any, Any]:
    """The node that runs `tool_node`. It passes the trace id to the tools, in their config.

    A tool's exception becomes a failed result in our own words, whatever `handle_tool_errors` says.
    So the other calls can finish and be stored. Then the writer's next turn ends the run.
    """
    tool_node._handle_tool_errors = _safe_text  # ToolNode has no public way to change it

    async def run(task: dict[str, Any], config: RunnableConfig) -> Any:
        config = patch_config(config, configurable={"trace_id": task["trace_id"]})
        # `calls_or_end` sends only the calls. A thread of version 1 gives us the whole state.
        update = await tool_node.ainvoke(task.get("calls", task), config)
        if isinstance(update, list):  # a tool has returned a `Command`
            return [*update, Command(update={"is_running": True})]
        return update | {"is_running": True}

    return node(run)


def _safe_text(error: Exception) -> str:
    """An exception's own text can hold a password, so only our log gets it."""
    if not isinstance(error, A2AError):
        log_traceback("a tool", error)
        log.error("The tool's words: %s", excerpt(with_cause(error), limit=MAX_LOGGED_WORDS))
        return failed_call_text("failed", f"the tool raised {type(error).__name__}: see the log")
    if FAILED_CALL_PATTERN.match(error.message):
        return error.message
    return failed_call_text(error.status, error.message)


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
