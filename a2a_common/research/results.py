"""Research is a result with content, from one of the sources, that is not an error."""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile
from textwrap import wrap
from typing import Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from ..errors import CALL_FAILED, NO_RESEARCH, NoResearchError
from ..log import excerpt

BLANK = re.compile(r'("\w+":|null|None|[][{}(),"\s])*+')  # as LangChain prints an empty result
Messages = Sequence[AnyMessage]


def require_research(messages: Messages, tools: Sequence[Any]) -> None:
    """Raise unless `tools` gave research for the last request, or its answer only rewords some."""
    results = results_in(this_run(messages), tools)
    if not (any(map(is_research, results)) if results else only_rewords(messages, tools)):
        raise NoResearchError(f"{NO_RESEARCH} {failures_in(results) or 'No source was asked'}")


def is_research(result: ToolMessage) -> bool:
    has_sender = isinstance(result.artifact, dict) and "sender" in result.artifact
    may_quote = has_sender or isinstance(result.artifact, list)  # an agent's answer, or documents
    passes_on = (re.match if may_quote else re.search)(CALL_FAILED, result.text)
    has_media = any(block["type"] != "text" for block in result.content_blocks)
    has_content = has_media or not BLANK.fullmatch(result.text)
    return result.status != "error" and has_content and not passes_on


def failures_in(results: list[ToolMessage]) -> str:
    failed = [result for result in results if not is_research(result)]
    causes = [f"{m.name} found nothing" if BLANK.fullmatch(m.text) else m.text for m in failed]
    return "; ".join(sorted({excerpt(cause, limit=500) for cause in causes}))


def only_rewords(messages: Messages, tools: Sequence[Any]) -> bool:
    """Is half of the last message, or more, in earlier research and the briefs made from it?"""
    found = [result for result in results_in(messages, tools) if is_research(result)]
    if not found or messages[-1].type != "ai" or calls_in(messages[-1]):
        return False
    briefs = [m for before, m in pairwise(messages[:-1]) if before in found and m.type == "ai"]
    passages = [pieces(part) for m in [*found, *briefs] for part in wrap(m.text, 800)]
    draft, few = pieces(messages[-1].text), 2 + len(messages[-1].text) // 800
    # Only the closest few: a long thread holds most of the pieces of any text in its language.
    closest = sorted(passages, key=lambda passage: len(passage & draft))[-few:]
    return len(draft.difference(*closest)) <= len(draft) / 2


def pieces(text: str) -> set[bytes]:
    data = f"  {text.lower()}  ".encode(errors="replace")
    return {data[at : at + 4] for at in range(len(data) - 3)}


def this_run(messages: Messages) -> list[AnyMessage]:
    """The latest calls and results since the user's last message."""
    newest_first = dropwhile(lambda m: m.type == "ai" and not calls_in(m), reversed(messages))
    return list(takewhile(lambda m: m.type == "tool" or calls_in(m), newest_first))[::-1]


def results_in(messages: Messages, tools: Sequence[Any]) -> list[ToolMessage]:
    names = [getattr(tool, "name", None) or tool.__name__ for tool in tools]
    called = {call["id"]: call["name"] for m in messages for call in calls_in(m)}
    results = [m for m in messages if isinstance(m, ToolMessage)]
    return [m for m in results if (m.name or called.get(m.tool_call_id)) in names]


def calls_in(message: AnyMessage) -> list[ToolCall]:
    return getattr(message, "tool_calls", [])
