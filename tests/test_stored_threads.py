"""The threads that each release stored open whole, by the changelog's own steps."""

import sqlite3
from contextlib import closing

import pytest
from helpers import ANSWER, BRIEF, call, calls
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from lessons import blocks_under
from processes import ROOT

REQUEST, PAID, YES = "Write on otters.", "Paid.", "Publish?: Yes."


@pytest.fixture(params=["threads_v1", "threads_v2", "threads_v2_with_actions"])
def saver(request):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((ROOT / f"tests/stored/{request.param}.sql").read_text("utf-8"))
        saver = SqliteSaver(db)
        saver.name = request.param
        yield saver


@pytest.mark.parametrize("goes_on_with", ["create_agent", "writer_agent"])
@pytest.mark.parametrize("thread", ["finished", "failed", "paused", "stopped"])
def test_no_message_is_lost_and_no_call_runs_again(
    saver, model, peer, project, thread, goes_on_with
):
    def confirm(what: str) -> str:
        """Ask a person."""
        return f"{what}: {interrupt(what)}"

    def refund() -> str:
        """Pay a refund."""
        refunds.append(1)
        return PAID

    ours, refunds, names = project(RESEARCHER_URL=peer.url), [], {}
    tools = [ours.writer_tools.call_researcher, confirm, refund]
    agent = create_agent(ours.llm.model, tools, checkpointer=saver)
    config = {"configurable": {"thread_id": thread}}
    stored = saver.get_tuple(config).checkpoint["channel_values"]["messages"]
    exec(*blocks_under("CHANGELOG.md", "Your stored threads", "python"), names)
    names["move_thread"](agent, config)

    model.script(BRIEF)
    if thread in ("paused", "stopped"):
        state = agent.invoke(None, config)
        if thread == "paused":
            assert state["__interrupt__"][0].value == "Publish?"
            agent.invoke(Command(resume="Yes."), config)

    acts = saver.name.endswith("actions")
    had_no_answer = thread == "stopped" or (thread, saver.name) == ("paused", "threads_v1")
    assert (len(peer.requests), len(refunds)) == (had_no_answer, acts and thread == "stopped")

    model.script(calls(call(id="call_new")), "Owls hoot.")
    graph = agent if goes_on_with == "create_agent" else ours.writer_agent.builder.compile(saver)
    messages = graph.invoke({"messages": ["Now owls."]}, config)["messages"]
    *earlier, request, _, research, brief = [message.text for message in messages]
    assert (request, research, brief) == ("Now owls.", ANSWER, "Owls hoot.")
    assert messages[: len(stored)] == stored and earlier[0] == REQUEST and model.refused == []
    counts = [earlier.count(text) for text in (ANSWER, BRIEF, PAID, YES)]
    assert counts == [thread != "failed", thread != "failed", acts, thread == "paused"]
    assert len(refunds) == (acts and thread == "stopped")
