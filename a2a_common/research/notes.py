"""Rewrites a thread as plain text: as notes for a model, or as one question for a source."""

from itertools import takewhile
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from ..errors import NO_RESEARCH, NoResearchError
from ..model.binding import Tools
from .results import is_research
from .thread import Messages, calls_in, is_answer, results_in

WRITE_NOW = "Now answer the last request in plain prose, from the research above. Call no tools."
MAX_EARLIER_REQUESTS = 5
MAX_EARLIER_LENGTH = 300  # of each earlier text in a question


def as_question(messages: Messages) -> str:
    """The last request, with the chat that it follows. "Make it shorter." alone is no question."""
    requests = [message.text for message in messages if message.type == "human"]
    if not requests:
        raise NoResearchError(f"{NO_RESEARCH} There is no request")
    answers = [message.text for message in messages if is_answer(message)]

    earlier = [text for text in dict.fromkeys(requests) if text != requests[-1]]
    lines = [f"Earlier request: {text}" for text in earlier[-MAX_EARLIER_REQUESTS:]]
    lines += [f"Last answer: {text}" for text in answers[-1:]]
    if not lines:
        return requests[-1]

    short_lines = [line[:MAX_EARLIER_LENGTH] for line in lines]
    return "\n".join([*short_lines, f"Now: {requests[-1]}"])


def as_notes(messages: Messages, sources: Tools) -> list[AnyMessage]:
    """The system prompts, and then the rest of the thread as one message with labelled notes."""
    prompts = list(takewhile(lambda message: message.type == "system", messages))
    thread = [message for message in messages[len(prompts) :] if not calls_in(message)]

    results = results_in(messages, sources)
    research_ids = {result.tool_call_id for result in results if is_research(result)}
    notes = [f"{_label(each, research_ids)}: {each.text}" for each in thread if each.text]
    text = "\n\n".join([*notes, WRITE_NOW])

    attachments = _attachments_in(thread)
    if attachments:
        return [*prompts, HumanMessage([{"type": "text", "text": text}, *attachments])]
    return [*prompts, HumanMessage(text)]


def _attachments_in(thread: Messages) -> list[dict[str, Any]]:
    """The images and files that came from the user or from a tool."""
    attachments = []
    for message in thread:
        if message.type in ("human", "tool"):
            blocks = [block for block in message.content if isinstance(block, dict)]
            attachments += [block for block in blocks if block.get("type") != "text"]
    return attachments


def _label(message: AnyMessage, research_ids: set[str]) -> str:
    if message.type == "human":
        return "Request"
    if message.type == "ai":
        return "Writer"
    if isinstance(message, ToolMessage) and message.tool_call_id in research_ids:
        return "Research"
    return "Note"
