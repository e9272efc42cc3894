"""The demo's second process: the unchanged `a2a_server:app`, on a free port."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread


@contextmanager
def researcher_process(log_level: str) -> Iterator[subprocess.Popen[str]]:
    """Start it. Its first line of output is its URL."""
    # -P and PYTHONPATH: run our own files, even in a folder where a learner has typed theirs.
    command = [sys.executable, "-P", "-m", "a2a_demo.researcher", log_level]
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.getenv("PYTHONPATH")])]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # Ctrl-C goes to the demo alone, which stops this process
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def serve(log_level: str) -> None:
    import uvicorn

    from a2a_server import app

    Thread(target=exit_with_parent, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/a2a", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level=log_level)).run([listener])


def exit_with_parent() -> None:
    """The pipe closes however the demo ends, even when it is killed."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
