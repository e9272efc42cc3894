"""Finds things in a thread, which is the list of all the messages in one conversation."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from ..model.binding import Tools, names_of

Messages = Sequence[AnyMessage]


def calls_in(message: AnyMessage) -> list[ToolCall]:
    return message.tool_calls if isinstance(message, AIMessage) else []


def calls_any(message: AnyMessage, tools: Tools) -> bool:
    """Does this message call one of these tools?"""
    names = names_of(tools)
    return any(call["name"] in names for call in calls_in(message))


def is_answer(message: AnyMessage) -> bool:
    """Is this a model's message with no tool calls?"""
    return isinstance(message, AIMessage) and not message.tool_calls


def results_in(messages: Messages, tools: Tools) -> list[ToolMessage]:
    """The results that came from these tools."""
    names = names_of(tools)
    # A result does not always carry its tool's name, but the call that it answers does.
    name_by_id = {call["id"]: call["name"] for message in messages for call in calls_in(message)}

    results = []
    for message in messages:
        if isinstance(message, ToolMessage):
            name = message.name or name_by_id.get(message.tool_call_id)
            if name in names:
                results.append(message)
    return results


def this_run(messages: Messages) -> list[AnyMessage]:
    """The calls and the results since the user's last request. We read from the end."""
    earlier = list(messages)
    while earlier and is_answer(earlier[-1]):
        earlier.pop()  # the run's own answer, if it has one yet

    run: list[AnyMessage] = []
    while earlier and (earlier[-1].type == "tool" or calls_in(earlier[-1])):
        run.insert(0, earlier.pop())
    return run


def unanswered_requests(messages: Messages) -> str:
    """The last request, and any unanswered ones before it. "Try again" alone is no question."""
    requests: list[str] = []
    for message in reversed(messages):
        if message.type == "human":
            requests.insert(0, message.text)
        elif requests and is_answer(message):
            break
    without_repeats = dict.fromkeys(requests)
    return "\n".join(without_repeats)


def without_unanswered_calls(messages: Messages) -> list[AnyMessage]:
    """A cancelled run leaves calls with no results in its thread. Providers refuse those."""
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    kept = []
    for message in messages:
        if all(call["id"] in answered for call in calls_in(message)):
            kept.append(message)
    return kept
