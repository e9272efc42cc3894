"""What each release offered goes on working: its names, and the threads that it stored."""

import inspect
import shutil
import sqlite3
from contextlib import closing
from pkgutil import resolve_name

import pytest
from calling import failure_of
from fastapi.testclient import TestClient
from helpers import ANSWER, ASK, BRIEF, call, calls, envelope, http
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from processes import ROOT
from released import SCRIPTS, scripts
from writers import flat_writer

from a2a_common.research import build_writer

TOOL_ARGUMENTS = "name url description token= model= hints= sender= context= timeout="
# Each name with its arguments. `=` marks an optional one.
NAMES = {
    "a2a_common.blocking:node": "step",
    "a2a_common.envelope:A2AMessage": None,
    "a2a_common.envelope:VERSION": None,
    "a2a_common.envelope:validate": "fields",
    "a2a_common.errors:A2AError": "message status= http=",
    "a2a_common.errors:Status": None,
    "a2a_common.log:excerpt": "text token= limit=",
    "a2a_common.log:log": None,
    "a2a_common.log:with_cause": "error",
    "a2a_common.network:client_for": "url",
    "a2a_common.settings:settings": "needs_model=",
    "a2a_common.model:ask": "model messages tools=",
    "a2a_common.model:chat_model": "config= retries=",
    "a2a_common.client:a2a_tool": TOOL_ARGUMENTS,
    "a2a_common.server:a2a_router": "graph name description models= context=",
    "a2a_common.research:require_research": "messages tools",
    "a2a_common.client:AgentTool": None,
    "a2a_common.client:GuardedTransport": "token= timeout=",
    "a2a_common.client:agent_tool": "name url description=",
    "a2a_common.client:checked_reply": "response request name",
    "a2a_common.command_line:print_brief": "brief end=",
    "a2a_common.command_line:request_text": "argument",
    "a2a_common.errors:NoResearchError": None,
    "a2a_common.research:NoResearchError": None,
    "a2a_common.research:Toolbox": "sources others",
    "a2a_common.research:Turn": "model prompt state toolbox max_rounds",
    "a2a_common.research:WriterGraph": None,
    "a2a_common.research:WriterState": None,
    "a2a_common.research:build_writer": "tools prompt= checkpointer= model= other_tools=",
    "a2a_common.research:calls_or_end": "state",
    "a2a_common.research:tools_node": "tool_node",
    "a2a_common.research:writer_node": "write",
    "a2a_common.server:Bearer": None,
    "a2a_common.server:check_token": "bearer",
    "a2a_common.server:final_text": "state",
    "a2a_common.server:guarded_router": "name description models= context=",
    "a2a_common.server:run_config": "request thread_id=",
    "a2a_common.server:run_graph": "graph name request thread_id",
    "a2a_common.settings:settings_or_exit": "needs_model=",
}


@pytest.mark.parametrize(("name", "arguments"), NAMES.items())
def test_a_public_name(name, arguments):
    found = resolve_name(name)
    if arguments is not None:
        taken = inspect.signature(found).parameters.values()
        assert [p.name + "=" * (p.default is not p.empty) for p in taken] == arguments.split()


def confirm(what: str) -> str:
    """Ask a person."""
    return f"{what}: {interrupt(what)}"


@pytest.fixture(params=["threads_v1.sql", "threads_v2.sql"])
def go_on(request, model, tool, make_writer):
    """Gives a stored thread some input, and returns the texts that it then holds."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((ROOT / "tests/stored" / request.param).read_text("utf-8"))
        writer = make_writer([tool, confirm], checkpointer=SqliteSaver(db))

        def go_on(thread_id, given):
            result = writer.invoke(given, {"configurable": {"thread_id": thread_id}})
            return [message.text for message in result["messages"]]

        yield go_on
    assert model.refused == []


def test_a_finished_thread_gets_a_follow_up(go_on, model):
    model.script(calls(), shorter := "Otters hold hands.")
    texts = go_on("finished", {"messages": ["Shorter."]})
    assert texts == ["Write on otters.", "", ANSWER, BRIEF, "Shorter.", "", ANSWER, shorter]


@pytest.mark.parametrize("given", [None, {"messages": ["Try again."]}], ids=["resumed", "asked"])
def test_a_failed_thread_is_tried_again(go_on, model, given):
    model.script(*[calls()] * bool(given), BRIEF)  # a resumed run repeats its call by itself
    request, _, failure, *_, result, brief = go_on("failed", given)
    assert (request, result, brief) == ("Write on otters.", ANSWER, BRIEF)
    assert failure.endswith("disk full")


def test_a_thread_paused_by_a_tool(go_on, model):
    model.script(BRIEF)
    texts = go_on("paused", Command(resume="Yes."))
    assert texts == ["Write on otters.", "", "Publish?: Yes.", ANSWER, BRIEF]


def test_a_thread_stopped_before_its_tools(go_on, model):
    model.script(BRIEF)
    assert go_on("stopped", None) == ["Write on otters.", "", ANSWER, BRIEF]


def test_the_released_scripts_run_unchanged_on_todays_guards(processes, model, tmp_path):
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "a2a_common", tmp_path / "a2a_common")
    processes.env |= {"PYTHONPATH": "", "A2A_TOKEN": "s3cret"}
    url = processes.serve().url + "/a2a"
    assert http.post(url, json=ASK).status_code == 401

    model.script(calls(), ANSWER, BRIEF)
    writer = processes.run("run_writer.py", RESEARCHER_URL=url)
    assert (writer.returncode, writer.out()) == (0, BRIEF + "\n")

    model.script(calls(), " ", BRIEF)
    writer = processes.run("run_writer.py", RESEARCHER_URL=url)
    assert (writer.returncode, writer.out()) == (1, "") and "no research" in writer.err()


@pytest.mark.parametrize("name", ["threads_v1.sql", "threads_v2.sql"])
def test_a_stored_error_still_loads(tool, name, caplog):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((ROOT / "tests/stored" / name).read_text("utf-8"))
        writer = build_writer([tool], checkpointer=SqliteSaver(db))
        state = writer.get_state({"configurable": {"thread_id": "failed"}})
    assert "disk full" in str(state.tasks[0].error) and caplog.text == ""


def test_the_released_scripts_get_the_safe_defaults(model, peer, tool, monkeypatch):
    def database(query: str) -> str:
        """Look."""
        raise ConnectionError("password=hunter2")

    model.script(calls(call(), call(name="database", id="2")), BRIEF)
    error = failure_of(flat_writer([tool, database]).invoke, {"messages": ["Otters?"]})
    assert "(in database)" in error and "hunter2" not in error and len(model.requests) == 1

    monkeypatch.setattr(scripts.writer_tools, "URL", peer.url)
    peer.script(envelope("busy", 503))
    assert "HTTP 503" in failure_of(scripts.writer_tools.call_researcher.invoke, "Refund me.")
    assert len(peer.requests) == 1

    stranger = TestClient(scripts.a2a_server.app, client=("192.0.2.7", 1))
    assert stranger.post("/a2a", json=ASK).status_code == 401


def test_the_projects_tool_works_in_build_writer(model, peer, project, logged):
    writer = build_writer([project(RESEARCHER_URL=peer.url).writer_tools.call_researcher])
    model.script(BRIEF)
    given, config = {"messages": ["Otters?"]}, {"configurable": {"trace_id": "t-1"}}
    assert [m.text for m in writer.invoke(given, config)["messages"][2:]] == [ANSWER, BRIEF]
    assert peer.requests[0]["trace_id"] == "t-1"

    peer.script(envelope("disk full", 502, status="failed"))
    assert "(in call_researcher)" in failure_of(writer.invoke, given) and "disk full" in logged()
