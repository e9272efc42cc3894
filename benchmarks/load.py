"""Many calls at once, through `call_researcher`, the real server and a slow stand-in model."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

import settings
from benchmarks.servers import allow_open_files, serve
from writer_tools import call_researcher


async def report() -> None:
    allow_open_files(4096)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(500))  # one for each call
    port = httpx.URL(settings.RESEARCHER_URL).port or 0
    with (
        serve("benchmarks.model:app") as model,
        serve("a2a_server:app", port, OPENAI_BASE_URL=model.url + "/crowd") as server,
    ):
        httpx.post(f"{model.url}/expect/1").raise_for_status()
        await call_researcher.ainvoke({"query": "Warm up."})
        print("| Calls at once | Characters | Failed | Time | CPU for each | Server's memory |")
        print("|---|---|---|---|---|---|")
        for calls, size in [(50, 1), (500, 1), (500, 1_000_000)]:
            httpx.post(f"{model.url}/expect/{calls}").raise_for_status()
            used, started, memory = time.process_time() + server.cpu(), time.monotonic(), 0
            query = "🦦".ljust(size, "?")  # with one emoji, Python needs four bytes for each letter
            answers = asyncio.gather(
                *(call_researcher.ainvoke({"query": query}) for _ in range(calls)),
                return_exceptions=True,
            )
            while not answers.done():
                memory = max(memory, server.process.memory_info().rss)
                await asyncio.sleep(0.05)
            took, cpu = time.monotonic() - started, time.process_time() + server.cpu() - used
            failed = sum(answer != "an answer" for answer in answers.result())
            cost = f"{took:.1f} s | {cpu / calls * 1000:.1f} ms | {memory / 1e6:.0f} MB"
            print(f"| {calls} | {size:,} | {failed} | {cost} |")
