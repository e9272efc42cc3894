"""Starts real servers on loopback, and stops them."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from a2a_demo.serving import accepts, free_port

ROOT = Path(__file__).parents[1]


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])


def allow_open_files(count: int) -> None:
    """The server holds two sockets for each call, and inherits this limit."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, most), most))


@contextmanager
def serve(app: str, port: int = 0, **env: str) -> Iterator[Server]:
    """`app` is an ASGI app for uvicorn, or "langgraph dev"."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+") as log:
        command = ["uvicorn", app, "--no-access-log"]
        if app == "langgraph dev":
            command = ["langgraph_cli", "dev", "--no-browser", "--no-reload"]
            config = {"dependencies": ["."], "graphs": {"child": "benchmarks.child:drifting_graph"}}
            Path(folder, "langgraph.json").write_text(json.dumps(config))
        process = psutil.Popen(
            [sys.executable, "-m", *command, "--port", str(port)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | env,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        try:
            deadline = time.monotonic() + 120
            while not accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{app} did not start:\n{Path(log.name).read_text()[-2000:]}")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", process)
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*process.children(recursive=True), process]:
                    each.kill()
            process.wait()
