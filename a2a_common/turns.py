"""Reading a conversation with tools: what was called, what came back, and what can be used."""

import re
from contextlib import suppress
from itertools import takewhile

from langchain_core.messages import AIMessage, AnyMessage, ToolCall
from langchain_core.tools import BaseTool

from a2a_common.envelope import new_id


def calls_in(message: AnyMessage) -> list[ToolCall]:
    return message.tool_calls if message.type == "ai" else []


def succeeded(message: AnyMessage) -> bool:
    return message.type == "tool" and message.status != "error"


def this_run(history: list[AnyMessage]) -> list[AnyMessage]:
    """The calls and results since the user's last message, newest first."""
    return list(takewhile(lambda m: m.type == "tool" or calls_in(m), reversed(history)))


def without_lost_calls(history: list[AnyMessage]) -> list[AnyMessage]:
    """A cancelled run leaves calls with no results in its checkpoint, which providers refuse."""
    answered = {m.tool_call_id for m in history if m.type == "tool"}
    return [m for m in history if all(call["id"] in answered for call in calls_in(m))]


def usable_calls(reply: AIMessage, tools: list[BaseTool]) -> list[ToolCall]:
    """Each gets an id of our own, since models leave ids out or repeat them."""
    known = {tool.name: tool for tool in tools}
    usable = []
    for call in reply.tool_calls:
        with suppress(KeyError, ValueError):  # an unknown tool, or wrong arguments
            tool = known[call["name"]]
            if tool.args_schema and callable(tool.tool_call_schema):
                tool.tool_call_schema(**call["args"])
            usable.append(call | {"id": new_id()})
    return usable


def is_prose(text: str, tools: list[BaseTool]) -> bool:
    """Small models print their calls as text, each family in a syntax of its own."""
    name = "|".join(re.escape(tool.name) for tool in tools)
    printed_call = rf"""(?ix)
        ^[<\[]\W*(tool[_▁]|function[_=>]|python_tag) | <tool_call>\s*([{{<\[]|$)  # as markup
        | ["'](arguments|parameters)["']\s*: | ["']\s*:\s*["']({name})["']        # as JSON
        | \b({name})(\(|>|\s*\{{) | Action:\s*({name})                            # as code
    """
    return bool(text) and not re.search(printed_call, text)
