"""Real processes, started in an empty folder and stopped when the test ends."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import wait_until
from warm import WarmPython

from a2a_demo.serving import accepts, free_port

ROOT = Path(__file__).parents[1]
QUICK_START = ROOT / "tests/quick_start"
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


class Processes:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.env = {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
        self.warm = False  # a test that starts Python many times can set this

    def start(self, *args, program=sys.executable, together=False, **env):
        """Output goes to files, so that a test can read it while the process runs.

        With `together`, stderr goes into stdout's file, in order, as on a terminal.
        """
        env = self.env | env
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env["PYTHONPATH"], str(QUICK_START)]))
        out, err = (self.folder / f"{len(self.started)}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            args, env = [*map(str, args)], os.environ | env
            can_be_warm = program == sys.executable and os.name == "posix" and "pytest" not in args
            if self.warm and can_be_warm:
                process = WarmPython(args, self.folder, env, out, out if together else err)
            else:
                process = subprocess.Popen(
                    [program, *args],
                    cwd=self.folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=subprocess.STDOUT if together else stderr,
                )
        process.out = lambda: out.read_text("utf-8", "replace")
        process.err = lambda: err.read_text("utf-8", "replace")
        self.started.append(process)
        return process

    def run(self, *args, **env):
        process = self.start(*args, **env)
        process.wait(100)
        return process

    def serve(self, *flags, **env):
        port = free_port()
        process = self.start("-m", "uvicorn", "a2a_server:app", "--port", port, *flags, **env)
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        return listening(process, port)

    def stop(self, process):
        if process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process(process.pid).children(recursive=True)
                process.kill()  # first, or nginx would start a new child
                for child in children:
                    child.kill()
            process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            self.stop(process)


def listening(process, port):
    wait_until(lambda: process.poll() is not None or accepts(port))
    assert process.poll() is None, process.err()
    return process


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
