"""Opt-in, by `make test-nginx`: the example's own nginx.conf in front of real replicas."""

import asyncio
import shlex
import shutil
import socket
import socketserver
import sys
import threading
from contextlib import closing

import httpx
import pytest
from fastapi import FastAPI
from helpers import ANSWER, ASK, http, wait_until
from processes import ROOT, listening

from a2a_demo.serving import free_port

pytestmark = pytest.mark.nginx
REPLICAS = "server researcher:8000 resolve;"


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("A2A_TOKEN", "s3cret")
    monkeypatch.setitem(http.headers, "authorization", "Bearer s3cret")


@pytest.fixture
def researcher_url(host, model, project):
    return host(project().a2a_server.app)


@pytest.fixture
def dns():
    """Answers each question for an IPv4 address with its own `address`."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            asked, sender = self.request
            record = bytes.fromhex("c00c 0001 0001 00000001 0004") + socket.inet_aton(
                server.address
            )
            found = asked.endswith(b"\0\1\0\1")
            counts = bytes([0, 1, 0, found, 0, 0, 0, 0])
            reply = asked[:2] + b"\x81\x80" + counts + asked[12:] + record * found
            sender.sendto(reply, self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        server.address = "127.0.0.2"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def nginx(processes, dns, tmp_path):
    """Starts it with 1,024 open files, and these changes to its file. Gives its URL."""
    if not shutil.which("nginx"):
        pytest.fail("Nothing was tested: there is no nginx on PATH.", pytrace=False)

    def start(changes):
        port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        files = "access_log off; " + " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        conf = (ROOT / "examples/deploy/nginx.conf").read_text()
        for before, after in {
            **changes,
            "http {": "http { " + files,
            "listen 8000": f"listen 127.0.0.1:{port}",
            "resolver 127.0.0.11": f"resolver 127.0.0.1:{dns.server_address[1]}",
        }.items():
            assert before in conf
            conf = conf.replace(before, after)
        (tmp_path / "nginx.conf").write_text(conf)
        user = f"user {tmp_path.owner()} {tmp_path.group()};"
        options = ["-e", "stderr", "-g", f"daemon off; pid nginx.pid; {user}"]
        command = shlex.join(["nginx", "-p", str(tmp_path), "-c", "nginx.conf", *options])
        started = processes.start("-c", f"ulimit -Sn 1024; exec {command}", program="sh")
        listening(started, port)
        return f"http://127.0.0.1:{port}/a2a"

    return start


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's 127.0.0.2")
def test_a_replica_is_found_on_its_new_address(processes, model, dns, nginx):
    port = free_port()
    url = nginx({"researcher:8000": f"researcher:{port}"})
    for address in ("127.0.0.2", "127.0.0.3"):
        dns.address = address
        flags = ["--host", address, "--port", port]
        replica = processes.start("-m", "uvicorn", "a2a_server:app", *flags)
        wait_until(lambda: http.get(url).status_code == 200)
        assert http.post(url, json=ASK).json()["message"] == ANSWER
        processes.stop(replica)


def test_a_replica_that_dies_in_a_call_gives_a_502_and_no_second_try(processes, model, nginx):
    replicas = {name: processes.serve(OPENAI_MODEL=name) for name in ("one", "two")}
    url = nginx({REPLICAS: " ".join(f"server 127.0.0.1:{r.port};" for r in replicas.values())})

    model.script(lambda request: replicas[request["model"]].kill() or model.hang(request))
    assert http.post(url, json=ASK).status_code == 502 and len(model.requests) == 1
    model.script(ANSWER)
    assert [http.post(url, json=ASK).json()["message"] for _ in range(4)] == [ANSWER] * 4


def test_nginx_keeps_no_connection_and_is_not_this_machine(peer, project, host, nginx):
    http.post(nginx({REPLICAS: f"server {peer.url.removeprefix('http://')};"}), json=ASK)
    assert peer.headers[0]["connection"] == "close"

    researcher_url = host(project(A2A_TOKEN="").a2a_server.app)
    url = nginx({REPLICAS: f"server 127.0.0.1:{httpx.URL(researcher_url).port};"})
    assert http.post(url, json=ASK).status_code == 401


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux to drop packets on a full queue")
def test_a_replica_that_drops_packets_is_passed_over(researcher_url, model, nginx):
    deaf = socket.create_server(("127.0.0.1", 0), backlog=0)
    with deaf, socket.create_connection(deaf.getsockname()):  # now its queue is full
        ports = [deaf.getsockname()[1], httpx.URL(researcher_url).port]
        url = nginx({REPLICAS: " ".join(f"server 127.0.0.1:{port};" for port in ports)})
        answers = [http.post(url, json=ASK, timeout=15).json()["message"] for _ in ports]
    assert answers == [ANSWER] * 2 and len(model.requests) == 2


def test_a_slow_call_is_not_sent_again(researcher_url, model, nginx):
    servers = f"server 127.0.0.1:{httpx.URL(researcher_url).port};" * 2
    shorter = {"read_timeout 130s": "read_timeout 2600ms"}
    model.script(model.hang)
    assert http.post(nginx({REPLICAS: servers} | shorter), json=ASK).status_code == 504
    assert len(model.requests) == 1


def test_it_holds_900_calls_at_once(host, nginx):
    resource = pytest.importorskip("resource")
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))  # this process has both ends of each
    replica, crowd = FastAPI(), asyncio.Barrier(900)

    @replica.post("/a2a")
    async def answer_when_all_have_come():
        await asyncio.wait_for(crowd.wait(), 30)

    async def call():
        reader, writer = await asyncio.open_connection(url.host, url.port)
        with closing(writer):
            writer.write(b"POST /a2a HTTP/1.1\r\nhost: localhost\r\ncontent-length: 0\r\n\r\n")
            return await reader.readline()

    async def call_together():
        calls = []
        for _ in range(900):
            calls.append(asyncio.create_task(call()))
            await asyncio.sleep(0.002)  # or the queue of new connections overflows
        return await asyncio.gather(*calls)

    url = httpx.URL(nginx({REPLICAS: f"server 127.0.0.1:{httpx.URL(host(replica)).port};"}))
    assert asyncio.run(call_together()) == [b"HTTP/1.1 200 OK\r\n"] * 900
