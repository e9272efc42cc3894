"""Tools that people make with `a2a_tool` and `@agent_tool`, or by editing writer_tools.py."""

import re
import time
from concurrent.futures import Future

import httpx
import pytest
from calling import failure_of
from helpers import ANSWER, drip, envelope, raw_server, reply
from pydantic import TypeAdapter
from released import SCRIPTS

from a2a_common.client import GuardedTransport, a2a_tool, agent_tool
from a2a_common.envelope import A2AMessage

QUERY = {"query": "Why?"}
FAILED = "A2A call failed (failed): "


def edited_tool(monkeypatch, url, old, new):
    monkeypatch.setenv("RESEARCHER_URL", url)
    code, names = (SCRIPTS / "writer_tools.py").read_text("utf-8"), {}
    assert code.count(old) == 1
    exec(compile(code.replace(old, new), "writer_tools.py", "exec"), names)
    return names["call_researcher"]


def test_a_timeout_in_the_script_is_the_deadline(peer, monkeypatch):
    peer.script(peer.hang)
    result = failure_of(
        edited_tool(monkeypatch, peer.url, "timeout=None", "timeout=1").invoke, QUERY
    )
    assert result == f"{FAILED}{peer.url} timed out after 1 s: increase this tool's timeout="


def test_a_tools_timeout_covers_the_whole_reply():
    with raw_server(drip) as url:
        result = failure_of(a2a_tool("researcher", url, "Answers.", timeout=0.2).invoke, QUERY)
    assert result == f"{FAILED}{url} timed out after 0.2 s: increase this tool's timeout="


def test_a_tools_timeout_may_be_longer_than_the_setting(peer, monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "0.001")
    peer.script(lambda _: time.sleep(0.05) or envelope(ANSWER))
    assert a2a_tool("researcher", peer.url, "Answers.", timeout=30).invoke(QUERY) == ANSWER


@pytest.mark.parametrize(
    "wrong", [0, -1, "30", "30s", True, float("nan"), float("inf"), httpx.Timeout(5)], ids=repr
)
def test_a_wrong_timeout_is_refused_at_once(wrong):
    with pytest.raises(ValueError, match="^timeout must be a number of seconds above 0"):
        GuardedTransport(timeout=wrong)
    with pytest.raises(ValueError, match="^timeout must be a number of seconds above 0"):
        a2a_tool("researcher", "http://127.0.0.1/a2a", "Answers.", timeout=wrong)


def test_a_misspelt_name_in_the_script_is_named(peer, monkeypatch, logged):
    tool = edited_tool(monkeypatch, peer.url, "request.as_request()", "reqest.as_request()")
    cause = "the code of the tool call_researcher raised NameError: see the traceback in the log"
    assert failure_of(tool.invoke, QUERY) == FAILED + cause
    assert re.search(r'Traceback.*writer_tools.py", line \d+, in call_researcher', logged(), re.S)


MISTAKES = {
    "KeyError": lambda token: {}[token],
    "TimeoutError": lambda token: Future().result(timeout=0),
    "ValidationError": lambda token: TypeAdapter(int).validate_python(token),
    "ValueError": lambda token: int("s3cret"),
}


@pytest.mark.parametrize("kind", MISTAKES)
def test_a_tools_own_error_shows_no_secret(monkeypatch, logged, kind):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")

    @agent_tool("desk", "http://127.0.0.1/a2a", "Helps.")
    async def call_desk(query, trace_id):
        MISTAKES[kind]("another-token".upper())

    result = failure_of(call_desk.invoke, QUERY)
    assert f"call_desk raised {kind}" in result and "URL" not in result
    assert "Traceback" in logged() and "in call_desk" in logged()
    assert not re.search("s3cret|ANOTHER-TOKEN", result + logged())


def test_a_reply_that_the_tool_itself_cannot_validate():
    @agent_tool("desk", "http://127.0.0.1/a2a", "Helps.")
    async def call_desk(query, trace_id):
        return A2AMessage.model_validate([])

    assert (
        failure_of(call_desk.invoke, QUERY)
        == "A2A call failed (rejected): the envelope is wrong (body)"
    )


def test_a_question_that_is_too_large_is_not_blamed_on_the_url(researcher_url):
    result = failure_of(
        a2a_tool("researcher", researcher_url, "Answers.").invoke, {"query": "語" * 400_000}
    )
    assert "HTTP 413" in result and "send a shorter one" in result and "URL" not in result


@pytest.mark.parametrize("code", [401, 403])
def test_a_refusal_with_no_envelope_points_at_the_token(peer, tool, code):
    peer.script(reply({"detail": "No."}, code))
    assert "token" in (result := failure_of(tool.invoke, QUERY)) and "URL" not in result
