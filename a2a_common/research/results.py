"""Decides whether one tool result counts as research: it has content, and is not a failure."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolMessage

from ..errors import FAILED_CALL_PATTERN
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


def failures_in(results: Sequence[ToolMessage]) -> str:
    """Why these results are not research, in one line. Blank if all of them are."""
    causes: set[str] = set()
    for result in results:
        if _failed(result) and result.text.strip():
            causes.add(result.text)
        elif not is_research(result):
            causes.add(f"{result.name} found nothing")
    return "; ".join(excerpt(cause, limit=MAX_CAUSE_LENGTH) for cause in sorted(causes))


def _failed(result: ToolMessage) -> bool:
    """A tool can fail without raising: it may return the failure as if it were a result."""
    if result.status == "error":
        return True
    if _is_an_answer_or_documents(result):
        return bool(FAILED_CALL_PATTERN.match(result.text))  # only at the very start
    if FAILED_CALL_PATTERN.search(result.text):
        return True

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
