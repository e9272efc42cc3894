"""The tracing example, and the files in examples/deploy that need no nginx."""

import json
import re
import shlex
import shutil
import socket
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from helpers import ANSWER, ASK, calls, http, model_error, serve_app, wait_until
from lessons import blocks_under
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from processes import ROOT, posix_only

from a2a_demo.serving import free_port, serve_in_background


@pytest.fixture
def spans(processes):
    """What a collector receives from a copy of the project, with the settings in the docs."""
    spans = []

    def collect(path, headers, body):
        if path == "/v1/traces":
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
                names = {a.key: a.value.string_value for a in batch.resource.attributes}
                for scope in batch.scope_spans:
                    spans.extend((names["service.name"], span) for span in scope.spans)
        return 200, {}, b""

    [dot_env] = blocks_under("docs/examples.md", "Tracing", "ini")
    collector = serve_in_background(collect)
    (processes.folder / ".env").write_text(dot_env.replace("http://127.0.0.1:4318", collector))
    shutil.copytree(ROOT / "examples", processes.folder / "examples")
    for path in ROOT.glob("*.py"):
        shutil.copy(path, processes.folder)
    processes.env["OTEL_BSP_SCHEDULE_DELAY"] = "50"
    return spans


def test_one_trace_spans_both_processes_of_a_copy(processes, stand_in, spans):
    with (processes.folder / "writer_agent.py").open("a") as copy:
        copy.write("print('My own writer.')")
    server = processes.serve()
    writer = processes.run("-m", "examples.tracing", RESEARCHER_URL=server.url + "/a2a")
    assert writer.out().startswith("My own writer.\nFastAPI serves web APIs."), writer.err()
    wait_until(lambda: any(span.name == "POST /a2a" for _, span in spans), 20)
    [served] = [span for who, span in spans if (who, span.name) == ("researcher", "POST /a2a")]
    assert served.parent_span_id in {span.span_id for who, span in spans if who == "writer"}
    assert {span.trace_id for _, span in spans} == {served.trace_id}
    assert served.trace_id.hex() in server.err()


def test_no_span_holds_the_key(processes, model, spans):
    model.script(model_error(401, message="wrong key: key-12345"))
    writer = processes.run("-m", "examples.tracing", OPENAI_API_KEY="key-12345")
    assert writer.returncode == 1 and "wrong key: ***" in writer.err()
    assert "the request to the model failed" in str(spans) and "key-12345" not in str(spans)


@pytest.mark.parametrize(
    "post", ["httpx.post(%s)", "__import__('asyncio').run(httpx.AsyncClient().post(%s))"]
)
def test_no_span_holds_the_key_of_a_tool(processes, model, peer, spans, post):
    tools = processes.folder / "writer_tools.py"
    crash = post % f'"{peer.url}?key=key-12345", json={{}}' + ".raise_for_status()"
    tools.write_text(tools.read_text("utf-8").replace("if not query.strip():", f"if {crash}:"))
    model.script(calls())
    peer.script(model_error(401))
    writer = processes.run("-m", "examples.tracing", WEATHER_API_KEY="key-12345")
    assert writer.returncode == 1 and "key=***" in writer.err() and "key=***" in str(spans)
    assert "key-12345" not in writer.err() + str(spans)


def test_uv_gets_the_pip_that_the_tests_of_installing_run():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["dependency-groups"]
    assert any(str(each).startswith("pip>") for each in groups["dev"])


def test_the_docs_name_the_examples_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    command = re.search("pip install (.*)", (ROOT / "docs/examples.md").read_text("utf-8"))[1]
    assert shlex.split(command) == project["dependency-groups"]["examples"]


def test_a_server_that_sheds_load_passes_the_images_health_check(processes, project):
    image = (ROOT / "examples/deploy/Dockerfile").read_text()
    check, serve = map(json.loads, re.findall(r"CMD (\[.*)", image))
    assert serve[-2:] == ["--limit-concurrency", "500"]
    port, limit = free_port(), 20  # 500 would need more open files than some systems allow

    def health():
        return processes.run(*check[1:-1], check[-1].replace("8000", str(port))).returncode

    assert health() == 1
    app = project().a2a_server.app
    with serve_app(app, port, limit_concurrency=limit) as url, ExitStack() as crowd:
        assert health() == 0
        for _ in range(limit):
            crowd.enter_context(socket.create_connection(("127.0.0.1", port)))
        wait_until(lambda: http.get(url + "/a2a").status_code == 503)
        assert health() == 0


@posix_only
def test_a_replica_that_is_told_to_stop_finishes_its_call(processes, model):
    model.script(model.hang)
    server = processes.serve()
    with ThreadPoolExecutor() as pool:
        response = pool.submit(http.post, server.url + "/a2a", json=ASK)
        wait_until(lambda: model.requests)
        server.terminate()
        wait_until(lambda: "Shutting down" in server.err())
        model.released.set()
        assert response.result().json()["message"] == ANSWER


def test_the_memory_limit_holds_the_calls_that_the_image_accepts():
    def number(pattern, path):
        return int(re.search(pattern, (ROOT / path).read_text("utf-8"))[1])

    calls = number(r'concurrency", "(\d+)', "examples/deploy/Dockerfile")
    megabytes = number(rf"\| {calls} \| 1,000,000 .* (\d+) MB", "docs/comparison.md")
    assert number(r"memory: (\d+)Gi", "examples/deploy/kubernetes.yaml") * 1024 > megabytes
