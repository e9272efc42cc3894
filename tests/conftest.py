"""The fixtures that the tests share."""

import gc
import os
from contextlib import ExitStack
from unittest import mock

import isolation  # noqa: F401
import pytest
from helpers import ANSWER, Model, Scripted, envelope, import_from, serve_app
from hypothesis import HealthCheck, settings
from processes import ROOT, Processes

from a2a_demo.model import respond
from a2a_demo.serving import serve_in_background

gc.freeze()  # or each collection walks all of LangGraph again
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.getenv("EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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
def host():
    """Serves an app until the test ends, and gives the URL of its `/a2a`."""
    with ExitStack() as stack:
        yield lambda app, port=0: stack.enter_context(serve_app(app, port)) + "/a2a"


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Imports the top-level files with these settings, as a new process in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def load(folder=ROOT, **env):
        with mock.patch.dict(os.environ, env):
            return import_from(folder)

    return load


@pytest.fixture
def edited_project(project, tmp_path, peer):
    """Imports a copy of the top-level files, in which a user has replaced one piece of text."""

    def load(old, new):
        for path in ROOT.glob("*.py"):
            (tmp_path / path.name).write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        return project(tmp_path, RESEARCHER_URL=peer.url)

    return load
