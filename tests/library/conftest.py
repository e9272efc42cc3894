"""The library's fixtures. Here, the researcher is the released script, which uses the library."""

import logging
import os
import runpy
import sys

import pytest
from helpers import serve_app
from processes import ROOT
from released import SCRIPTS, a2a_server
from writers import flat_writer

from a2a_common.client import a2a_tool
from a2a_common.research import build_writer


@pytest.fixture
def tool(peer):
    return a2a_tool("researcher", peer.url + "/a2a", "Answers questions.")


@pytest.fixture(params=[flat_writer, build_writer], ids=["flat", "built"])
def make_writer(request):
    """The released writer_agent.py has its own copy of the loop. It keeps the same rules."""
    return request.param


@pytest.fixture(scope="session")
def researcher_url():
    with serve_app(a2a_server.app) as url:
        yield url + "/a2a"


@pytest.fixture
def logged(caplog):
    """A function that gives the library's log so far."""
    caplog.set_level(logging.INFO, "a2a_tutorial")
    return lambda: "\n".join(r.getMessage() for r in caplog.records if r.name == "a2a_tutorial")


@pytest.fixture
def processes(processes):
    processes.env["PYTHONPATH"] = os.pathsep.join([str(SCRIPTS), str(ROOT)])
    return processes


@pytest.fixture
def example(stand_in, researcher_url, monkeypatch, capsys, logged):
    """Runs a file of examples/ as a script, beside a researcher: its exit code and its stdout."""
    monkeypatch.setenv("RESEARCHER_URL", researcher_url)

    def run(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *args])
        try:
            runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        except SystemExit as stop:
            return stop.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run
