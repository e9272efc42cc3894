"""The writer: a model and a `ToolNode` in a loop. It researches, then writes a brief."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig, patch_config
from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Checkpointer

from a2a_common.blocking import node
from a2a_common.envelope import new_id
from a2a_common.errors import A2AError
from a2a_common.log import excerpt, log
from a2a_common.model import ask_model
from a2a_common.turns import is_prose, succeeded, this_run, usable_calls, without_lost_calls
from writer_tools import call_researcher

__all__ = ["NoResearchError", "build_writer", "writer_app"]
PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
MAX_ROUNDS, MAX_CALLS = 3, 10


class NoResearchError(A2AError):
    """Calls were made for this request, and none succeeded."""


class State(MessagesState):
    remaining_steps: RemainingSteps
    trace_id: str


def build_writer(
    tools: Sequence[BaseTool], *, prompt: str = PROMPT, checkpointer: Checkpointer = None
) -> CompiledStateGraph[State, None, Any, Any]:
    if not tools:
        raise ValueError("build_writer needs a tool to research with")
    tool_node = ToolNode(tools, handle_tool_errors=True)

    async def write(state: State, config: RunnableConfig) -> dict[str, Any]:
        if not (this_run(state["messages"]) and state.get("trace_id")):
            state["trace_id"] = config["configurable"].get("trace_id") or new_id()
        turn = await next_turn(state, config, prompt, list(tool_node.tools_by_name.values()))
        return {"messages": [turn], "trace_id": state["trace_id"]}

    async def run_tools(state: State, config: RunnableConfig) -> Any:
        traced = patch_config(config, configurable={"trace_id": state["trace_id"]})
        return await tool_node.ainvoke(state, traced)

    builder = StateGraph(State, input_schema=MessagesState, output_schema=MessagesState)
    builder.add_node("writer", node(write))
    builder.add_node("tools", node(run_tools))
    builder.add_edge(START, "writer")
    builder.add_conditional_edges("writer", tools_condition)
    builder.add_edge("tools", "writer")
    return builder.compile(checkpointer=checkpointer)


async def next_turn(
    state: State, config: RunnableConfig, prompt: str, tools: list[BaseTool]
) -> AIMessage:
    """Usable calls, or else the brief. Nothing that the model sent goes on unchecked."""
    history = [SystemMessage(prompt), *without_lost_calls(state["messages"])]
    if at_cap(state):
        reply, why = AIMessage(""), "the cap on calls is reached"
    else:
        reply, why = await offer_tools(history, config, tools)
    if calls := usable_calls(reply, tools):
        return reply.model_copy(update={"tool_calls": calls[:MAX_CALLS]})
    if not this_run(history) and not any(map(succeeded, history)):  # first turn, no research yet
        log.info("[%s] sending the request itself to %s: %s", state["trace_id"], tools[0].name, why)
        return ask_anyway(history, tools[0])
    require_research(state)
    if is_prose(reply.text, tools):
        return reply
    log.info("[%s] writing from notes: %s", state["trace_id"], why)
    return await write_from_notes(history, config, tools)


async def offer_tools(
    history: list[AnyMessage], config: RunnableConfig, tools: list[BaseTool]
) -> tuple[AIMessage, str]:
    """The model's reply, empty if it was refused, and what to log if the reply is of no use."""
    try:
        return await ask_model(history, config, tools, retries=2), "no usable call came"
    except A2AError as error:
        if not error.try_plain:
            raise
        return AIMessage(""), excerpt(str(error.__cause__ or error))


def at_cap(state: State) -> bool:
    """Rule 1: the cap is built in. One more round takes three steps: this, the tools, the brief."""
    rounds = sum(m.type == "ai" for m in this_run(state["messages"]))
    return rounds >= MAX_ROUNDS or state["remaining_steps"] < 3


def ask_anyway(history: list[AnyMessage], tool: BaseTool) -> AIMessage:
    """Rule 2: it always asks, even when the model would answer from memory."""
    request = next((m.text for m in reversed(history) if m.type == "human"), "")
    args = dict.fromkeys(list(tool.args)[:1], request)
    return AIMessage("", tool_calls=[{"name": tool.name, "args": args, "id": new_id()}])


async def write_from_notes(
    history: list[AnyMessage], config: RunnableConfig, tools: list[BaseTool]
) -> AIMessage:
    """Rule 3: when the loop cannot go on, one request in plain text ends it."""
    labels = {"human": "Request", "ai": "Writer", "tool": "Research"}
    notes = [f"{labels.get(m.type, 'Note')}: {m.text}" for m in history[1:] if m.text]
    task = "Now answer the last request in plain prose, from the research above. Call no tools."
    messages = [history[0], HumanMessage("\n\n".join([*notes, task]))]
    reply = await ask_model(messages, config, retries=2)
    if not is_prose(reply.text, tools):
        raise A2AError("the model sent no text, or a tool call: try another OPENAI_MODEL", "empty")
    return reply


def require_research(state: State) -> None:
    """Rule 4: it never passes off an unresearched brief."""
    results = [m for m in this_run(state["messages"]) if m.type == "tool"]
    causes = "; ".join(sorted({excerpt(m.text, limit=500) for m in results if not succeeded(m)}))
    if results and not any(map(succeeded, results)):
        raise NoResearchError(f"no research, so no brief. {causes}")
    if causes:
        log.warning("[%s] writing without part of the research: %s", state["trace_id"], causes)


writer_app = build_writer([call_researcher])
