"""Reads a tool's result back as a dict.

If a tool returns a dict, LangChain makes it into JSON text. But if the dict holds a value that
JSON does not have, such as a date or an exception, LangChain prints it as Python does:

    {'error': 'the database is down', 'at': datetime.datetime(2026, 1, 5, 9, 30)}

No parser can read all of that, because any object can print as anything. But we only need to know
which keys there are, and which values are empty.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 3  # enough for {'results': {'hits': {'hits': []}}}
EMPTY_VALUES = {"None", "False", "0", "0.0", "''", "b''"}
EMPTY_LISTS = {"[]", "()", "set()"}

_FIELD = re.compile(r"\s*'(\w+)': (.*)", re.DOTALL)  # 'key': value
_TOKEN = re.compile(
    r"""
      (?<!\w) b? ' (?: \\. | [^'\\] )*+ '?   # a text in quotes. A bracket in it does not count
    | (?<!\w) b? " (?: \\. | [^"\\] )*+ "?
    | [\[\](){},]                            # a bracket or a comma
    """,
    re.VERBOSE,
)


def as_dict(text: str) -> dict[str, Any]:
    """The dict that this text was made from. An empty one if it was not made from a dict."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = _printed_value(text, depth=0)
    return value if isinstance(value, dict) else {}


def _printed_value(text: str, depth: int) -> object:
    """A rough copy of the value. It is empty, a list or a dict if the real value is."""
    if text in EMPTY_VALUES:
        return None
    if text in EMPTY_LISTS:
        return []
    if text.startswith(("[", "(")):
        return [text]
    if not (text.startswith("{") and text.endswith("}")) or depth == MAX_DEPTH:
        return text

    fields = {}
    for item in _split_at_commas(text[1:-1]):
        if field := _FIELD.match(item):
            key, value = field.groups()
            fields[key] = _printed_value(value, depth + 1)
    if fields or text == "{}":
        return fields
    return [text]  # these braces hold a set


def _split_at_commas(text: str) -> Iterator[str]:
    """Cut the text at each comma that is not inside quotes or brackets."""
    start = 0
    open_brackets = 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "(", "{"):
            open_brackets += 1
        elif token[0] in ("]", ")", "}"):
            open_brackets -= 1
        elif token[0] == "," and open_brackets == 0:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]
