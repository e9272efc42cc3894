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
from providers import Provider, deepseek, gemini, openrouter, strict

REQUEST, PAID, YES = "Write on otters.", "Paid.", "Publish?: Yes."


@pytest.fixture
def saver(version):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.executescript((ROOT / f"tests/stored/threads_{version}.sql").read_text("utf-8"))
        yield SqliteSaver(db)


@pytest.fixture
def model(version, monkeypatch):
    """Version 4 holds the fields of three providers. This model wants them all back, unchanged."""

    def all_fields(message):
        return gemini(deepseek(openrouter(message)))

    with Provider(all_fields if version == "v4" else strict) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
        yield server


@pytest.mark.parametrize("version", ["v3", "v4"])
@pytest.mark.parametrize(
    ("thread", "stored", "calls_left"),
    [("finished", 4, 0), ("failed", 2, 1), ("paused", 2, 1), ("stopped", 3, 0)],
)
def test_a_thread_of_this_writer_resumes(saver, model, peer, project, thread, stored, calls_left):
    writer = project(RESEARCHER_URL=peer.url).writer_agent.builder.compile(saver)
    config = {"configurable": {"thread_id": thread}}
    before = writer.get_state(config).values["messages"]
    model.script(BRIEF)
    after = writer.invoke(None, config)["messages"]
    assert [message.text for message in after] == [REQUEST, "", ANSWER, BRIEF]
    assert after[:stored] == before and len(peer.requests) == calls_left

    model.script(calls(call(id="call_new")), "Owls hoot.")
    later = writer.invoke({"messages": ["Now owls."]}, config)["messages"]
    assert later[:4] == after and later[-1].text == "Owls hoot." and model.refused == []


@pytest.mark.parametrize("version", ["v1", "v2", "v2_with_actions"])
@pytest.mark.parametrize("goes_on_with", ["create_agent", "writer_agent"])
@pytest.mark.parametrize("thread", ["finished", "failed", "paused", "stopped"])
def test_no_message_is_lost_and_no_call_runs_again(
    saver, version, model, peer, project, thread, goes_on_with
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

    acts = version.endswith("actions")
    had_no_answer = thread == "stopped" or (thread, version) == ("paused", "v1")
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
