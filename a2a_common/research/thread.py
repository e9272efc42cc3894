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
    return _without_repeated_failures(run)


def _without_repeated_failures(run: Messages) -> list[AnyMessage]:
    """A resumed run makes its failed calls again. Then only their new results count."""
    calls = {call["id"]: call for message in run for call in calls_in(message)}
    kept: list[AnyMessage] = []
    later_calls: list[ToolCall] = []
    for message in reversed(run):
        later_calls += calls_in(message)
        failed = calls.get(_failed_id(message))
        if not (failed and any(_are_the_same(failed, later) for later in later_calls)):
            kept.insert(0, message)
    return kept


def failed_calls(messages: Messages, tools: Tools) -> list[ToolCall]:
    """The calls to these tools whose results are errors."""
    ids = {_failed_id(result) for result in results_in(messages, tools)}
    return [call for message in messages for call in calls_in(message) if call["id"] in ids]


def _failed_id(message: AnyMessage) -> str:
    """The id of the call that this message reports as failed. Blank for any other message."""
    if isinstance(message, ToolMessage) and message.status == "error":
        return message.tool_call_id
    return ""


def _are_the_same(one: ToolCall, other: ToolCall) -> bool:
    return (one["name"], one["args"]) == (other["name"], other["args"])


def without_unanswered_calls(messages: Messages) -> list[AnyMessage]:
    """A cancelled run leaves calls with no results in its thread. Providers refuse those."""
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    kept = []
    for message in messages:
        if all(call["id"] in answered for call in calls_in(message)):
            kept.append(message)
    return kept
