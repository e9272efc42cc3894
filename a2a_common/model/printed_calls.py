"""Finds a tool call that a model printed as text. Small models do this, and it is no answer.

An answer may also *show* a call, as an example. When we are not sure, it counts as an answer.
"""

import json
import re
from collections.abc import Collection, Iterable


def any_of(patterns: Iterable[str]) -> str:
    """One pattern that matches any of these."""
    return f"(?:{'|'.join(patterns)})"


# The start of a tag that opens a call. Each family of models has its own.
CALL_TAG = any_of(
    [
        r"[<\[][|｜]?(?i:tool[_▁])",  # <tool_call>, [TOOL_CALLS], <｜tool▁calls▁begin｜>
        r"[<\[][|｜]?(?i:function[_=>])",  # <function=search>
        r"[<\[][|｜]?(?i:python_tag)",  # <|python_tag|>
    ]
)
_STARTS_A_SENTENCE = r"(?:^ *|[.!?] )"  # the start of a line, or just after a full stop
_THEN_A_WORD = r"[^\s(){]* [a-z]"  # the rest of the tag, and then a word: <tool_call> opens a call
# A tag that starts a sentence, and is not followed by a word. `(?!...)` means "not followed by".
#     It matches:         <tool_call>{"name": "search"}
#     It does not match:  <tool_call> opens a call.
_BARE_CALL_TAG = re.compile(f"{_STARTS_A_SENTENCE}{CALL_TAG}(?!{_THEN_A_WORD})", re.MULTILINE)

_CODE_BLOCK = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)  # its group is the code
_JSON_STARTS_A_LINE = re.compile(r"^[\[{]", re.MULTILINE)
_TOOL_NAME = re.compile(r"[\w.-]+")  # get_weather, but not "Llama 3"
_KEYS_OF_A_CALL = {"name", "arguments", "parameters", "type", "id"}

# In these patterns, NAME stands for the name of one of our tools.
_FORMS_OF_A_NAMED_CALL = [
    # {"tool": "search", "query": "otters"}
    r"""
    ^ [\[ ]* \{         # a line opens a dict, perhaps inside a list,
    [^}]{0,500}         # and soon after,
    : \s* ["']NAME["']  # one of its values is the tool's name
    """,
    # search(query="otters")
    r"""
    ^ [\[` ]* NAME                  # a line starts with the tool's name,
    (?: \( | > | \s*\{ )            # then its arguments open,
    (?! [^)\n]* \) `? [ ] [a-z] )   # and no word follows them, as in "search(x) finds it"
    """,
    # Action: search
    r"^Action: \s* NAME",
]


def prints_a_call(text: str, tool_names: Collection[str]) -> bool:
    """Is this text a tool call, and not an answer? `tool_names` are the agent's own tools."""
    text = _without_examples(text, tool_names).strip()
    has_a_tag = bool(_BARE_CALL_TAG.search(text))
    if _ends_on_a_json_call(text):
        return True
    if tool_names:
        return has_a_tag or _calls_by_name(text, tool_names)

    # An agent with no tools may be explaining such tags. It is a call only if no prose follows.
    return has_a_tag and text.endswith((">", "}", "]"))


def _without_examples(text: str, tool_names: Collection[str]) -> str:
    """A block of code with prose around it is an example, unless it names one of our tools."""
    if only_code := _CODE_BLOCK.fullmatch(text):
        return only_code[1]
    for block in _CODE_BLOCK.finditer(text):
        if not any(name in block[0] for name in tool_names):
            text = text.replace(block[0], "(an example)")
    return text


def _ends_on_a_json_call(text: str) -> bool:
    """For example: {"name": "search", "arguments": {"query": "otters"}}"""
    start = _JSON_STARTS_A_LINE.search(text)
    if start is None:
        return False
    try:
        return _is_a_call(json.loads(text[start.start() :]))
    except (ValueError, RecursionError):
        return False


def _is_a_call(value: object) -> bool:
    """A call has a tool's name, a dict of arguments, and no other data."""
    if isinstance(value, list):
        return any(_is_a_call(item) for item in value)
    if not isinstance(value, dict):
        return False
    if "function" in value:  # {"type": "function", "function": {"name": ...}}
        return _is_a_call(value["function"])

    name = value.get("name")
    arguments = value.get("arguments", value.get("parameters"))
    has_a_name = isinstance(name, str) and bool(_TOOL_NAME.fullmatch(name))
    has_arguments = str(arguments).startswith("{")  # a dict, or a dict as JSON text
    return has_a_name and has_arguments and value.keys() <= _KEYS_OF_A_CALL


def _calls_by_name(text: str, tool_names: Collection[str]) -> bool:
    """Does a line call one of our own tools, in any of three common forms?"""
    names = any_of(re.escape(name) for name in tool_names)
    patterns = [form.replace("NAME", names) for form in _FORMS_OF_A_NAMED_CALL]
    return any(re.search(pattern, text, re.MULTILINE | re.VERBOSE) for pattern in patterns)
