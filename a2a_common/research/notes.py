"""Rewrites a thread as plain notes. A model can read these even if it cannot handle tool calls."""

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from ..model.binding import Tools
from .results import is_research
from .thread import Messages, calls_in, results_in

WRITE_NOW = "Now answer the last request in plain prose, from the research above. Call no tools."


def as_notes(messages: Messages, sources: Tools) -> list[AnyMessage]:
    """The system prompt, and then the rest of the thread as one message with labelled notes."""
    results = results_in(messages, sources)
    research_ids = {result.tool_call_id for result in results if is_research(result)}

    prompt, *thread = messages
    notes = []
    for message in thread:
        if message.text and not calls_in(message):
            notes.append(f"{_label(message, research_ids)}: {message.text}")
    return [prompt, HumanMessage("\n\n".join([*notes, WRITE_NOW]))]


def _label(message: AnyMessage, research_ids: set[str]) -> str:
    if message.type == "human":
        return "Request"
    if message.type == "ai":
        return "Writer"
    if isinstance(message, ToolMessage) and message.tool_call_id in research_ids:
        return "Research"
    return "Note"
