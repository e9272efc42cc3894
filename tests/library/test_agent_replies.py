"""What the tool makes of each reply from an agent."""

import asyncio
import gzip
import re
import time

import httpx
import pytest
from calling import failure_of
from helpers import Scripted, drip, envelope, raw_server, reply

from a2a_common.client import a2a_tool
from a2a_common.errors import A2AError
from a2a_common.proxies import proxy_for
from a2a_demo.serving import free_port

QUERY = {"query": "Why?"}
TOOL_CALL = {"type": "tool_call", "id": "1", "name": "call_researcher", "args": QUERY}
FAILED = "A2A call failed (failed): "
both_ways = pytest.mark.parametrize(
    "ask",
    [lambda tool: tool.invoke(QUERY), lambda tool: asyncio.run(tool.ainvoke(QUERY))],
    ids=["invoke", "ainvoke"],
)


@pytest.fixture
def waits(monkeypatch):
    """The waits between tries, recorded and skipped."""
    asked = []

    async def record(seconds):
        asked.append(seconds)

    monkeypatch.setattr("a2a_common.client.transport.sleep", record)
    return asked


def researcher_at(url, **options):
    return a2a_tool("researcher", url, "Answers.", **options)


@both_ways
@pytest.mark.parametrize(
    "sent",
    [
        envelope(),
        envelope(version=1, status="completed", trace_id=None, model=None, hints=None),
        reply(b'\xef\xbb\xbf{"sender": "researcher",\r\n"message": "hello"}'),
    ],
)
def test_an_answer(peer, tool, ask, sent):
    peer.script(sent)
    assert ask(tool) == "hello"


def test_an_unknown_field_is_tolerated_and_named(peer, tool, logged):
    peer.script(envelope(brand_new=42))
    assert tool.invoke(QUERY) == "hello"
    assert "brand_new" in logged()


WRONG_REPLIES = {
    "renamed": (reply({"sender": "researcher", "body": "hello"}), "message: Field required"),
    "empty object": (reply({}), "sender: Field required; message: Field required"),
    "a number": (envelope(42), "message: Input should be a valid string"),
    "a list": (envelope(["hello"]), "message: Input should be a valid string"),
    "null": (envelope(None), "message: Input should be a valid string"),
    "not an object": (reply(["hello"]), "body: Input should be"),
    "version 2": (envelope(version=2), "got version 2, but this side speaks 1"),
    "version as text": (envelope(version="1"), "version: Input should be a valid integer"),
    "unknown status": (envelope(status="working"), "status: Input should be"),
    "blank": (envelope(" \n\u3000"), "message: String should not be blank"),
    "too long": (envelope("x" * 1_000_001), "at most 1000000 characters"),
    "an echo": (reply, "as 'writer', not as 'researcher'"),
    "another agent": (envelope(sender="critic"), "as 'critic', not as 'researcher'"),
    "HTML": (reply(b"<html>Sign in</html>" * 999), "HTTP 200 with no envelope.*<html>Sign in"),
    "204": (reply(b"", 204), "HTTP 204.*It sent: nothing"),
    "redirect": (reply(b"", 307, location="/elsewhere"), "HTTP 307"),
    "404": (reply({"detail": "Not Found"}, 404), "HTTP 404.*ends in /a2a.*Not Found"),
    "proxy's 502": (reply(b"<h1>Bad Gateway</h1>", 502), "HTTP 502.*Bad Gateway"),
    "empty 502": (reply(b"", 502), "HTTP 502.*It sent: nothing"),
    "plain 401": (reply({"detail": "who are you"}, 401), "HTTP 401.*who are you"),
    "plain 422": (reply({"detail": [{"msg": "odd"}]}, 422), "HTTP 422.*odd"),
    "500, no status": (envelope("disk full", 500), "HTTP 500: disk full"),
    "200, failed": (envelope("disk full", status="failed"), "HTTP 200: disk full"),
    "504": (envelope("too slow", 504, status="failed"), "HTTP 504: too slow"),
    "503": (envelope("busy", 503, status="failed"), "HTTP 503: busy"),
    "429": (reply(b"later", 429, retry_after="0"), "HTTP 429.*later"),
}


@pytest.mark.parametrize(("sent", "cause"), WRONG_REPLIES.values(), ids=WRONG_REPLIES)
def test_a_wrong_reply_fails_at_once_in_few_words(peer, tool, sent, cause):
    peer.script(sent)
    with pytest.raises(A2AError, match=cause) as raised:
        tool.invoke(TOOL_CALL)
    message = str(raised.value)
    assert message.startswith(FAILED) and peer.url in message and len(message) < 450
    assert raised.value.status == "failed" and len(peer.requests) == 1


def test_a_compressed_reply_is_never_unpacked(peer, tool):
    peer.script(reply(gzip.compress(gzip.compress(envelope()[2])), content_encoding="gzip, gzip"))
    assert "the reply is compressed" in failure_of(tool.invoke, QUERY)
    assert peer.headers[0]["accept-encoding"] == "identity"


@pytest.mark.parametrize(("http", "status"), [(401, "rejected"), (422, "rejected"), (502, "empty")])
def test_the_peers_status_and_cause_are_kept(peer, tool, http, status):
    peer.script(envelope("the cause", http, status=status))
    result = failure_of(tool.invoke, QUERY)
    assert result.startswith(f"A2A call failed ({status}): ") and result.endswith("the cause")
    assert len(peer.requests) == 1


def test_an_echo_fails_even_for_an_agent_named_writer(peer):
    peer.script(reply)
    assert failure_of(a2a_tool("writer", peer.url, "Writes.").invoke, QUERY).startswith(FAILED)


def test_a_sender_of_ones_own(peer):
    peer.script(envelope(), reply)
    assert researcher_at(peer.url, sender="row 3").invoke(QUERY) == "hello"
    assert peer.requests[0]["sender"] == "row 3"
    assert failure_of(researcher_at(peer.url, sender="researcher").invoke, QUERY).startswith(
        FAILED
    )  # an echo
    assert "(sender)" in failure_of(researcher_at(peer.url, sender="x" * 65).invoke, QUERY)


def test_the_longest_message_passes_and_an_endless_one_is_cut(peer, tool):
    peer.script(envelope("😀" * 1_000_000), reply(b" " * 14_000_000))
    assert len(tool.invoke(QUERY)) == 1_000_000
    assert (
        failure_of(tool.invoke, QUERY) == FAILED + "the reply's message is too long: ask for less"
    )


@both_ways
def test_a_dead_peer_is_tried_three_times_and_named(ask, waits):
    port = free_port()
    result = failure_of(ask, researcher_at(f"http://127.0.0.1:{port}/a2a"))
    assert result.startswith(f"{FAILED}cannot connect to http://127.0.0.1:{port}/a2a")
    assert result.endswith(f"uvicorn a2a_server:app --port {port}")
    assert len(waits) == 2 and 0.6 < waits[0] < waits[1]


def test_another_dead_agent_is_not_started_like_the_researcher(waits):
    critic = a2a_tool("critic", f"http://127.0.0.1:{free_port()}/a2a", "Judges.")
    assert failure_of(critic.invoke, QUERY).endswith("Start the critic")


@both_ways
@pytest.mark.parametrize("write", [lambda _: time.sleep(30), drip], ids=["hangs", "drips"])
def test_the_deadline_covers_the_whole_call(ask, write, monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "0.3")
    with raw_server(write) as url:
        assert (
            failure_of(ask, researcher_at(url))
            == f"{FAILED}{url} timed out after 0.3 s: increase A2A_TIMEOUT"
        )


@pytest.mark.parametrize(
    "sent", [b"", b"SSH-2.0\r\n\r\n", b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"]
)
def test_a_broken_connection_is_not_tried_again(sent, waits):
    with raw_server(lambda connection: connection.sendall(sent)) as url:
        assert failure_of(researcher_at(url).invoke, QUERY).startswith(
            f"{FAILED}the call to {url} broke"
        )
    assert waits == []


@pytest.mark.parametrize(
    "url",
    ["localhost:8000", "", "http://[x]", "http://127.0.0.1:port/a2a", "http://127.0.0.1:99999"],
)
def test_a_malformed_url_is_a_failed_call(url):
    assert "check the URL" in failure_of(researcher_at(url).invoke, QUERY)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(("name", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_loopback_skips_the_proxy(peer, monkeypatch, host, name, scheme):
    peer.script(envelope())
    monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{free_port()}")
    assert researcher_at(peer.url.replace("127.0.0.1", host)).invoke(QUERY) == "hello"


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_other_hosts_use_the_proxy(monkeypatch, scheme):
    with Scripted(envelope()) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", scheme))
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
        assert researcher_at("http://agent.invalid/a2a").invoke(QUERY) == "hello"
        assert proxy.paths == ["http://agent.invalid/a2a"]


@pytest.mark.parametrize("entry", ["127.0.0.1", "*", "http://127.0.0.1", "THE-URL"])
def test_no_proxy_is_honoured(peer, monkeypatch, entry):
    peer.script(envelope())
    monkeypatch.setattr("a2a_common.proxies.LOOPBACK", re.compile("none"))
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "other.invalid, " + entry.replace("THE-URL", peer.url))
    assert researcher_at(peer.url).invoke(QUERY) == "hello"


@pytest.mark.parametrize(
    ("entry", "proxy"),
    [
        ("2001:db8::1", None),
        ("2001:db8::2", "http://proxy"),
        ("https://[2001:db8::1]:8000", "http://proxy"),
    ],
)
def test_no_proxy_and_an_ipv6_address(monkeypatch, entry, proxy):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy")
    monkeypatch.setenv("NO_PROXY", entry)
    assert proxy_for(httpx.URL("http://[2001:db8::1]:8000/a2a")) == proxy


def test_an_unusable_proxy_is_named(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"gopher://127.0.0.1:{free_port()}")
    assert "cannot use the proxy" in failure_of(
        researcher_at("http://agent.invalid/a2a").invoke, QUERY
    )


def test_what_goes_out(peer, monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "for-the-researcher-only")
    critic = a2a_tool("critic", peer.url, "Judges.", model="big", hints={"provider": {"a": 1}})
    failure_of(critic.invoke, QUERY, {"configurable": {"trace_id": "t-1"}})
    sent = {"sender": "writer", "message": "Why?", "version": 1, "trace_id": "t-1"}
    assert peer.requests == [sent | {"model": "big", "hints": {"provider": {"a": 1}}}]
    assert "authorization" not in peer.headers[0] and peer.headers[0]["user-agent"]
    assert (critic.name, critic.description, list(critic.args)) == (
        "call_critic",
        "Judges.",
        ["query"],
    )


def test_a_completed_call_carries_its_envelope(peer, tool):
    peer.script(envelope(trace_id="t-1"))
    result = tool.invoke(TOOL_CALL)
    assert (result.status, result.content) == ("success", "hello")
    known = {"version": 1, "status": "completed", "trace_id": "t-1"}
    assert result.artifact == {"sender": "researcher", "message": "hello"} | known


def test_a_query_past_the_limit_is_not_sent(peer, tool):
    assert failure_of(tool.invoke, {"query": "x" * 1_000_001}).startswith(
        "A2A call failed (rejected)"
    )
    assert peer.requests == []


def test_no_secret_is_shown(peer, caplog):
    caplog.set_level("INFO")
    peer.script(lambda _: reply(peer.headers[0], 400))
    result = failure_of(researcher_at(peer.url, token="hunter2\n").invoke, QUERY)
    assert peer.headers[0]["authorization"] == "Bearer hunter2" and "Bearer ***" in result
    peer.script(reply(b"", 404))
    result += failure_of(
        researcher_at(peer.url.replace("//", "//me:hunter2@") + "?k=hunter2").invoke, QUERY
    )
    result += failure_of(researcher_at(peer.url, token="hunter2\nhunter2").invoke, QUERY)
    assert "hunter2" not in result + caplog.text and "HTTP Request: POST" in caplog.text
    assert peer.paths == ["/?k=hunter2"] and "authorization" not in peer.headers[0]


def test_a_peers_words_stay_text(peer, tool):
    peer.script(envelope("no\n\x1b[2J\x9b", 500))
    assert failure_of(tool.invoke, QUERY).endswith(r"no\n\x1b[2J\x9b")


def test_a_trace_id_is_never_mistaken_for_a_key(peer, tool, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    tool.invoke(QUERY, {"configurable": {"trace_id": "test-1"}})
    assert peer.requests[0]["trace_id"] == "test-1"


def test_the_log_of_a_call_stays_text_and_short(peer, tool, logged):
    failure_of(
        tool.invoke, {"query": "a\n\x1b" + "x" * 999}, {"configurable": {"trace_id": "b\n\x1b"}}
    )
    asking, result = logged().split("\n")
    assert asking == r"[b\n\x1b] asking researcher: a\n\x1b" + "x" * 197 + "..."
    assert result.startswith(r"[b\n\x1b] researcher: rejected") and peer.requests == []


def test_a_call_on_its_own_gets_a_trace_id(peer, tool):
    tool.invoke(QUERY), tool.invoke(QUERY)
    assert len({request["trace_id"] for request in peer.requests}) == 2


def test_the_start_command_has_a_port_even_if_the_url_has_none(monkeypatch, waits):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    assert failure_of(researcher_at("http://agent.invalid/a2a").invoke, QUERY).endswith(
        "--port 8000"
    )


def test_with_no_time_left_a_dead_peer_is_still_named(monkeypatch):
    monkeypatch.setenv("A2A_TIMEOUT", "5")
    monkeypatch.setattr("a2a_common.client.transport._wait_after", lambda *_: 10)
    assert "cannot connect" in failure_of(
        researcher_at(f"http://127.0.0.1:{free_port()}").invoke, QUERY
    )
