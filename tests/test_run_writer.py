"""run_writer.py: what it prints, where, and how it exits."""

import io
import re
import shutil
import signal
import sys
from contextlib import redirect_stdout

import pytest
from fastapi.testclient import TestClient
from helpers import ANSWER, BRIEF, calls, envelope, model_error, run_file, wait_until
from lessons import blocks_under, section, type_in
from processes import ROOT, posix_only

COMMAND = ROOT / "run_writer.py"


@pytest.fixture
def main(project, peer, monkeypatch, capsys):
    """Runs the command in this process. Gives its exit code, its stdout and its stderr."""

    def run(*args, limit=None):
        command = project(RESEARCHER_URL=peer.url).run_writer
        command.set_up_terminal = lambda: None  # it would change this process
        if limit:
            command.writer_app = command.writer_app.with_config(recursion_limit=limit)
        monkeypatch.setattr(sys, "argv", ["run_writer.py", *args])
        try:
            code = command.main()
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_two_processes_share_a_trace_id_and_only_the_brief_is_on_stdout(processes, model):
    model.script(calls(), ANSWER, "Café 潮汐\n\x1b[2Jdone\ud83d")
    server = processes.serve(A2A_TOKEN="s3cret")
    windows = {"PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    writer = processes.run(
        COMMAND, RESEARCHER_URL=server.url + "/a2a", A2A_TOKEN="s3cret", **windows
    )
    assert (writer.returncode, writer.out()) == (0, "Café 潮汐\n[2Jdone?\n")
    trace_id = re.fullmatch(r"(\[\w{8}\]) asking researcher: 'otters\?'\n", writer.err())[1]
    assert f"{trace_id} 'writer' asks 'otters?'" in server.err()


@pytest.mark.parametrize(
    ("turn", "sent", "cause"),
    [
        (calls(), envelope("disk\nfull", 502, status="failed"), r"disk\\nfull"),
        (model_error(400, message="no such\nthing"), envelope(), r"\(400\). Cause: .*no such"),
        (BRIEF, envelope(), "use a model that can call tools"),
    ],
)
def test_a_failed_run_is_one_line_and_exit_1(model, main, peer, turn, sent, cause):
    model.script(turn)
    peer.script(sent)
    code, out, err = main()
    assert (code, out) == (1, "") and re.fullmatch(f"error: .*{cause}.*\n", err)


def test_langgraphs_own_cap_is_one_line_too(model, main):
    model.script(calls(), BRIEF)
    code, out, err = main(limit=2)
    assert (code, out) == (1, "") and re.fullmatch("error: Recursion limit of 2 .*\n", err)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "blank"),
        (["caf\udce9"], "UTF-8"),
        (["two", "words"], "unrecognized"),
        ([], "no model is set up"),
    ],
)
def test_a_wrong_start_is_exit_2(main, args, cause):
    code, out, err = main(*args)
    assert (code, out) == (2, "") and cause in err


def test_stdout_need_not_be_a_file(model, peer, project, monkeypatch):
    """It is not one in a notebook."""
    model.script(calls(), BRIEF)
    monkeypatch.setattr(sys, "argv", ["run_writer.py"])
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # Ctrl-C must still stop the tests
    with redirect_stdout(io.StringIO()) as out:
        assert project(RESEARCHER_URL=peer.url).run_writer.main() == 0
    assert out.getvalue() == BRIEF + "\n"


@posix_only
def test_ctrl_c_does_not_wait_for_a_call(processes, model, peer):
    model.script(calls())
    peer.script(peer.hang)
    writer = processes.start(COMMAND, RESEARCHER_URL=peer.url)
    wait_until(lambda: peer.requests)
    writer.send_signal(signal.SIGINT)
    assert writer.wait(20) == 130 and "Traceback" not in writer.err()


NO_EDGE = ('builder.add_edge("tools", "writer")', "")
ONLY_TEXT = ('return {"messages": [reply]}', 'return {"messages": [reply.content]}')
[REFERENCES_PROGRAM] = blocks_under("docs/reference.md", "The graphs", "python")


@pytest.mark.parametrize("slip", [NO_EDGE, ONLY_TEXT], ids=["no edge", "only text"])
@pytest.mark.parametrize(
    "program",
    [["run_writer.py"], ["-m", "examples.tracing"], ["-m", "a2a_demo"], ["-c", REFERENCES_PROGRAM]],
    ids=["the command", "tracing", "the demo", "the reference"],
)
def test_a_graph_that_ends_on_no_brief(processes, edited_project, model, peer, slip, program):
    edited_project(*slip)
    for name in ("a2a_demo", "examples"):
        shutil.copytree(ROOT / name, processes.folder / name)
    model.script(calls(), ANSWER)
    processes.warm = True
    ran = processes.run(*program, RESEARCHER_URL=peer.url, OTEL_SDK_DISABLED="true")
    assert (ran.returncode, ran.out()) == (1, "") and "Traceback" not in ran.err()
    assert "error: the graph gave no answer" in ran.err().splitlines()


def test_nor_does_the_web_app_send_the_research_as_a_brief(edited_project, model, tmp_path):
    ours = edited_project(*NO_EDGE)
    type_in(tmp_path, section("docs/recipes.md", "The writer inside"))
    model.script(calls())
    sent = TestClient(run_file("my_app.py", ours)["app"]).post("/brief?topic=otters")
    assert (sent.status_code, sent.json()) == (502, {"detail": "the graph gave no answer"})
