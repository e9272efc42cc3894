"""Reads a model's reply. It can hold text and still not be an answer."""

import re
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage

from ..errors import A2AError
from .binding import Tools, names_of
from .failures import CUT_OFF, DECLINED, NO_TEXT, SOME_CALLS_BROKEN, RecoverableError
from .markup import has_a_raw_tag, prints_a_call, strip_reasoning

# A reply's metadata says why the model stopped. Each provider has its own key and its own words.
STOP_REASON_KEY = re.compile("(?i)(finish|stop|done)_?reason")  # finish_reason, stopReason
STOPPED_BY_REFUSAL = re.compile(
    "filter|refus|safety|recitation|blocklist|prohibited|spii|guardrail|sensitive"
)
STOPPED_EARLY = re.compile("length|max_tokens|exceeded|error|abort|insufficient|incomplete|pause")
STOPPED_FOR_A_CALL = re.compile("tool_|function_call")

LOOKS_BLANK = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")  # spaces, and characters with no width


def cleaned(reply: AIMessage) -> AIMessage:
    """The reply as the graph should keep it: only its tool calls, or only its answer."""
    text = text_of(reply)  # this raises if the reply is refused or cut off, even if it has calls

    if reply.invalid_tool_calls and reply.tool_calls:
        raise A2AError(SOME_CALLS_BROKEN, "empty")
    if reply.invalid_tool_calls:
        raise RecoverableError(NO_TEXT, "empty")

    if reply.tool_calls:
        # Text beside a call is not an answer, so we drop it. But some providers give a list of
        # parts, such as signed reasoning, and need that list back in the next request.
        content = reply.content if isinstance(reply.content, list) else ""
        # With no id, LangGraph gives it a new one, so it cannot replace an earlier message.
        return reply.model_copy(update={"content": content, "id": None})

    return AIMessage(text, usage_metadata=reply.usage_metadata)


def require_answer(reply: AIMessage, tools: Tools) -> None:
    """Raise unless the reply is prose: not blank, and not a tool call in any form."""
    if reply.tool_calls or not reply.text or prints_a_call(reply.text, names_of(tools)):
        raise RecoverableError(NO_TEXT, "empty")


def text_of(reply: AIMessage) -> str:
    """The answer, without the reasoning before it. Blank if the text is not an answer."""
    why_it_stopped = _stop_reasons(reply)
    if reply.additional_kwargs.get("refusal") or STOPPED_BY_REFUSAL.search(why_it_stopped):
        raise A2AError(DECLINED, "rejected", http=422)
    if STOPPED_EARLY.search(why_it_stopped):
        raise RecoverableError(CUT_OFF)
    if STOPPED_FOR_A_CALL.search(why_it_stopped):
        return ""  # "Let me look that up" is not an answer

    text = strip_reasoning(_final_messages(reply))
    if LOOKS_BLANK.fullmatch(text) or has_a_raw_tag(text):
        return ""
    return text.encode(errors="replace").decode()  # half of an emoji becomes "?"


def _stop_reasons(reply: AIMessage) -> str:
    metadata = reply.response_metadata
    reasons = [str(value) for key, value in metadata.items() if STOP_REASON_KEY.search(key)]
    return " ".join(reasons).lower()


def _final_messages(reply: AIMessage) -> str:
    """The reply's text. On OpenAI's Responses API, one reply can hold several messages.

    We leave out remarks such as "Now I write.", and put a blank line between the other messages.
    """
    if isinstance(reply.content, str):
        return reply.content

    blocks = [block for block in reply.content if _field(block, "phase") != "commentary"]
    messages = groupby(blocks, key=lambda block: _field(block, "id"))
    texts = [AIMessage(list(its_blocks)).text for _, its_blocks in messages]
    return "\n\n".join(text for text in texts if text)


def _field(block: str | dict[str, Any], name: str) -> Any:
    return block.get(name) if isinstance(block, dict) else None
