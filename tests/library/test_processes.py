"""Both services as real processes, and the faults that only processes have."""

import asyncio
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from helpers import ANSWER, ASK, BRIEF, calls, http, serve_app, wait_until
from processes import ROOT, posix_only
from released import SCRIPTS, a2a_server

from a2a_common.client import a2a_tool
from a2a_common.research import NoResearchError, build_writer
from a2a_demo.serving import JSON, free_port


@pytest.mark.parametrize("package", ["a2a_common", "mine.guards"])
def test_the_core_alone_does_the_two_terminal_run(processes, model, tmp_path, package):
    for script in SCRIPTS.glob("*.py"):
        moved = script.read_text("utf-8").replace("from a2a_common", f"from {package}")
        (tmp_path / script.name).write_text(moved, "utf-8")
    shutil.copytree(ROOT / "a2a_common", tmp_path.joinpath(*package.split(".")))
    if package != "a2a_common":
        (tmp_path / "a2a_common.py").write_text("raise ImportError('it has moved')")
    (tmp_path / "a2a_demo.py").write_text("raise ImportError('the core must not need the demo')")
    (tmp_path / ".env").write_text("A2A_TOKEN=s3cret\nA2A_MODELS=big, small,", "utf-8-sig")
    processes.env |= {"PYTHONPATH": "", "HTTP_PROXY": f"http://127.0.0.1:{free_port()}"}
    model.script(calls(), ANSWER, BRIEF)
    server = processes.serve()
    writer = processes.run("run_writer.py", RESEARCHER_URL=server.url + "/a2a/")
    assert (writer.returncode, writer.out()) == (0, BRIEF + "\n")
    assert writer.err().count("\n") == 2
    trace_id = writer.err().split()[0]
    assert writer.err().count(trace_id) == server.err().count(trace_id) == 2
    assert http.post(server.url + "/a2a", json=ASK).status_code == 401
    assert http.get(server.url + "/a2a").json()["models"] == ["gpt-5.4-mini", "big", "small"]


def test_a_bad_setting_stops_the_server(processes):
    server = processes.run("-m", "uvicorn", "a2a_server:app", "--port", 0, A2A_TIMEOUT="30s")
    assert server.returncode == 2 and server.err().startswith("error: A2A_TIMEOUT must be")
    assert server.err().count("\n") == 1


def test_a_large_body_leaves_memory_flat_then_a_kill_leaves_no_brief(processes, model):
    server = processes.serve()
    url, memory = server.url + "/a2a", psutil.Process(server.pid).memory_info
    before = memory().rss
    for content in (b" " * 50_000_000, (b" " * 100_000 for _ in range(500))):
        with suppress(httpx.NetworkError):  # it may hang up before we have sent it all
            assert http.post(url, content=content, headers=JSON).status_code == 413
    assert memory().rss - before < 15_000_000

    model.script(calls(), lambda request: server.kill() or model.hang(request), BRIEF)
    with pytest.raises(NoResearchError, match="broke"):
        build_writer([a2a_tool("researcher", url, "Answers.")]).invoke({"messages": ["Otters?"]})


def test_a_researcher_that_starts_a_moment_late(model, monkeypatch):
    port, waited = free_port(), []

    async def wait_for_server(seconds):
        waited.append(seconds)
        while not started:
            await asyncio.sleep(0.01)

    started = False
    monkeypatch.setattr("a2a_common.client.transport.sleep", wait_for_server)
    tool = a2a_tool("researcher", f"http://127.0.0.1:{port}/a2a", "Answers.")
    with ThreadPoolExecutor() as pool:
        result = pool.submit(tool.invoke, {"query": "Why?"})
        wait_until(lambda: waited or result.done())
        with serve_app(a2a_server.app, port):
            started = True
            assert result.result() == ANSWER


@posix_only
def test_sigterm_lets_a_call_in_flight_finish(processes, model):
    model.script(model.hang)
    server = processes.serve()
    with ThreadPoolExecutor() as pool:
        response = pool.submit(http.post, server.url + "/a2a", json=ASK)
        wait_until(lambda: model.requests)
        server.terminate()
        wait_until(lambda: "Shutting down" in server.err())
        model.released.set()
        assert response.result().json()["message"] == ANSWER
    server.wait(30)


@posix_only
def test_ctrl_c_stops_the_writer_in_the_middle_of_a_call(processes, model, peer):
    peer.script(peer.hang)
    writer = processes.start(SCRIPTS / "run_writer.py", RESEARCHER_URL=peer.url)
    wait_until(lambda: peer.requests)
    writer.send_signal(signal.SIGINT)
    assert writer.wait(20) == 130 and writer.out() == "" and "Traceback" not in writer.err()


WINDOWS_CTRL_C = """
import _thread, asyncio, threading
from a2a_common.blocking import blocking
stopped = threading.Event()
async def work():
    try:
        await asyncio.sleep(0.2)
        _thread.interrupt_main()
        await asyncio.sleep(20)
    except asyncio.CancelledError:
        stopped.set()
try:
    blocking(work)()
except KeyboardInterrupt:
    print(stopped.wait(10))
"""


def test_ctrl_c_in_invoke_cancels_the_work(processes):
    """`interrupt_main` is Ctrl-C as Windows delivers it: it wakes no waiting thread."""
    assert processes.run("-c", WINDOWS_CTRL_C).out() == "True\n"


IMPORTS = """
import logging, os, sys
sys.addaudithook(lambda event, _: event == "socket.connect" and os._exit(9))
import a2a_common.envelope
assert not {"httpx", "fastapi", "langchain_core"} & set(sys.modules)
import a2a_server, run_writer, writer_agent, writer_tools
assert (logging.root.handlers, logging.root.level) == ([], logging.WARNING)
from a2a_common.log import log
log.info("alone")
logging.basicConfig(format="app: %(message)s")
log.info("once")
if hasattr(os, "fork"):
    import signal, warnings
    warnings.simplefilter("ignore")
    log.disabled = True
    def ask():
        try:
            writer_tools.a2a_tool("a", "no-url", "A.").invoke({"query": "?"})
        except Exception as error:
            return "check the URL" in str(error)
    ask()
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(0 if ask() else 1)
    assert os.wait()[1] == 0
"""


def test_importing_needs_nothing_and_changes_nothing(processes):
    done = processes.run("-c", IMPORTS)
    assert (done.returncode, done.err()) == (0, "alone\napp: once\n")


def test_a_level_set_before_the_import_is_kept(processes):
    code = "import logging; logging.getLogger('a2a_tutorial').setLevel('ERROR')"
    code += "; from a2a_common.log import log; print(log.level)"
    assert processes.run("-c", code).out() == "40\n"
