"""Decides whether one tool result counts as research: it has content, and is not a failure."""

import re
from collections.abc import Sequence

from langchain_core.messages import ToolMessage

from ..errors import FAILED_CALL_PATTERN
from ..log import excerpt

MAX_CAUSE_LENGTH = 500

# A result with no values in it, as LangChain prints one: null, [], [""] or {"next": null}
_NO_VALUES = re.compile(
    r"""(
          "\w+":           # a key
        | null | None
        | [\[\]{}(),"\s]   # a bracket, a comma, a quote or a space
    )*+""",
    re.VERBOSE,
)


def is_research(result: ToolMessage) -> bool:
    return not _failed(result) and not _found_nothing(result)


def failures_in(results: Sequence[ToolMessage]) -> str:
    """Why these results are not research, in one line. Blank if all of them are."""
    causes = set()
    for result in results:
        if _found_nothing(result):
            causes.add(f"{result.name} found nothing")
        elif _failed(result):
            causes.add(result.text)
    return "; ".join(excerpt(cause, limit=MAX_CAUSE_LENGTH) for cause in sorted(causes))


def _failed(result: ToolMessage) -> bool:
    if result.status == "error":
        return True

    # A tool that wraps a call to an agent may pass on its failure as ordinary text.
    if _may_quote_a_failure(result):
        return bool(FAILED_CALL_PATTERN.match(result.text))  # only at the very start
    return bool(FAILED_CALL_PATTERN.search(result.text))


def _may_quote_a_failure(result: ToolMessage) -> bool:
    """An agent's answer or a list of documents can be *about* a failure, and still be research."""
    is_an_agents_answer = isinstance(result.artifact, dict) and "sender" in result.artifact
    is_a_list_of_documents = isinstance(result.artifact, list)
    return is_an_agents_answer or is_a_list_of_documents


def _found_nothing(result: ToolMessage) -> bool:
    if any(block["type"] != "text" for block in result.content_blocks):
        return False  # it holds an image or a file
    return bool(_NO_VALUES.fullmatch(result.text))
