"""More calls than the server can answer in time, with and without the deploy files' limit."""

import asyncio
import os
import re
from unittest.mock import patch

from benchmarks.servers import ROOT, allow_open_files, serve
from writer_tools import a2a_tool

[LIMIT] = re.findall(
    r'"--limit-concurrency", "(\d+)"', (ROOT / "examples/deploy/Dockerfile").read_text()
)
OUTCOMES = ["an answer", "HTTP 503", "timed out"]


async def report() -> None:
    allow_open_files(8192)
    print("| Calls | `--limit-concurrency` | Answered | Refused with 503 | Timed out | Other |")
    print("|---|---|---|---|---|---|")
    for calls in (300, 1500):
        for limit in (None, LIMIT):
            with patch.dict(os.environ, A2A_TIMEOUT="4"):
                answers = await burst(calls, ["--limit-concurrency", limit] if limit else [])
            counts = [sum(outcome in answer for answer in answers) for outcome in OUTCOMES]
            row = [calls, limit or "none", *counts, calls - sum(counts)]
            print("|", " | ".join(map(str, row)), "|")


async def burst(calls: int, flags: list[str]) -> list[str]:
    with (
        serve("benchmarks.slow_model:app") as model,
        serve("a2a_server:app", flags=flags, OPENAI_BASE_URL=model.url + "/v1") as server,
    ):
        tool = a2a_tool("researcher", server.url + "/a2a", "Answers.")
        await tool.ainvoke({"query": "Warm up."})
        return list(await asyncio.gather(*(tool.ainvoke({"query": "?"}) for _ in range(calls))))
