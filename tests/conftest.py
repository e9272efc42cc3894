"""The fixtures that the tests share."""

import gc
import os
import shutil
from contextlib import ExitStack, suppress
from unittest import mock

import isolation  # noqa: F401
import pytest
from helpers import ANSWER, Model, Scripted, StandIn, envelope, import_from, serve_app
from hypothesis import HealthCheck, settings
from lessons import PORTS, section, type_in
from processes import ROOT, Processes

from a2a_demo.serving import free_port

with suppress(ImportError):  # Windows has no such limit
    import resource

    # macOS starts with 256 open files, and a test of many calls at once needs more.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < soft < 4096:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < 4096 else 4096, hard))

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
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
        yield server.url + "/v1"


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


@pytest.fixture
def follow(tmp_path, project, host, stand_in):
    """Makes a recipe's edits in a copy, and starts its servers. Gives the copy's modules.

    `changes` are a user's own changes to the recipe. Each is an old text, and its new one.
    """

    def follow(*headings, researcher="a2a_server", others=(), maker="Ollama", changes=(), **env):
        for path in ROOT.glob("*.py"):
            shutil.copy(path, tmp_path)
        ports = {name: free_port() for name in PORTS}
        recipe = "".join(section("docs/recipes.md", heading) for heading in headings)
        for name, port in ports.items():
            recipe = recipe.replace(f":{PORTS[name]}", f":{port}")
        for old, new in changes:
            assert old in recipe
            recipe = recipe.replace(old, new)
        type_in(tmp_path, recipe.replace("Ollama", maker).replace("ollama", maker.lower()))

        if (tmp_path / "chat.py").exists():  # an import would start the chat
            (tmp_path / "chat.py").rename(tmp_path / "chat")
        port = free_port()
        mine = project(tmp_path, RESEARCHER_URL=f"http://127.0.0.1:{port}/a2a", **env)
        mine.url = host(getattr(mine, researcher).app, port)
        mine.urls = {name: host(getattr(mine, name).app, ports[name]) for name in others}
        return mine

    return follow
