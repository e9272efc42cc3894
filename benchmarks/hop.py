"""What a hop costs. Every side runs the same graph, and is called through a LangChain tool."""

import inspect
import random
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import httpx
from langchain_core.tools import BaseTool, StructuredTool
from llama_agents.client import WorkflowClient

from benchmarks import child, llama, project, standard
from benchmarks.servers import serve

WARM_UP, CALLS = 100, 1500
APPS = ("project:floor_app", "project:app", "standard:app", "llama:app")


async def report() -> None:
    with ExitStack() as stack:
        floor, own, sdk, workflows = (stack.enter_context(serve(f"benchmarks.{a}")) for a in APPS)
        floor_client = httpx.Client(base_url=floor.url)
        sdk_client = await standard.connect(sdk.url, httpx.AsyncClient())
        llama_client = WorkflowClient(httpx_client=httpx.AsyncClient(base_url=workflows.url))

        def ask_floor(query: str) -> Any:
            return floor_client.post("/", json={"message": query}).json()["message"]

        def ask_project(query: str) -> Any:
            return project.run(own.url, query)

        async def ask_sdk(query: str) -> Any:
            return await standard.run(sdk_client, query)

        async def ask_llama(query: str) -> Any:
            return await llama.run(llama_client, "child", {"message": query})

        asks: dict[str, Callable[[str], Any]] = {"floor": ask_floor, "the project": ask_project}
        asks |= {"a2a-sdk": ask_sdk, "llama-agents": ask_llama}
        tools = {name: as_tool(ask) for name, ask in asks.items()}
        print("| Called by | Side | Median | p99 |\n|---|---|---|---|")
        await compare("ainvoke", tools)
        await compare("invoke", {name: tools[name] for name in ("floor", "the project")})


async def compare(method: str, tools: dict[str, BaseTool]) -> None:
    """One call to each side in a shuffled order, again and again: noise falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in tools}
    shuffle, query = random.Random(0), {"query": "Why?"}
    for _ in range(WARM_UP + CALLS):
        for name in shuffle.sample(list(tools), len(tools)):
            tool, started = tools[name], time.perf_counter()
            answer = await tool.ainvoke(query) if method == "ainvoke" else tool.invoke(query)
            times[name].append(time.perf_counter() - started)
            assert answer == child.ANSWER, answer

    centiles = {name: statistics.quantiles(each[WARM_UP:], n=100) for name, each in times.items()}
    for name, own in centiles.items():
        cells = [f"{own[n] / centiles['floor'][n]:.2f} ({own[n] * 1000:.1f} ms)" for n in (49, 98)]
        print(f"| `.{method}` | {name} |", " | ".join(cells), "|")


def as_tool(ask: Callable[[str], Any]) -> BaseTool:
    if inspect.iscoroutinefunction(ask):
        return StructuredTool.from_function(None, ask, "call_child", "Answers.")
    return StructuredTool.from_function(ask, None, "call_child", "Answers.")
