"""What a whole brief costs by `.invoke`: the project, and the tutorial's files after step 5."""

import os
import random
import ssl
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from a2a_demo.tutorial import files_after
from benchmarks.servers import ROOT, serve

COUNTED, TIMED = 40, 400
MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=model "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)
# Each side's writer is a process of its own. For each line of input, it times one brief.
WRITER = """
import sys, time
from writer_agent import writer_app
for request in sys.stdin:
    started = time.perf_counter()
    brief = writer_app.invoke({"messages": [("user", request)]})["messages"][-1].text
    assert brief.startswith("LangGraph is a library"), brief
    print(time.perf_counter() - started, flush=True)
"""


async def report() -> None:
    subprocess.run(MAKE_CERTIFICATE.split(), capture_output=True, check=True)
    key, certificate = (str(Path(name).resolve()) for name in ("key.pem", "certificate.pem"))
    tutorial = Path("tutorial").resolve()
    tutorial.mkdir()
    for name, code in files_after(5).items():
        (tutorial / name).write_text(code, "utf-8")

    with ExitStack() as stack:
        tls = ["--ssl-keyfile", key, "--ssl-certfile", certificate]
        model = stack.enter_context(serve("benchmarks.fast_model:app", flags=tls))
        url = model.url.replace("http", "https")
        env = {"OPENAI_BASE_URL": url + "/v1", "SSL_CERT_FILE": certificate}
        trusted = ssl.create_default_context(cafile=certificate)

        writers, handshakes = {}, {}
        for side, folder in {"the tutorial, step 5": tutorial, "the project": ROOT}.items():
            writers[side] = stack.enter_context(both_services(folder, env))
            for _ in range(COUNTED):  # these are the warm-up too
                time_a_brief(writers[side])
            handshakes[side] = httpx.post(url + "/connections", verify=trusted).json()

        times: dict[str, list[float]] = {side: [] for side in writers}
        shuffle = random.Random(0)
        for _ in range(TIMED):
            for side in shuffle.sample(list(writers), len(writers)):
                times[side].append(time_a_brief(writers[side]))

    floor = statistics.median(times["the tutorial, step 5"])
    print(f"| Code | Median time of a brief | TLS handshakes in {COUNTED} briefs |\n|---|---|---|")
    for side, each in times.items():
        median = statistics.median(each)
        print(f"| {side} | {median / floor:.2f} ({median * 1000:.1f} ms) | {handshakes[side]} |")


@contextmanager
def both_services(folder: Path, env: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """Start the researcher and the writer that are in `folder`, and give the writer."""
    env = env | {"PYTHONPATH": str(folder)}
    with (
        serve("a2a_server:app", 0, (), **env) as researcher,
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
