"""People copy the library, and then rename things and delete things. The guards must hold."""

import shutil

import pytest
from helpers import ANSWER, ASK, BRIEF, calls, http
from processes import ROOT, listening
from released import SCRIPTS

from a2a_demo.serving import free_port


@pytest.fixture
def copy_core(processes, tmp_path):
    """Copies the core into the processes' folder, with `new` in place of `old` in some files."""
    processes.env["PYTHONPATH"] = ""

    def copy(old="", new="", files="**/*.py"):
        shutil.copytree(ROOT / "a2a_common", tmp_path / "a2a_common")
        for script in SCRIPTS.glob("*.py"):
            shutil.copy(script, tmp_path)
        edited = [path for path in tmp_path.glob(files) if old in path.read_text("utf-8")]
        assert edited
        for path in edited:
            path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")

    return copy


@pytest.mark.parametrize(
    ("edit", "path", "setting"),
    [
        (('"/a2a"', '"/ask"', "a2a_server.py"), "/ask", "A2A_TOKEN"),
        (("A2A_TOKEN", "DESK_SECRET"), "/a2a", "DESK_SECRET"),
        (("A2A call failed", "No luck?"), "/a2a", "A2A_TOKEN"),
    ],
    ids=["the route", "the token", "the failure's words"],
)
def test_a_rename_keeps_the_guards(copy_core, processes, model, edit, path, setting):
    copy_core(*edit)
    server = processes.serve(**{setting: "s3cret"})
    url = server.url + path
    assert http.post(url, json=ASK).status_code == 401 and model.requests == []

    model.script(calls(), ANSWER, BRIEF)
    writer = processes.run("run_writer.py", RESEARCHER_URL=url, **{setting: "s3cret"})
    assert writer.out() == BRIEF + "\n"


SERVER = """
from fastapi import FastAPI
from langgraph.graph import START, MessagesState, StateGraph
from a2a_common.server import a2a_router

def shout(state):
    return {"messages": [("ai", state["messages"][-1].text.upper())]}

graph = StateGraph(MessagesState).add_node(shout).add_edge(START, "shout").compile()
app = FastAPI()
app.include_router(a2a_router(graph, "loud", "Shouts."))
app.include_router(a2a_router(graph, "louder", "Shouts."), prefix="/louder")
"""
CALLER = """
import sys
from a2a_common.client import a2a_tool
print(a2a_tool("loud", sys.argv[1], "Shouts.").invoke({"query": "hello"}))
"""


def test_a_call_needs_no_script_and_no_research_folder(processes, tmp_path):
    shutil.copytree(ROOT / "a2a_common", tmp_path / "guards")  # so the installed one cannot help
    shutil.rmtree(tmp_path / "guards/research")
    for name in ["a2a_common", *(script.stem for script in SCRIPTS.glob("*.py"))]:
        (tmp_path / f"{name}.py").write_text("raise ImportError('deleted')")
    (tmp_path / "mine.py").write_text(SERVER.replace("a2a_common", "guards"))
    processes.env["PYTHONPATH"] = ""

    port = free_port()
    listening(processes.start("-m", "uvicorn", "mine:app", "--port", port), port)
    url = f"http://127.0.0.1:{port}/a2a"
    assert processes.run("-c", CALLER.replace("a2a_common", "guards"), url).out() == "HELLO\n"
