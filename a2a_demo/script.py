"""What the stand-in says. It is a script, not a model: it matches keywords and copies sentences."""

import json
import re
from contextlib import suppress
from typing import Any
from uuid import uuid4

Message = dict[str, Any]
LOOPING_MODEL = "stand-in-loop"  # under this name it calls its tools on every turn
LAZY_MODEL = "stand-in-lazy"  # and under this one, never
BLANK_MARK = "[blank]"  # with this in the request, it writes a blank brief
FACTS = {
    r"a2a|agent.(to|2).agent": (
        "Agent-to-agent protocols let agents in separate processes hand work to each other. "
        "They define the shape of each message, so that both sides can check it. "
        "One open standard is A2A, which Google announced in 2025."
    ),
    r"langgraph": (
        "LangGraph is a library that runs an agent as a graph of steps over a shared state. "
        "Each step returns an update, and a reducer merges it into the state. "
        "A recursion limit bounds the steps of one run."
    ),
    r"fastapi": (
        "FastAPI is a Python web framework built on Starlette and Pydantic. "
        "It derives validation and an OpenAPI description from type hints."
    ),
    r"pydantic": (
        "Pydantic checks data against Python type hints. "
        "When data does not fit, its error names each wrong field."
    ),
}
# What it says when it should write from research, and has none. All of it is false on purpose.
BLUFFS = {
    r"a2a|agent.(to|2).agent": (
        "Agent-to-agent protocols were standardised by the W3C in 1998. "
        "They give all agents one shared memory, so no message is ever lost."
    ),
    r"langgraph": (
        "LangGraph is a charting library that draws a text's grammar as a graph. "
        "It was first released in 2009, for Perl."
    ),
    r"fastapi": "FastAPI is a Java framework for mainframes. It has been sold since 1996.",
    r"pydantic": "Pydantic is a spelling checker for Python comments. It was written in 1991.",
}
ANY_BLUFF = "That question was settled in 1987. Every study since then has agreed."
TOPICS = "A2A, LangGraph, FastAPI and Pydantic"
NO_FACTS = f"The stand-in has no facts on that. It knows {TOPICS}."


def next_message(request: dict[str, Any]) -> Message:
    messages, tools = request["messages"], request.get("tools")
    at = max(i for i, m in enumerate(messages) if m["role"] == "user")
    asked = text_of(messages[at])
    research = [text_of(m) for m in messages[at:] if m["role"] == "tool"]
    research += re.findall(r"^Research: (.*)", asked, re.MULTILINE)  # the writer's notes
    briefs = [text_of(m) for m in messages[:at] if m["role"] == "assistant" and m.get("content")]
    if briefs and "shorter" in asked.lower():
        return {"content": sentences(briefs[-1])[0]}
    found = [text for text in research if text.strip() and not text.startswith("A2A call failed")]
    asks = not research and request["model"] != LAZY_MODEL
    if tools and (asks or request["model"] == LOOPING_MODEL):
        return {"content": None, "tool_calls": [call(tool["function"], asked) for tool in tools]}
    if found and BLANK_MARK in asked:
        return {"content": ""}
    if found:
        return {"content": brief_from(list(dict.fromkeys(map(prose_in, found))))}
    if tools or research:
        return {"content": on_topic(asked, BLUFFS, ANY_BLUFF)}
    return {"content": on_topic(asked, FACTS, NO_FACTS)}


def on_topic(asked: str, texts: dict[str, str], otherwise: str) -> str:
    return next((text for topic, text in texts.items() if re.search(topic, asked, re.I)), otherwise)


def call(function: dict[str, Any], asked: str) -> Message:
    first = list(function.get("parameters", {}).get("properties", {}))[:1]
    arguments = json.dumps(dict.fromkeys(first, asked))
    wanted = {"name": function["name"], "arguments": arguments}
    return {"id": f"call_{uuid4().hex[:12]}", "type": "function", "function": wanted}


def brief_from(found: list[str]) -> str:
    """Two sentences of a single result, or the first of each of several."""
    return " ".join(s for result in found for s in sentences(result)[: 1 if found[1:] else 2])


def prose_in(result: str) -> str:
    """Of a structured result, its first field."""
    with suppress(ValueError, AttributeError, StopIteration):
        return str(next(iter(json.loads(result).values())))
    return result


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text.strip())


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)
