"""Connections are reused, and a failure to make one is named for what it is."""

import asyncio
import gc
import json
import subprocess
import time
import weakref
from contextlib import closing

import psutil
import pytest
from calling import failure_of
from fastapi import FastAPI, Request, Response
from helpers import ANSWER, reply, says, serve_app, wait_until
from processes import posix_only
from released import researcher_app

from a2a_common.client import a2a_tool
from a2a_common.errors import A2AError
from a2a_common.model import chat_model
from a2a_demo.serving import free_port

QUERY, QUESTION = {"query": "Why?"}, {"messages": ["Why?"]}
app = FastAPI()


@app.post("/a2a")
async def say_who_calls(http: Request, response: Response):
    response.set_cookie("visit", "1")
    return {"sender": "peer", "message": f"{http.client.port} {http.cookies}"}


def test_calls_share_a_connection_and_no_cookie(monkeypatch):
    monkeypatch.setattr("a2a_common.client.transport.AGENT_IDLE_SECONDS", 30)
    with serve_app(app) as url:
        tool = a2a_tool("peer", url + "/a2a", "Answers.")
        [answer] = {tool.invoke(QUERY) for _ in range(3)}
    assert answer.endswith(" {}")


def is_open(answer):
    return int(answer.split()[0]) in [s.laddr.port for s in psutil.Process().net_connections()]


def test_an_expired_connection_is_closed_and_not_reused(monkeypatch):
    monkeypatch.setattr("a2a_common.client.transport.AGENT_IDLE_SECONDS", 0.05)
    with serve_app(app, timeout_keep_alive=60) as url:
        tool = a2a_tool("peer", url + "/a2a", "Answers.")
        first = tool.invoke(QUERY)
        time.sleep(0.1)
        assert tool.invoke(QUERY) != first
        wait_until(lambda: not is_open(first), 20)


def test_a_loop_that_ends_closes_its_connections_and_is_forgotten():
    loops = []

    async def call():
        loops.append(weakref.ref(asyncio.get_running_loop()))
        answer = await tool.ainvoke(QUERY)
        assert is_open(answer)
        return answer

    with serve_app(app, timeout_keep_alive=60) as url:
        tool = a2a_tool("peer", url + "/a2a", "Answers.")
        with closing(asyncio.new_event_loop()) as by_hand:
            by_hand.run_until_complete(call())
        del by_hand
        assert not is_open(asyncio.run(call()))
    gc.collect()
    assert [loop() for loop in loops] == [None, None]


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "the model alone"])
def test_requests_to_a_model_share_a_connection(monkeypatch, way):
    provider = FastAPI()

    @provider.post("/v1/chat/completions")
    async def say_the_port(http: Request):
        return json.loads(says(str(http.client.port))[2])

    async def three_times():
        return [(await researcher_app.ainvoke(QUESTION))["messages"][-1] for _ in range(3)]

    ways = {
        "invoke": lambda: [researcher_app.invoke(QUESTION)["messages"][-1] for _ in range(3)],
        "ainvoke": lambda: asyncio.run(three_times()),
        "the model alone": lambda: [chat_model().invoke("?") for _ in range(3)],
    }
    with serve_app(provider) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url + "/v1")
        assert len({reply.text for reply in ways[way]()}) == 1


def test_a_change_to_one_model_does_not_reach_the_next(model):
    chat_model().temperature = 1.5
    assert chat_model().temperature is None


def test_a_peer_that_restarts_between_calls(monkeypatch):
    monkeypatch.setattr("a2a_common.client.transport.AGENT_IDLE_SECONDS", 30)
    tool = a2a_tool("peer", f"http://127.0.0.1:{(port := free_port())}/a2a", "Answers.")
    for _ in range(3):
        with serve_app(app, port):
            assert tool.invoke(QUERY).endswith(" {}")


CALLS = """
import asyncio, sys
from researcher_agent import researcher_app
from a2a_common.client import a2a_tool
tool = a2a_tool("peer", sys.argv[1], "Answers.")
researcher_app.invoke({"messages": ["?"]})
for _ in range(3):
    print(asyncio.run(tool.ainvoke({"query": "?"})), tool.invoke({"query": "?"}))
"""


def test_no_warning_at_exit(processes, model):
    with serve_app(app) as url:
        done = processes.run("-W", "always::ResourceWarning", "-c", CALLS, url + "/a2a")
    assert done.out().count("{}") == 6
    assert [line for line in done.err().splitlines() if not line.startswith("[")] == []


@posix_only
def test_a_companys_own_certificate(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=peer"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    with serve_app(app, ssl_keyfile=key, ssl_certfile=certificate) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url := url.replace("http", "https"))
        monkeypatch.setenv("A2A_TIMEOUT", "5")
        tool = a2a_tool("peer", url + "/a2a", "Answers.")
        with pytest.raises(A2AError) as raised:
            researcher_app.invoke(QUESTION)
        for message in (str(raised.value), failure_of(tool.invoke, QUERY)):
            assert (
                "certificate" in message and "SSL_CERT_FILE" in message and "Start" not in message
            )
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert tool.invoke(QUERY).endswith(" {}")


NO_FILES = """
import contextlib, os, resource, sys
import run_writer, writer_agent, writer_tools
run_writer.main()
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
with contextlib.suppress(OSError):
    while True:
        os.dup(0)
try:
    writer_tools.call_researcher.invoke({"query": "?"})
except Exception as error:
    print(error)
run_writer.main()
"""


@posix_only
def test_no_file_descriptors_left(processes, model, peer):
    done = processes.run("-c", NO_FILES, RESEARCHER_URL=peer.url)
    assert "Too many open files" in done.out() and "ulimit -n" in done.out()
    error = done.err().splitlines()[-1]
    assert "cannot reach the model" in error and "OSError(24, 'Too many open files')" in error


def test_a_models_redirect_is_followed(model):
    model.script(reply(b"", 307, location="/moved/v1/chat/completions"), ANSWER)
    assert researcher_app.invoke(QUESTION)["messages"][-1].content == ANSWER
    assert model.paths[1].startswith("/moved")


def test_the_configured_model_is_an_ordinary_one(stand_in, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.replace("//", "//me:hunter2@"))
    llm = chat_model()
    answers = [llm.invoke("Pydantic?").text, "".join(c.text for c in llm.stream("Pydantic?"))]
    answers += [asyncio.run(llm.ainvoke("Pydantic?")).text for _ in range(2)]
    assert len(set(answers)) == 1 and answers[0].startswith("Pydantic checks")
    assert "HTTP Request" in caplog.text and "hunter2" not in caplog.text
