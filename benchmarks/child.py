"""The one child agent behind every server. It has no model: its input names its reply."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

from fastapi import Request, Response
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

ANSWER = "an answer"


def replies(key: str = "message") -> dict[str, dict[str, Any]]:
    """What a child sends to a caller that expects a string under `key`."""
    return {
        "correct": {key: ANSWER},
        "renamed key": {"body": ANSWER},
        "wrong type": {key: 42},
        "extra field": {key: ANSWER, "brand_new": 1},
        "empty": {},
    }


async def answer(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage(ANSWER)]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()


async def run_graph(query: str) -> str:
    return str((await graph.ainvoke({"messages": [HumanMessage(query)]}))["messages"][-1].content)


class State(TypedDict, total=False):
    message: str
    body: str
    brand_new: int


async def reply(state: State) -> dict[str, Any]:
    return replies()[state["message"]]


drifting_graph = StateGraph(State).add_node(reply).add_edge(START, "reply").compile()
Next = Callable[[Request], Awaitable[Any]]


def drift(key: str) -> Callable[[Request, Next], Awaitable[Any]]:
    """Where the server owns the wire format, its reply is rewritten on the way out."""

    async def middleware(request: Request, call_next: Next) -> Any:
        asked = (await request.body()).decode()
        response = await call_next(request)
        body = b"".join([chunk async for chunk in response.body_iterator]).decode()
        case = next((case for case in replies() if f'"{case}"' in asked), "correct")

        def change(fields: dict[str, Any]) -> dict[str, Any]:
            if fields.get(key) != ANSWER:
                return fields
            return {k: v for k, v in fields.items() if k != key} | replies(key)[case]

        changed = json.dumps(json.loads(body, object_hook=change))
        return Response(changed, response.status_code, media_type="application/json")

    return middleware
