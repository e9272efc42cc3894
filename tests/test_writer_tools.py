"""writer_tools.py: anything but an answer raises, and nothing is sent twice."""

import gzip
import socket
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fastapi import FastAPI, Request
from helpers import ANSWER, drip, envelope, raw_server, reply, serve_app, wait_until
from hypothesis import given
from hypothesis import strategies as st

from a2a_demo.serving import free_port


@pytest.fixture
def tools(project, peer):
    return project(RESEARCHER_URL=peer.url, A2A_TOKEN="s3cret-token").writer_tools


def failure_of(tools):
    with pytest.raises(tools.NoResearchError, match="^no research, so no brief. ") as raised:
        tools.call_researcher.invoke("Why?")
    return raised.value


def test_one_envelope_goes_each_way(tools, peer):
    peer.script(envelope(ANSWER, brand_new=1))
    assert tools.call_researcher.invoke("Why?", {"configurable": {"trace_id": "t-1"}}) == ANSWER
    sent = {"sender": "writer", "message": "Why?", "version": 1, "trace_id": "t-1"}
    assert peer.requests == [sent | {"status": "completed"}]
    assert peer.headers[0]["authorization"] == "Bearer s3cret-token"
    assert peer.headers[0]["a2a-depth"] == "1"


def test_a_requests_own_trace_id_stays_and_its_log_is_one_short_line(tools, peer, caplog):
    caplog.set_level("INFO", "a2a_tutorial")
    request = tools.A2AMessage(sender="me", message="\n" + "x" * 999, trace_id="mine")
    tools.call_agent("researcher", peer.url, "", request)
    assert caplog.messages == [rf"[mine] asking researcher: '\n{'x' * 199}'"]
    assert peer.requests[0]["trace_id"] == "mine" and "authorization" not in peer.headers[0]


@pytest.mark.parametrize(
    ("sent", "why"),
    [
        (reply({"sender": "researcher", "body": ANSWER}), "('message': Field required)"),
        (envelope(" \n"), "it is blank"),
        (envelope(42), "'message': Input should be a valid string"),
        (envelope(version=2), "'version'"),
        (reply(b"<html>s3cret-token"), "HTTP 200, with no valid envelope ('body': Invalid JSON"),
        (reply(b"", 503, retry_after="0"), "HTTP 503, with no valid envelope"),
        (reply(b"", 307, location="/other"), "HTTP 307"),
        (envelope("busy", 429, status="failed"), "says failed: 'busy'"),
        (envelope("no s3cret-token\n", status="rejected"), r"says rejected: 'no ***\n'"),
        (envelope("x" * 999, status="failed"), f"says failed: '{'x' * 400}'"),
        (envelope(http=500), "'researcher' answered HTTP 500"),
        (envelope(sender="critic"), "'critic' answered HTTP 200"),
        (reply, "'writer' answered HTTP 200: check the researcher's URL"),  # an echo
    ],
)
def test_a_reply_that_is_no_answer(tools, peer, sent, why):
    peer.script(sent)
    message = str(failure_of(tools))
    assert why in message and "s3cret" not in message and len(peer.requests) == 1


def test_a_reply_that_is_no_envelope_stays_out_of_the_log(tools, peer):
    peer.script(reply({"body": "hunter2"}))
    assert "hunter2" not in "".join(traceback.format_exception(failure_of(tools)))


def test_any_reply_is_the_answer_or_one_line_of_error(tools, peer):
    values = st.none() | st.integers() | st.text() | st.sampled_from(["researcher", "failed"])
    changes = st.dictionaries(st.sampled_from([*tools.A2AMessage.model_fields]), values, max_size=2)

    @given(changes, st.sampled_from([200, 200, 404, 503]))
    def check(changed, code):
        fields = {"sender": "researcher", "message": ANSWER} | changed
        peer.script(reply(fields, code))
        try:
            answer = tools.call_researcher.invoke("Why?")
        except tools.NoResearchError as error:
            assert str(error).isprintable() and (changed or code != 200)
        else:
            assert (code, fields["sender"], fields["message"]) == (200, "researcher", answer)
            assert answer.strip() and "status" not in fields

    check()


def test_a_compressed_reply_is_never_unpacked(tools, peer):
    packed = gzip.compress(gzip.compress(envelope(ANSWER)[2]))
    peer.script(reply(packed, content_encoding="gzip, gzip"))
    assert "Invalid JSON" in str(failure_of(tools))
    assert peer.headers[0]["accept-encoding"] == "identity"


def test_a_reply_that_is_too_long(tools, peer):
    peer.script(reply(b" " * 5_000_000))
    assert str(failure_of(tools).__cause__) == "the reply is over 4194304 bytes"


@pytest.mark.parametrize(
    ("write", "seconds", "why"),
    [(drip, "0.5", "too slow: increase A2A_TIMEOUT"), (lambda _: None, "60", "researcher broke")],
)
def test_a_reply_that_never_ends_is_not_asked_for_again(project, write, seconds, why):
    connections = []
    with raw_server(lambda connection: (connections.append(1), write(connection))) as url:
        tools = project(RESEARCHER_URL=url, A2A_TIMEOUT=seconds).writer_tools
        assert why in str(failure_of(tools))
        wait_until(lambda: connections)
        assert connections == [1]


def test_a_researcher_that_sends_nothing(project, peer):
    peer.script(peer.hang)
    tools = project(RESEARCHER_URL=peer.url, A2A_TIMEOUT="0.2").writer_tools
    assert "too slow: increase A2A_TIMEOUT" in str(failure_of(tools))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux to drop packets on a full queue")
def test_a_machine_that_drops_packets_is_not_called_slow(project):
    deaf = socket.create_server(("127.0.0.1", 0), backlog=0)
    with deaf, socket.create_connection(deaf.getsockname()):  # now its queue is full
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        tools = project(RESEARCHER_URL=url, A2A_TIMEOUT="0.2").writer_tools
        assert "Cannot reach the researcher" in str(failure_of(tools))


def test_more_calls_at_once_than_httpx_allows_by_default(tools, peer):
    crowd = threading.Barrier(101, timeout=20)
    peer.script(lambda _: (crowd.wait(), envelope(ANSWER))[1])
    with ThreadPoolExecutor(101) as pool:
        assert list(pool.map(tools.call_researcher.invoke, ["Why?"] * 101)) == [ANSWER] * 101


def test_an_idle_connection_is_dropped_before_the_server_drops_it(project, host):
    app = FastAPI()

    @app.post("/a2a")
    def callers_port(http: Request):
        return {"sender": "researcher", "message": str(http.client.port)}

    tool = project(RESEARCHER_URL=host(app)).writer_tools.call_researcher
    first = tool.invoke("?")
    time.sleep(1.1)
    assert tool.invoke("?") != first


def test_a_dead_researcher(project):
    tools, waits = project(RESEARCHER_URL=f"http://127.0.0.1:{free_port()}").writer_tools, []
    tools.time = SimpleNamespace(sleep=waits.append, monotonic=tools.time.monotonic)
    assert "Cannot reach the researcher" in str(failure_of(tools)) and waits == [1, 2, 4]


def test_a_researcher_that_is_not_up_yet(project, model, request):
    port = free_port()
    ours = project(RESEARCHER_URL=f"http://127.0.0.1:{port}/a2a")
    late = serve_app(ours.a2a_server.app, port)
    request.addfinalizer(lambda: late.__exit__(None, None, None))

    clock = ours.writer_tools.time.monotonic
    ours.writer_tools.time = SimpleNamespace(sleep=lambda _: late.__enter__(), monotonic=clock)
    assert ours.writer_tools.call_researcher.invoke("Why?") == ANSWER
