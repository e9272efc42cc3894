"""Shuts out the user's settings, `.env` and the network, then gives the shared fixtures."""

import contextlib
import gc
import logging
import os
import re
import runpy
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

USERS_ENV = dict(os.environ)  # only `make test-real` uses it
for name in USERS_ENV:
    if re.match(r"(?i)OPENAI_|A2A_|RESEARCHER_|LANG(SMITH|CHAIN)_|OTEL_|FASTAPI_|.*_PROXY$", name):
        del os.environ[name]
with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
    import a2a_common.settings  # noqa: F401  (reads .env, once)

from helpers import ANSWER, Model, Scripted, envelope, serve_app  # noqa: E402
from processes import ROOT, Processes  # noqa: E402
from writers import flat_writer  # noqa: E402

import a2a_server  # noqa: E402
from a2a_common.client import a2a_tool  # noqa: E402
from a2a_common.research import build_writer  # noqa: E402
from a2a_demo.model import respond  # noqa: E402
from a2a_demo.serving import serve_in_background  # noqa: E402

gc.freeze()  # or each collection walks all of LangGraph and OpenAI again
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.getenv("EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def loopback_only(event, args):
    if event == "socket.getaddrinfo":
        host = args[0].decode() if isinstance(args[0], bytes) else args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    assert host in ("127.0.0.1", "localhost", "::1", None), f"a test tried to reach {host}"


sys.addaudithook(loopback_only)


@pytest.fixture
def model(monkeypatch):
    """The model of this process. It gives ANSWER until a test scripts something else."""
    with Model(ANSWER) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
        yield server


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url := serve_in_background(respond) + "/v1")
    return url


@pytest.fixture
def provider():
    """A model's server that checks nothing, for APIs other than chat completions."""
    with Scripted() as server:
        yield server


@pytest.fixture
def peer():
    with Scripted(envelope(ANSWER)) as server:
        yield server


@pytest.fixture
def tool(peer):
    return a2a_tool("researcher", peer.url + "/a2a", "Answers questions.")


@pytest.fixture(params=[flat_writer, build_writer], ids=["flat", "built"])
def make_writer(request):
    """The loop stands twice: in writer_agent.py, and in the library. Both keep the same rules."""
    return request.param


@pytest.fixture(scope="session")
def researcher_url():
    with serve_app(a2a_server.app) as url:
        yield url + "/a2a"


@pytest.fixture
def logged(caplog):
    """A function that gives the project's log so far."""
    caplog.set_level(logging.INFO, "a2a_tutorial")
    return lambda: "\n".join(r.getMessage() for r in caplog.records if r.name == "a2a_tutorial")


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def example(stand_in, researcher_url, monkeypatch, capsys, logged):
    """Runs a file of examples/ as a script, beside a researcher: its exit code and its stdout."""
    monkeypatch.setattr("writer_tools.call_researcher", a2a_tool("researcher", researcher_url, "?"))

    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *args])
        try:
            runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run
