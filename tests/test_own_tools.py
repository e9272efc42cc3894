"""Tools that people make with `a2a_tool` and `@agent_tool`, or by editing writer_tools.py."""

import httpx
import pytest
from helpers import ANSWER, drip, envelope, raw_server
from processes import ROOT

from a2a_common.client import GuardedTransport, a2a_tool

QUERY = {"query": "Why?"}
FAILED = "A2A call failed (failed): "


def edited_tool(monkeypatch, url, old, new):
    monkeypatch.setenv("RESEARCHER_URL", url)
    code, names = (ROOT / "writer_tools.py").read_text("utf-8"), {}
    assert code.count(old) == 1
    exec(compile(code.replace(old, new), "writer_tools.py", "exec"), names)
    return names["call_researcher"]


def test_a_timeout_in_the_script_is_the_deadline(peer, monkeypatch):
    peer.script(peer.hang)
    result = edited_tool(monkeypatch, peer.url, "timeout=None", "timeout=1").invoke(QUERY)
    assert result == f"{FAILED}{peer.url} timed out after 1 s: increase this tool's timeout="


def test_a_tools_timeout_covers_the_whole_reply():
    with raw_server(drip) as url:
        result = a2a_tool("researcher", url, "Answers.", timeout=0.2).invoke(QUERY)
    assert result == f"{FAILED}{url} timed out after 0.2 s: increase this tool's timeout="


def test_a_tools_timeout_may_be_longer_than_the_setting(peer, monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "0.001")
    peer.script(envelope("busy", 503), envelope(ANSWER))
    assert a2a_tool("researcher", peer.url, "Answers.", timeout=30).invoke(QUERY) == ANSWER


@pytest.mark.parametrize(
    "wrong", [0, -1, "30", "30s", True, float("nan"), float("inf"), httpx.Timeout(5)], ids=repr
)
def test_a_wrong_timeout_is_refused_at_once(wrong):
    with pytest.raises(ValueError, match="^timeout must be a number of seconds above 0"):
        GuardedTransport(timeout=wrong)
    with pytest.raises(ValueError, match="^timeout must be a number of seconds above 0"):
        a2a_tool("researcher", "http://127.0.0.1/a2a", "Answers.", timeout=wrong)
