"""What one run of the writer carries: its trace id, and a task for each call."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, patch_config
from langgraph.graph import END
from langgraph.prebuilt import ToolNode
from langgraph.types import Send

from ..blocking import Async, node
from ..envelope import new_id


def send_each_call(state: Any) -> Any:
    """`tools_condition`, with a task for each call, or interrupts could swap their answers."""
    calls = getattr(state["messages"][-1], "tool_calls", ())
    return [Send("tools", {"calls": [c], "trace_id": state.get("trace_id")}) for c in calls] or END


def traced(step: Async | ToolNode) -> Runnable[Any, Any]:
    async def run(state: dict[str, Any], config: RunnableConfig) -> Any:
        if isinstance(step, ToolNode):  # a stored thread may resume with its whole state
            config = patch_config(config, configurable={"trace_id": state["trace_id"]})
            return await step.ainvoke(state.get("calls", state), config)
        if not (state.get("trace_id") and state["messages"][-1].type == "tool"):  # a new request
            state["trace_id"] = str(config["configurable"].get("trace_id") or new_id())
        return await step(state, config) | {"trace_id": state["trace_id"]}

    return node(run)
