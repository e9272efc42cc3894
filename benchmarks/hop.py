"""What a hop costs. Every side runs the same graph, and is called through a LangChain tool."""

import random
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

import httpx
from langchain_core.tools import BaseTool, StructuredTool
from llama_agents.client import WorkflowClient

from a2a_common.client import a2a_tool
from benchmarks import child, llama, standard
from benchmarks.servers import Server, serve

WARM_UP, CALLS = 100, 1500
Side = tuple[Server, BaseTool]


async def report() -> None:
    async with AsyncExitStack() as stack:
        floor, own, sdk, workflows = (
            stack.enter_context(serve(f"benchmarks.{app}"))
            for app in ("library:floor_app", "library:app", "standard:app", "llama:app")
        )
        pools = [httpx.AsyncClient(base_url=server.url) for server in (floor, sdk, workflows)]
        floor_pool, sdk_pool, llama_pool = [await stack.enter_async_context(p) for p in pools]
        blocking_pool = stack.enter_context(httpx.Client(base_url=floor.url))
        sdk_client = await standard.connect(sdk.url, sdk_pool)
        llama_client = WorkflowClient(httpx_client=llama_pool)

        def ask_floor_blocking(query: str) -> Any:
            return blocking_pool.post("/", json={"message": query}).json()["message"]

        async def ask_floor(query: str) -> Any:
            return (await floor_pool.post("/", json={"message": query})).json()["message"]

        async def ask_sdk(query: str) -> Any:
            return await standard.run(sdk_client, query)

        async def ask_llama(query: str) -> Any:
            return await llama.run(llama_client, "child", {"message": query})

        sides = {
            "floor": (floor, as_tool(ask_floor, ask_floor_blocking)),
            "our library": (own, a2a_tool("child", own.url + "/a2a", "Answers.")),
        }
        peers = {
            "a2a-sdk": (sdk, as_tool(ask_sdk)),
            "llama-agents": (workflows, as_tool(ask_llama)),
        }
        print("| Caller | Side | Median | p99 | CPU |\n|---|---|---|---|---|")
        await compare("ainvoke", sides | peers)
        await compare("invoke", sides)


def as_tool(ask: Callable[[str], Awaitable[Any]], blocking: Any = None) -> BaseTool:
    return StructuredTool.from_function(blocking, ask, "call_child", "Answers.")


async def compare(method: str, sides: dict[str, Side]) -> None:
    await measure(method, sides, WARM_UP)
    figures = await measure(method, sides, CALLS)
    for name, own in figures.items():
        cells = [
            f"{x / y:.2f} ({x * 1000:.1f} ms)" for x, y in zip(own, figures["floor"], strict=True)
        ]
        print(f"| `.{method}` | {name} |", " | ".join(cells), "|")


async def measure(method: str, sides: dict[str, Side], calls: int) -> dict[str, list[float]]:
    """One call to each side in a shuffled order, again and again: noise falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    cpu = {name: -server.cpu() for name, (server, _) in sides.items()}
    shuffle = random.Random(0)
    for _ in range(calls):
        for name in shuffle.sample(list(sides), len(sides)):
            tool, query = sides[name][1], {"query": "Why?"}
            used, started = time.process_time(), time.perf_counter()
            answer = await tool.ainvoke(query) if method == "ainvoke" else tool.invoke(query)
            times[name].append(time.perf_counter() - started)
            cpu[name] += time.process_time() - used
            assert answer == child.ANSWER, answer
    return {
        name: [
            statistics.median(times[name]),
            statistics.quantiles(times[name], n=100)[98],
            (cpu[name] + server.cpu()) / calls,
        ]
        for name, (server, _) in sides.items()
    }
