"""What a whole brief costs by `.invoke`: the project, and the tutorial's files after step 5."""

import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from a2a_demo.tutorial import files_after
from benchmarks.servers import ROOT, serve

WARM_UP, TIMED = 40, 400
# Each side's writer is a process of its own. For each line of input, it times one brief.
WRITER = """
import sys, time
from writer_agent import writer_app
for request in sys.stdin:
    started = time.perf_counter()
    brief = writer_app.invoke({"messages": [("user", request)]})["messages"][-1].text
    assert brief.startswith("LangGraph runs agents"), brief
    print(time.perf_counter() - started, flush=True)
"""


async def report() -> None:
    plain = Path("plain").resolve()
    plain.mkdir()
    for name, code in files_after(5).items():
        if name == "writer_tools.py":  # let it keep its connection open, as the project does
            assert "httpx.post(" in code
            code = code.replace("httpx.post(", "client.post(") + "client = httpx.Client()\n"
        (plain / name).write_text(code, "utf-8")

    with ExitStack() as stack:
        env = {"OPENAI_BASE_URL": stack.enter_context(serve("benchmarks.model:app")).url + "/v1"}
        folders = {"plain": plain, "the project": ROOT}
        writers = {side: stack.enter_context(both_services(folders[side], env)) for side in folders}
        times: dict[str, list[float]] = {side: [] for side in writers}
        shuffle = random.Random(0)
        for _ in range(WARM_UP + TIMED):
            for side in shuffle.sample(list(writers), len(writers)):
                times[side].append(time_a_brief(writers[side]))

    medians = {side: statistics.median(each[WARM_UP:]) for side, each in times.items()}
    print("| Code | Median time of a brief |\n|---|---|")
    for side, median in medians.items():
        print(f"| {side} | {median / medians['plain']:.2f} ({median * 1000:.1f} ms) |")


@contextmanager
def both_services(folder: Path, env: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """Start the researcher and the writer that are in `folder`, and give the writer."""
    env = env | {"PYTHONPATH": str(folder)}
    with (
        serve("a2a_server:app", 0, **env) as researcher,
        open("writers.log", "a") as log,
        subprocess.Popen(
            [sys.executable, "-c", WRITER],
            env=os.environ | env | {"RESEARCHER_URL": researcher.url + "/a2a"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as writer,
    ):
        yield writer


def time_a_brief(writer: subprocess.Popen[str]) -> float:
    assert writer.stdin and writer.stdout
    print("Write a brief on LangGraph.", file=writer.stdin, flush=True)
    seconds = writer.stdout.readline()
    if not seconds:
        sys.exit(f"a writer failed:\n{Path('writers.log').read_text()[-2000:]}")
    return float(seconds)
