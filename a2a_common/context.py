"""Carries facts about who is asking, such as a customer's id, from one agent to the next.

The values come from LangGraph's run context: `graph.invoke(..., context={"customer_id": "c-17"})`.
They travel as JSON in a header, not in the envelope. No error message here shows a value.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from .errors import A2AError
from .log import excerpt, hide

CONTEXT_HEADER = "a2a-context"
MAX_CONTEXT_BYTES = 4096  # many proxies refuse a header that is twice as long


def context_header(run_context: object, names: Sequence[str]) -> str:
    """For the caller: the named values of its run context, as the text of the header."""
    values = {name: _value_of(name, run_context) for name in names}
    for name, value in values.items():
        if not _is_json(value):
            _refuse(f"the context's {name} is not JSON: use text, a number, a list or a dict")

    header = json.dumps(values)  # this is plain ASCII, so any text is safe in a header
    _check_size(header)
    return header


def read_context(header: str | None, names: Sequence[str]) -> dict[str, Any]:
    """For the server: the values in the header. They must be exactly the ones in `names`."""
    values = {} if header is None else _parse(header)

    if unlisted := [name for name in values if name not in names]:
        _refuse(f"this agent does not accept {excerpt(', '.join(unlisted))} in the context")
    if missing := [name for name in names if name not in values]:
        _refuse(f"the context has no {', '.join(missing)}: send it with a2a_tool's context=")
    return values


def hide_values(text: str, values: Mapping[str, Any]) -> str:
    """Put stars in place of the context's values, in an error's text that may repeat them."""
    for value in values.values():
        text = hide(text, str(value))
    return text


def _value_of(name: str, run_context: object) -> Any:
    """A run context can be a dict, or an object such as a dataclass."""
    try:
        if isinstance(run_context, Mapping):
            return run_context[name]
        return getattr(run_context, name)
    except (KeyError, AttributeError):
        _refuse(f"the context has no {name}: pass it with invoke's context=")


def _is_json(value: object) -> bool:
    """Would this value arrive unchanged? A date would not, and neither would `{1: "a"}`."""
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError, RecursionError):
        return False


def _parse(header: str) -> dict[str, Any]:
    _check_size(header)
    try:
        # The server has read the header's bytes as Latin-1, but JSON is UTF-8. We undo that.
        raw_bytes = header.encode("latin-1")
        values = json.loads(raw_bytes)
    except (ValueError, RecursionError):
        values = None

    if not isinstance(values, dict) or not _is_json(values):
        raise A2AError(f"the header {CONTEXT_HEADER} is not a JSON object", "rejected", http=400)
    return values


def _check_size(header: str) -> None:
    if len(header) > MAX_CONTEXT_BYTES:
        _refuse(f"the context is over {MAX_CONTEXT_BYTES} bytes: send an id, not a whole record")


def _refuse(why: str) -> NoReturn:
    raise A2AError(why, "rejected", http=422)
