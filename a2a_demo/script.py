"""What the stand-in says. It is a script, not a model: it matches keywords and swaps sentences."""

import json
import re
from contextlib import suppress
from typing import Any
from uuid import uuid4

Message = dict[str, Any]
LOOPING_MODEL = "stand-in-loop"  # under this name it calls its tools on every turn
LAZY_MODEL = "stand-in-lazy"  # and under this one, never
BLANK_MARK = "[blank]"  # with this in the request, it writes a blank brief
# Each fact has two wordings: the researcher's, and the shorter one that a brief gives it.
FACTS = {
    r"a2a|agent.(to|2).agent": {
        "Agent-to-agent protocols let agents in separate processes hand work to each other.": (
            "With A2A, separate agents share work."
        ),
        "They define the shape of each message, so that both sides can check it.": (
            "Both ends check every message."
        ),
    },
    r"langgraph": {
        "LangGraph is a library that runs an agent as a graph of steps over a shared state.": (
            "LangGraph runs agents as graphs."
        ),
        "Each step returns an update, and a reducer merges it into the state.": (
            "Its steps share one state."
        ),
    },
    r"fastapi": {
        "FastAPI is a Python web framework built on Starlette and Pydantic.": (
            "FastAPI serves web APIs."
        ),
        "It derives validation and an OpenAPI description from type hints.": "Types drive it.",
    },
    r"pydantic": {
        "Pydantic checks data against Python type hints.": "Pydantic validates your data.",
        "When data does not fit, its error names each wrong field.": "It says what is wrong.",
    },
}
WEAK_POINT = "Its weak point is that a team has one more thing to learn and to maintain."
ANSWERS = {topic: " ".join(facts) for topic, facts in FACTS.items()}
SHORTER = {long: short for facts in FACTS.values() for long, short in facts.items()}
SHORTER[WEAK_POINT] = "But it takes time to learn."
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
    briefs = [text_of(m) for m in messages[:at] if m["role"] == "assistant" and m.get("content")]
    if briefs and "shorter" in asked.lower():
        return {"content": sentences(briefs[-1])[0]}
    found = [text for text in research if text.strip() and not text.startswith("A2A call failed")]
    if wanted := request.get("response_format"):  # a structured answer: it fills the first field
        first_field = next(iter(wanted["json_schema"]["schema"]["properties"]))
        question, _, given = asked.partition("\nAnswer: ")  # one recipe sends both
        answer = on_topic(question, ANSWERS, given or NO_FACTS)
        return {"content": json.dumps({first_field: answer})}
    asks = not research and request["model"] != LAZY_MODEL
    if tools and (asks or request["model"] == LOOPING_MODEL):
        question = question_for(asked)
        return {"content": None, "tool_calls": [call(tool["function"], question) for tool in tools]}
    if found and BLANK_MARK in asked:
        return {"content": ""}
    if found:
        return {"content": brief_from(list(dict.fromkeys(map(prose_in, found))))}
    if tools or research:
        return {"content": on_topic(asked, BLUFFS, ANY_BLUFF)}
    return {"content": answer_to(messages)}


def question_for(asked: str) -> str:
    """Of "Write a brief on X. [cut]", it makes "What should I know about X? [cut]"."""
    request, bracket, marks = asked.partition(" [")
    if request.strip().endswith("?"):
        return asked
    topic = re.sub(r"(?i)^(write|tell)\b.*? (on|about) ", "", request).strip(". \n")
    return f"What should I know about {topic}?{bracket}{marks}"


def answer_to(messages: list[Message]) -> str:
    """As a critic, or as a researcher. One recipe gives the researcher notes to answer from."""
    if text_of(messages[0]).startswith("You are a critic"):
        return WEAK_POINT
    question, _, notes = text_of(messages[-1]).partition("these notes alone:\n")
    return notes.strip() or on_topic(question, ANSWERS, NO_FACTS)


def on_topic(asked: str, texts: dict[str, str], otherwise: str) -> str:
    return next((text for topic, text in texts.items() if re.search(topic, asked, re.I)), otherwise)


def call(function: dict[str, Any], asked: str) -> Message:
    first = list(function.get("parameters", {}).get("properties", {}))[:1]
    arguments = json.dumps(dict.fromkeys(first, asked))
    wanted = {"name": function["name"], "arguments": arguments}
    return {"id": f"call_{uuid4().hex[:12]}", "type": "function", "function": wanted}


def brief_from(found: list[str]) -> str:
    """Two sentences of a single result, or the first of each. It rewords those that it knows."""
    count = 2 if len(found) == 1 else 1
    chosen = [sentence for result in found for sentence in sentences(result)[:count]]
    return " ".join(SHORTER.get(sentence, sentence) for sentence in chosen)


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
