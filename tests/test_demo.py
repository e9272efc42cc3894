"""The demo, as a process, and its stand-in model. test_tutorial.py runs each --break."""

import re
import signal

import pytest
from helpers import ANSWER, BRIEF, calls, http, wait_until
from langchain_openai import ChatOpenAI
from processes import is_gone, posix_only

from a2a_demo.script import NO_FACTS
from writer_agent import build_writer

DEMO = ["-m", "a2a_demo"]


def researcher_pid(demo):
    return int(re.search(r"Researcher: process (\d+)", demo.err())[1])


def test_with_no_model_it_shows_the_round_trip(processes, tmp_path):
    (tmp_path / "a2a_server.py").write_text("raise SystemExit('the wrong file')")
    demo = processes.run("-P", *DEMO)
    assert demo.returncode == 0 and demo.out().startswith("Agent-to-agent protocols let")
    assert re.search(r'stand-in.*"sender":"writer".*"sender":"researcher"', demo.err(), re.DOTALL)
    assert is_gone(researcher_pid(demo))
    shown = (demo.err() + demo.out()).splitlines()
    assert sum(len(line) // 80 + 1 for line in shown) <= 24


@posix_only
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_it_uses_the_configured_model_and_leaves_no_process(processes, model, name, code):
    model.script(calls(), model.hang)
    demo = processes.start(*DEMO)
    wait_until(lambda: len(model.requests) == 2)
    demo.send_signal(getattr(signal, name))
    assert demo.wait(20) == code and not re.search("Traceback|stand-in", demo.err())
    wait_until(lambda: is_gone(researcher_pid(demo)), 20)


def test_the_stand_in_says_when_it_has_no_facts(stand_in):
    llm = ChatOpenAI(base_url=stand_in, api_key="none")
    assert llm.invoke("Who won in 1966?").content == NO_FACTS
    assert "".join(chunk.content for chunk in llm.stream("Pydantic?")).startswith("Pydantic checks")


def test_the_stand_in_writes_from_what_arrived(stand_in, tool):
    assert build_writer([tool]).invoke({"messages": ["A2A?"]})["messages"][-1].content == ANSWER


USER, RESULT = (
    {"role": "user", "content": "?"},
    {"role": "tool", "tool_call_id": "1", "content": BRIEF},
)
CALL = {"role": "assistant", "tool_calls": [{"id": "1"}]}


@pytest.mark.parametrize(
    ("messages", "status"),
    [
        ([USER, CALL, RESULT], 200),
        ([RESULT], 400),
        ([USER, RESULT], 400),
        ([USER, CALL], 400),
        ([USER, CALL, USER, RESULT], 400),
        ([USER, CALL, RESULT, RESULT], 400),
        ([], 400),
    ],
)
def test_the_stand_in_refuses_a_malformed_history(stand_in, messages, status):
    request = {"model": "any", "messages": messages}
    assert http.post(stand_in + "/chat/completions", json=request).status_code == status
