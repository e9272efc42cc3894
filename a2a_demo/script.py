"""What the stand-in says. It is a script, not a model: it matches keywords and copies sentences."""

import json
import re
from typing import Any
from uuid import uuid4

Message = dict[str, Any]
LOOPING_MODEL = "stand-in-loop"  # under this name it calls its tools on every turn
FACTS = {
    r"a2a|agent.(to|2).agent": (
        "Agent-to-agent protocols let agents in separate processes hand work to each other. "
        "They fix the shape of each message, so that both sides can check it. "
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
NO_FACTS = "The stand-in has no facts on that. It knows A2A, LangGraph, FastAPI and Pydantic."


def next_message(request: dict[str, Any]) -> Message:
    messages, tools = request["messages"], request.get("tools")
    at = max(i for i, m in enumerate(messages) if m["role"] == "user")
    asked = text_of(messages[at])
    research = [text_of(m) for m in messages[at:] if m["role"] == "tool"]
    research += re.findall(r"^Research: (.*)", asked, re.MULTILINE)  # the writer's notes
    briefs = [text_of(m) for m in messages[:at] if m["role"] == "assistant" and m.get("content")]
    if briefs and "shorter" in asked.lower():
        return {"content": sentences(briefs[-1])[0]}
    if tools and (not research or request["model"] == LOOPING_MODEL):
        return {"content": None, "tool_calls": [call(tool["function"], asked) for tool in tools]}
    if research:
        return {"content": brief_from(research)}
    known = (fact for topic, fact in FACTS.items() if re.search(topic, asked, re.IGNORECASE))
    return {"content": next(known, NO_FACTS)}


def call(function: dict[str, Any], asked: str) -> Message:
    first = list(function.get("parameters", {}).get("properties", {}))[:1]
    arguments = json.dumps(dict.fromkeys(first, asked))
    wanted = {"name": function["name"], "arguments": arguments}
    return {"id": f"call_{uuid4().hex[:12]}", "type": "function", "function": wanted}


def brief_from(research: list[str]) -> str:
    """Two sentences of a single result, or the first of each of several."""
    found = list(dict.fromkeys(r for r in research if not r.startswith("A2A call failed")))
    if not found:
        return "The stand-in got no research. A real model might now write a brief from memory."
    return " ".join(s for result in found for s in sentences(result)[: 1 if found[1:] else 2])


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", text.strip())


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)
