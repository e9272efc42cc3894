"""More calls than the server can answer in time, with and without the deploy files' limit."""

import asyncio
import gc
import os
import re
from itertools import product
from unittest.mock import patch

from benchmarks.servers import ROOT, allow_open_files, serve
from writer_tools import a2a_tool

[LIMIT] = re.findall(
    r'"--limit-concurrency", "(\d+)"', (ROOT / "examples/deploy/Dockerfile").read_text()
)
RUNS = 3  # the counts vary widely
OUTCOMES = ["an answer", "HTTP 503", "timed out"]


async def report() -> None:
    allow_open_files(8192)
    gc.freeze()  # or the caller spends a third of the burst scanning what it has imported
    print("| Calls | `--limit-concurrency` | Answered | Refused with 503 | Timed out |")
    print("|---|---|---|---|---|")
    for calls, limit in product((300, 1500), (None, LIMIT)):
        flags = ["--limit-concurrency", limit] if limit else []
        with patch.dict(os.environ, A2A_TIMEOUT="4"):
            runs = [await burst(calls, flags) for _ in range(RUNS)]
        counts = [
            [sum(outcome in answer for answer in run) for run in runs] for outcome in OUTCOMES
        ]
        cells = [" / ".join(map(str, each)) for each in counts]
        print(f"| {calls} | {limit or 'none'} | {' | '.join(cells)} |")


async def burst(calls: int, flags: list[str]) -> list[str]:
    with (
        serve("benchmarks.slow_model:app") as model,
        serve("a2a_server:app", flags=flags, OPENAI_BASE_URL=model.url + "/v1") as server,
    ):
        tool = a2a_tool("researcher", server.url + "/a2a", "Answers.")
        await tool.ainvoke({"query": "Warm up."})
        return list(await asyncio.gather(*(tool.ainvoke({"query": "?"}) for _ in range(calls))))
