"""Runs a writer, and tells the room about each step and the outcome."""

import logging
import traceback
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphRecursionError
from openai import APIError

import settings
from a2a_demo import screen
from a2a_demo.tap import Tap
from checks import final_answer
from envelope import A2AError, new_trace_id, with_cause
from writer_tools import log


def narrate(writer: Any, request: str, tap: Tap, unguarded: bool) -> int:
    log.addHandler(screen.Notes())
    log.setLevel(logging.INFO)
    try:
        messages = follow(writer, request, tap)
        brief = messages[-1].text if unguarded else final_answer({"messages": messages})
    except A2AError as error:
        return fail(with_cause(error))
    except APIError as error:  # only the unguarded writer raises this, because it has no `ask`
        return fail(f"the model failed: {settings.hide_secrets(str(error))}")
    except GraphRecursionError:  # the unguarded writer has no cap of its own on rounds
        return fail("GraphRecursionError. LangGraph's own limit has stopped the loop.")
    except Exception:  # a tool of your own has crashed, and its error can repeat its key
        for line in settings.hide_secrets(traceback.format_exc()).splitlines():
            screen.draw(screen.printable(line))
        return fail("the writer crashed")
    results = [message for message in messages if isinstance(message, ToolMessage)]
    researched = any(result.status == "success" for result in results)
    if results and not researched:
        screen.say(screen.shortened(f"The model was told: {results[-1].text}", 140), "yellow")
    name_turn(tap.round + 1, "a brief")
    screen.brief(brief)
    if researched:
        screen.say("Exit code 0", "green", bold=True)
    else:
        screen.say(
            "That brief has no research, but it looks like success: exit code 0", "red", bold=True
        )
    return 0


def follow(writer: Any, request: str, tap: Tap) -> list[AnyMessage]:
    given = {"messages": [HumanMessage(request)]}
    config = {"configurable": {"trace_id": new_trace_id()}}
    messages: list[AnyMessage] = []
    for state in writer.stream(given, config, stream_mode="values"):
        messages = state["messages"]
        if getattr(messages[-1], "tool_calls", None):
            tap.round += 1
            if tap.fault == "down":  # the tap names each call, but it is not on that wire
                name_turn(tap.round, "a call")
                line = f"Round {tap.round}: writer -> researcher, and nobody is listening"
                screen.say(line, "yellow", bold=True)
    return messages


def name_turn(number: int, outcome: str) -> None:
    screen.say(f"Writer's model, turn {number}: {outcome}.", bold=True)


def fail(why: str) -> int:
    screen.say(f"error: {why}", "red")
    screen.say("Exit code 1", "red", bold=True)
    return 1
