"""Scripted peers and models, on real sockets."""

import json
import runpy
import socket
import socketserver
import sys
import threading
import time
from contextlib import contextmanager, suppress
from importlib import import_module
from types import SimpleNamespace

import httpx
import uvicorn
from langgraph.graph import START, MessagesState, StateGraph

from a2a_demo.model import completion, history_fault, respond
from a2a_demo.serving import JSON, make_server

ANSWER = "Otters hold hands while they sleep."
BRIEF = "Otters are sociable. They hold hands."
ASK = {"sender": "test", "message": "What is A2A?"}
RAW = "RAW-PROVIDER-WORDS"
http = httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


def reply(body, status=200, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return status, JSON | {k.replace("_", "-"): v for k, v in headers.items()}, body


def envelope(message="hello", http=200, **fields):
    return reply({"sender": "researcher", "message": message} | fields, http)


def model_error(status, code=None, message=RAW, **headers):
    error = {"message": message, "type": "error", "code": code}
    return reply({"error": error}, status, retry_after_ms="1", **headers)


def says(content=None, finish=None, **fields):
    return completion({"model": "test"}, {"content": content, **fields}, finish)


def call(arguments='{"query": "otters?"}', name="call_researcher", id="call_1"):
    function = {"name": name, "arguments": arguments}
    return {"type": "function", "function": function} | ({"id": id} if id is not None else {})


def calls(*wanted, content=None):
    return says(content, tool_calls=list(wanted or [call()]))


class Scripted:
    """Gives its replies in turn and repeats the last. One may be a function of the request."""

    def __init__(self, *replies):
        self.script(*replies)
        self.released, self.lock = threading.Event(), threading.Lock()
        self.server = make_server(self.respond)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def script(self, *replies):
        self.replies, self.requests, self.headers, self.paths = list(replies), [], [], []

    def respond(self, path, headers, body):
        request = json.loads(body)
        with self.lock:  # so that the three lists stay in the same order
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
        return self.answer(request)

    def answer(self, request):
        with self.lock:
            step = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return step(request) if callable(step) else step

    def hang(self, request):
        """A reply that comes only once `released` is set."""
        self.released.wait(60)
        return says(ANSWER)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()


class Model(Scripted):
    """Refuses what OpenAI refuses, and keeps each refusal in `refused`."""

    def script(self, *replies):
        super().script(*replies)
        self.refused = []

    def answer(self, request):
        if fault := request_fault(self.paths[-1], request):
            self.refused.append(fault)
            return model_error(400, message=fault)
        step = super().answer(request)
        return says(step) if isinstance(step, str) else step


class StandIn(Scripted):
    respond = staticmethod(respond)


def request_fault(path, request):
    made = [c for m in request.get("messages", ()) for c in m.get("tool_calls", ())]
    ids = [c.get("id") for c in made]
    if not path.endswith("/v1/chat/completions") or request.get("stream"):
        return "not a plain chat completion"
    if request.get("tools") == [] or ("tool_choice" in request and "tools" not in request):
        return "tools may not be empty"
    if not all(ids) or len(set(ids)) < len(ids):
        return "each call needs an id of its own"
    try:
        [json.loads(c["function"]["arguments"]) for c in made]
    except ValueError:
        return "a call's arguments are not JSON"
    return history_fault(request["messages"])


@contextmanager
def raw_server(write):
    """For replies that are not HTTP, or not whole: `write` gets the socket."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            received = b""
            with suppress(OSError):
                while not received.endswith(b"}") and (chunk := self.request.recv(65536)):
                    received += chunk
                write(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def drip(connection):
    connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 600\r\n\r\n")
    for _ in range(600):
        connection.sendall(b" ")
        time.sleep(0.05)


@contextmanager
def serve_app(app, port=0, **options):
    listener = socket.create_server(("127.0.0.1", port))
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1, **options)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    wait_until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def graph_of(step, **options):
    builder = StateGraph(MessagesState).add_node("step", step).add_edge(START, "step")
    return builder.compile(**options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def import_from(folder):
    """Each file in `folder` as a new module. Python forgets them again, so tests share nothing."""
    names = sorted(path.stem for path in folder.glob("*.py"))
    forget(names)
    sys.path.insert(0, str(folder))
    try:
        return SimpleNamespace(**{name: import_module(name) for name in names})
    finally:
        sys.path.remove(str(folder))
        forget(names)


def run_file(path, ours, run_name=None):
    """Runs a file whose imports find `ours`, the result of `import_from`. Gives its names."""
    sys.modules.update(vars(ours))
    try:
        return runpy.run_path(str(path), run_name=run_name)
    finally:
        forget(vars(ours))


def forget(modules):
    for name in modules:
        sys.modules.pop(name, None)
