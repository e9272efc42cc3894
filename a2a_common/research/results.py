"""Decides whether one tool result counts as research: it has content, and is not a failure."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolMessage

from ..errors import FAILED_CALL_PATTERN, NO_RESEARCH, NoResearchError
from ..log import excerpt
from .dicts import as_dict

MAX_CAUSE_LENGTH = 500  # an error quotes this many characters of each failed result

# A result with no values in it, as LangChain prints one: null, [], [""] or {"next": null}
_NO_VALUES = re.compile(
    r"""(
          ["']\w+["']:      # a key
        | null | None | set\(\)
        | [\[\]{}(),"'\s]   # a bracket, a comma, a quote or a space
    )*+                     # any number of those. The + stops slow backtracking
    """,
    re.VERBOSE,
)
# A search that returns a dict usually keeps its list of hits under one of these keys.
HITS_KEYS = ("results", "hits")


def is_research(result: ToolMessage) -> bool:
    return not _failed(result) and not _found_nothing(result)


def require_success(results: Sequence[ToolMessage]) -> None:
    """Raise unless each result is research. The error names each call that gave none."""
    bad = [result for result in results if not is_research(result)]
    if not bad:
        return
    reasons = sorted({_why(result) for result in bad})
    error = NoResearchError(f"{NO_RESEARCH} {'; '.join(reasons)}")

    # A tool's own words can hold a password. They go in the cause, which only a log shows.
    own_words = [result.text for result in bad if _failed(result) and not _in_our_words(result)]
    raise error from (Exception(*own_words) if own_words else None)


def _why(result: ToolMessage) -> str:
    name = result.name or "a tool"
    if _in_our_words(result):
        return f"{excerpt(result.text, limit=MAX_CAUSE_LENGTH)} (in {name})"
    return f"{name} failed" if _failed(result) else f"{name} found nothing"


def _in_our_words(result: ToolMessage) -> bool:
    return result.status == "error" and bool(FAILED_CALL_PATTERN.match(result.text))


def _failed(result: ToolMessage) -> bool:
    """A tool can fail without raising: it may return the failure as if it were a result."""
    if result.status == "error":
        return True
    if _is_an_answer_or_documents(result):
        return False

    fields = as_dict(result.text)
    return bool(fields.get("error")) and not _hits_in(fields)


def _found_nothing(result: ToolMessage) -> bool:
    if any(block["type"] != "text" for block in result.content_blocks):
        return False  # it holds an image or a file
    if _NO_VALUES.fullmatch(result.text):
        return True
    return _hits_in(as_dict(result.text)) == []


def _is_an_answer_or_documents(result: ToolMessage) -> bool:
    """An agent's answer or a list of documents can be *about* a failure, and still be research."""
    # Our tool's artifact is the reply's envelope as a dict, and every envelope has a sender.
    is_an_agents_answer = isinstance(result.artifact, dict) and "sender" in result.artifact
    is_a_list_of_documents = isinstance(result.artifact, list)
    return is_an_agents_answer or is_a_list_of_documents


def _hits_in(fields: dict[str, Any]) -> list[Any] | None:
    """A search's list of hits. None if this dict does not come from a search."""
    for key in HITS_KEYS:
        hits = fields.get(key)
        if isinstance(hits, dict):  # {"hits": {"total": 0, "hits": []}}
            return _hits_in(hits)
        if isinstance(hits, list):
            return hits
    return None
