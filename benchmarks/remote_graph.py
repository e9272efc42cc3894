"""LangGraph's call: a `RemoteGraph` as a node of the parent, against `langgraph dev`."""

from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.pregel.remote import RemoteGraph


class Parent(TypedDict):
    message: str


async def ask(url: str, case: str) -> Any:
    remote = RemoteGraph("child", url=url)
    if case == "malformed request":
        return await remote.ainvoke({"body": "?"})
    parent = StateGraph(Parent).add_node("child", remote).add_edge(START, "child").compile()
    return (await parent.ainvoke(Parent(message=case)))["message"]
