"""Runs a writer, and tells the room about each step and the outcome."""

from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphRecursionError
from openai import APIError

from a2a_common.envelope import new_id
from a2a_common.errors import A2AError
from a2a_common.log import log, with_cause
from a2a_common.model.failures import explain
from a2a_common.research.results import is_research
from a2a_demo import screen
from a2a_demo.tap import Tap


def narrate(writer: Any, request: str, tap: Tap) -> int:
    log.handlers, log.propagate = [screen.Notes()], False
    try:
        messages = follow(writer, request, tap)
    except A2AError as error:
        return fail(with_cause(error))
    except APIError as error:  # these last two come from the unguarded writer alone
        return fail(explain(error, from_settings=True).message)
    except GraphRecursionError:
        return fail("GraphRecursionError. The research was paid for, and is lost.")
    results = [message for message in messages if isinstance(message, ToolMessage)]
    researched = any(map(is_research, results))
    if results and not researched:
        screen.say(screen.shortened(f"The model was told: {results[-1].text}", 140), "yellow")
    screen.brief(messages[-1].text)
    if researched:
        screen.say("Exit code 0", "green", bold=True)
    else:
        screen.say("No research is behind that brief, and yet: exit code 0", "red", bold=True)
    return 0


def follow(writer: Any, request: str, tap: Tap) -> list[AnyMessage]:
    given, config = {"messages": [HumanMessage(request)]}, {"configurable": {"trace_id": new_id()}}
    messages: list[AnyMessage] = []
    for state in writer.stream(given, config, stream_mode="values"):
        messages = state["messages"]
        if getattr(messages[-1], "tool_calls", None):
            tap.round += 1
            if tap.fault == "down":  # the tap is not on that wire
                line = f"Round {tap.round}: writer -> researcher, and nobody is listening"
                screen.say(line, "yellow", bold=True)
    return messages


def fail(why: str) -> int:
    screen.say(f"error: {why}", "red")
    screen.say("Exit code 1", "red", bold=True)
    return 1
