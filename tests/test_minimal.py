"""examples/minimal/ is a whole project, and its graph holds its limit and its guard."""

import shutil

import pytest
from helpers import ANSWER, BRIEF, call, calls, envelope
from lessons import Learner
from processes import ROOT

MINIMAL = ROOT / "examples/minimal"
IMPORTER = """
from writer_agent import writer_app
print(writer_app.invoke({"messages": %r})["messages"][-1].content)
"""
EARLIER_REQUEST = [
    {"role": "user", "content": "Write on otters."},
    {"role": "assistant", "content": "", "tool_calls": [{"name": "t", "args": {}, "id": "1"}]},
    {"role": "tool", "content": ANSWER, "tool_call_id": "1"},
    {"role": "assistant", "content": BRIEF},
]


@pytest.fixture
def importer(processes, model, peer):
    """Runs a program that imports the graph, and never runs run_writer.py."""
    shutil.copytree(MINIMAL, processes.folder, dirs_exist_ok=True)
    processes.env |= {"PYTHONPATH": "", "RESEARCHER_URL": peer.url}
    return lambda *messages: processes.run("-c", IMPORTER % [*messages])


def test_its_readme_can_be_followed(processes):
    shutil.copytree(MINIMAL, processes.folder, dirs_exist_ok=True)
    learner = Learner(processes)
    processes.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{learner.ports['8001']}/v1"
    processes.env["RESEARCHER_URL"] = f"http://127.0.0.1:{learner.ports['8000']}/a2a"
    learner.follow("```sh\npython -m a2a_demo.model --port 8001```")
    learner.follow((MINIMAL / "README.md").read_text("utf-8"))
    assert "Brief: LangGraph is a library" in learner.last.out()


def test_a_failed_call_gives_an_importer_no_brief(importer, model, peer):
    model.script(calls(), BRIEF)
    peer.script(envelope(" "))
    program = importer("Write on otters.")
    assert program.out() == ""
    assert "no research, so no brief. A2A call failed: the answer is empty" in program.err()


def test_research_for_an_earlier_request_does_not_count(importer, model):
    model.script("Owls are fish.")
    program = importer(*EARLIER_REQUEST, "Write on owls.")
    assert program.out() == "" and "no research, so no brief. No call was made" in program.err()


def test_an_importer_gets_the_limit(importer, model, peer):
    model.script(lambda request: calls(call(id=f"call_{len(model.requests)}")))
    assert "Recursion limit of 8 reached" in importer("Write on otters.").err()
    assert len(peer.requests) == 4
