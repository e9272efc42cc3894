"""Makes a learner's usual mistakes. What they then see must lead to the right row of the help."""

import re
import shlex
import shutil
import signal

import pytest
from helpers import ASK, BRIEF, Scripted, calls, reply, wait_until
from lessons import PART_TWO, SHELL_SETTINGS, TRUE, TUTORIAL, files_in, section
from processes import ROOT, listening, posix_only

from a2a_demo import tutorial
from a2a_demo.serving import free_port

HELP = section("docs/tutorial.md", "The usual mistakes")
ROWS = re.findall(r"(?m)^\| (.*) \| (.*) \|$", HELP)
TYPO = ("app = FastAPI(", "app = FastAP(")


def advice_for(output):
    """The fix in the row that quotes the longest piece of this output's last lines."""
    end = "".join(output.splitlines()[-3:])
    quoted = {words: fix for seen, fix in ROWS for words in re.findall("`(.*?)`", seen)}
    return quoted[max((words for words in quoted if words in end), key=len)]


@pytest.fixture
def learner(processes, stand_in):
    """Writes the files after a step, with one slip in a file. Gives a free port for the server."""

    def start(step, right="", wrong="", file="a2a_server.py"):
        files, port = tutorial.files_after(step), free_port()
        assert right in files[file]
        files[file] = files[file].replace(right, wrong)
        tutorial.write(files, processes.folder, overwrite=True)
        processes.env |= {"PYTHONPATH": "", "RESEARCHER_URL": f"http://127.0.0.1:{port}/a2a"}
        processes.warm = True
        return port

    return start


def save_the_server(processes, right, wrong):
    code = tutorial.files_after(10)["a2a_server.py"]
    (processes.folder / "a2a_server.py").write_text(code.replace(right, wrong), "utf-8")


@posix_only
def test_a_typo_in_a_server_that_reloads(learner, processes):
    port = learner(10, *TYPO)
    processes.warm = False  # --reload starts Python by itself
    server = processes.start("-m", "uvicorn", "a2a_server:app", "--port", port, "--reload")
    processes.warm = True
    wait_until(lambda: "NameError" in server.err())
    assert "spelling" in advice_for(server.err())
    assert "If it ends in an error" in advice_for(processes.run("run_writer.py").err())

    save_the_server(processes, "", "")
    listening(server, port)
    save_the_server(processes, *TYPO)  # once the server has run, its port stays open
    wait_until(lambda: server.err().count("NameError") == 2)
    timed_out = processes.run("run_writer.py", A2A_TIMEOUT="0.5")
    assert "end of terminal 2" in advice_for(timed_out.err())

    waiting = processes.start("run_writer.py", A2A_TIMEOUT="60")
    wait_until(lambda: "asking researcher" in waiting.err())
    save_the_server(processes, "", "")
    assert waiting.wait(60) == 0 and TRUE in waiting.out()


def test_a_server_that_does_not_answer_in_part_one(learner, processes, peer):
    learner(6, "timeout=60", "timeout=0.5", "writer_tools.py")
    peer.script(peer.hang)
    writer = processes.run("run_writer.py", RESEARCHER_URL=peer.url)
    assert "end of terminal 2" in advice_for(writer.err())


def test_no_return_app(learner, processes):
    port = learner(14, "    return app\n")
    server = listening(processes.start("-m", "uvicorn", "a2a_server:app", "--port", port), port)
    assert "in the server's terminal" in advice_for(processes.run("run_writer.py").err())
    assert "`return app`" in advice_for(server.err())


def test_no_await(learner, processes):
    port = learner(10, "await graph.ainvoke", "graph.ainvoke")
    server = listening(processes.start("-m", "uvicorn", "a2a_server:app", "--port", port), port)
    assert "in the server's terminal" in advice_for(processes.run("run_writer.py").err())
    assert "`await`" in advice_for(re.search("TypeError.*", server.err())[0])


def test_no_edge_from_the_tools(learner, processes, project, host):
    learner(5, 'builder.add_edge("tools", "writer")', "", "writer_agent.py")
    writer = processes.run("run_writer.py", RESEARCHER_URL=host(project().a2a_server.app))
    assert 'add_edge("tools", "writer")' in advice_for(writer.out())


@pytest.mark.parametrize(
    ("right", "wrong", "file", "fix"),
    [
        ("        return message\n", "", "envelope.py", "`return message`"),
        ('post("/a2a")', 'post("/a2")', "a2a_server.py", "end in `/a2a`"),
    ],
)
def test_a_request_that_the_server_refuses(learner, processes, right, wrong, file, fix):
    port = learner(6, right, wrong, file)
    listening(processes.start("-m", "uvicorn", "a2a_server:app", "--port", port), port)
    assert fix in advice_for(processes.run("run_writer.py").err())


def command_with(words, page):
    [line] = [line for line in page.splitlines() if line.startswith("python -c") and words in line]
    return shlex.split(line)[1:]


def test_a_dot_env_in_the_wrong_folder_shows_before_any_run(learner, processes):
    learner(7)
    (processes.folder / ".env").unlink()
    shown = processes.run(*command_with("BASE_URL", PART_TWO), OPENAI_BASE_URL="")
    assert shown.out() == "https://api.openai.com/v1 gpt-5.4-mini\n"
    after_the_copy = PART_TWO.partition("/.gitignore .\n")[2]
    assert after_the_copy.index("settings.BASE_URL") < after_the_copy.index("run_writer.py")
    for error in ("no model is set up", "Error code: 401", "Connection error"):
        assert "`.env`" in advice_for(error)


def test_a_misspelt_base_url_shows_before_any_run(learner, processes, monkeypatch):
    learner(1, "base_url=", "baseurl=", "llm.py")
    monkeypatch.delenv("OPENAI_BASE_URL")
    shown = processes.run(*command_with("root_client", TUTORIAL))
    assert shown.out() == "https://api.openai.com/v1/\n"
    assert TUTORIAL.index("root_client") < TUTORIAL.index(".invoke({")


@pytest.mark.parametrize("file", ["run_writer.py", "writer_tools.py"])
def test_a_misspelt_trace_id(learner, processes, peer, file):
    learner(8, '"trace_id"', '"traceid"', file)
    ran = processes.run(*command_with("my-id", PART_TWO), RESEARCHER_URL=peer.url)
    assert re.match(r"\[\w{8}] asking researcher", ran.err())  # the page shows [my-id]


def test_a_tool_with_no_return(learner, processes, peer):
    learner(3, "    return reply.message\n", "", "writer_tools.py")
    ran = processes.run(*command_with("call_researcher as t", TUTORIAL), RESEARCHER_URL=peer.url)
    assert ran.out() == "None\n" and "`return reply.message`" in advice_for(ran.out())


def test_a_misspelt_source(learner, processes, model, peer):
    learner(15, '["call_researcher"]', '["call_reseacher"]', "writer_agent.py")
    model.script(calls(), BRIEF)
    writer = processes.run("run_writer.py", RESEARCHER_URL=peer.url)
    assert "spelling in `SOURCES`" in advice_for(writer.err())


def test_the_critic_in_the_wrong_folder(processes):
    server = processes.start(
        "-m", "uvicorn", "critic_server:app", "--port", free_port(), "--reload"
    )
    wait_until(lambda: "ERROR" in server.err())
    assert "first press Ctrl-C" in advice_for(server.err()) and server.poll() is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("SSL_CERT_FILE", "gone.pem"), ("NO_PROXY", "::1/128"), ("ALL_PROXY", "socks://127.0.0.1:1")],
)
def test_a_variable_that_httpx_cannot_use(learner, processes, name, value):
    learner(6)
    seen = processes.run("run_writer.py", **{name: value}).err()
    assert "#ports-and-proxies" in advice_for(seen)
    rows = section("docs/troubleshooting.md", "Ports and proxies").splitlines()
    words = re.search("load_verify_locations|Invalid port|Unknown scheme", seen[-400:])[0]
    assert [name in row for row in rows if words in row] == [True]


@posix_only
def test_ctrl_c_while_the_model_is_stuck(processes, model):
    model.script(model.hang)
    server = processes.serve()
    processes.start("-c", f"import httpx; httpx.post('{server.url}/a2a', json={ASK}, timeout=60)")
    wait_until(lambda: model.requests)
    server.send_signal(signal.SIGINT)
    wait_until(lambda: "CTRL+C to force quit" in server.err())
    assert "Press Ctrl-C again" in advice_for(server.err())


def test_running_the_servers_file(learner, processes):
    learner(3)
    ran = processes.run("a2a_server.py", together=True)
    assert (ran.returncode, ran.out()) == (0, "") and "No output at all from `python a2a_" in HELP


@pytest.mark.parametrize("command", [["run_writer.py"], ["writer_tools.py"], ["-m", "a2a_demo"]])
def test_a_terminal_that_is_not_activated(learner, processes, command):
    learner(6)
    processes.warm = False
    ran = processes.run("-S", *command, PYTHONPATH=str(ROOT))  # -S hides the packages
    assert "`activate`" in advice_for(ran.err())


@pytest.mark.parametrize("fix", ["NO_PROXY", "must end in `/v1`", "it is blank", "the stand-in"])
def test_a_wrong_setting(learner, processes, stand_in, fix):
    learner(6)
    with Scripted(reply(b"", 502, x_should_retry="false")) as proxy:
        mistake = {
            "NO_PROXY": {"HTTP_PROXY": proxy.url},
            "must end in `/v1`": {"OPENAI_BASE_URL": stand_in.removesuffix("/v1")},
            "it is blank": {"OPENAI_API_KEY": ""},
            "the stand-in": {"OPENAI_BASE_URL": f"http://127.0.0.1:{free_port()}/v1"},
        }[fix]
        assert fix in advice_for(processes.run("run_writer.py", **mistake).err())


@posix_only
@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_a_lost_learner_needs_only_terminal_3(processes, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    for name in ("a2a_demo", "docs"):
        shutil.copytree(ROOT / name, tmp_path / "langgraph-a2a-tutorial" / name)
    (tmp_path / "my-agents").mkdir()
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    lines = re.findall(r"(?m)^.*a2a_demo.tutorial \.\./my-agents.*$", pages)
    [line] = {re.sub(r"--step \d+", "--step 4", line) for line in lines}

    script = f"cd my-agents; {line}; cat envelope.py"
    ran = processes.run("-c", script, program=shell, PYTHONPATH="", **SHELL_SETTINGS)
    assert files_in(tmp_path / "my-agents") == tutorial.files_after(4)
    assert ran.out().endswith("    message: str\n")  # so the terminal is back in my-agents
