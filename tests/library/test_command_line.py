"""`run_writer.py`: what it prints, where, and how it exits."""

import io
import re
import sys
from types import SimpleNamespace

import pytest
from helpers import BRIEF, calls, envelope, model_error
from released import SCRIPTS, run_writer

from a2a_common.research import build_writer


@pytest.fixture
def main(monkeypatch, tool):
    writer_agent = SimpleNamespace(writer_app=build_writer([tool]))
    monkeypatch.setitem(sys.modules, "writer_agent", writer_agent)

    def main(*args):
        monkeypatch.setattr(sys, "argv", ["run_writer.py", *args])
        try:
            return run_writer.main()
        except SystemExit as stop:
            return stop.code

    return main


def test_the_brief_alone_is_on_stdout(main, model, capsys, logged):
    model.script(calls(), BRIEF)
    assert (main(), capsys.readouterr().out) == (0, BRIEF + "\n")
    assert "agent-to-agent protocols" in model.requests[0]["messages"][1]["content"]
    shown = r"(\[\w+\]) asking researcher: otters\?\n\1 researcher: completed in [\d.]+ s"
    assert re.fullmatch(shown, logged())


@pytest.mark.parametrize(
    ("turn", "sent", "cause"),
    [
        (BRIEF, envelope("disk full", 500), "disk full"),
        (model_error(400, message="no such\nthing"), envelope(), "HTTP 400.*no such"),
        (" ", envelope(), "no text"),
    ],
)
def test_a_failed_run_is_one_line_and_exit_1(main, model, peer, capsys, turn, sent, cause):
    model.script(turn)
    peer.script(sent)
    assert main("Otters?") == 1
    out, err = capsys.readouterr()
    assert out == "" and re.fullmatch(f"error: .*{cause}.*\n", err)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" "], "blank"),
        (["caf\udce9"], "UTF-8"),
        (["two", "words"], "unrecognized"),
        ([], "no model is set up"),
    ],
)
def test_a_wrong_start_is_exit_2(main, capsys, args, cause):
    assert main(*args) == 2 and cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("terminal", "shown"), [(True, b"Caf\xe9 ??"), (False, "Café 潮汐".encode())]
)
def test_any_brief_can_be_printed(main, model, monkeypatch, terminal, shown):
    model.script("Café 潮汐\n\x1b[2Jdone")
    buffer = type("Stream", (io.BytesIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer, "cp1252", newline="\n"))
    assert main() == 0
    sys.stdout.flush()
    assert buffer.getvalue() == shown + b"\n\\x1b[2Jdone\n"


@pytest.mark.parametrize(
    ("args", "code", "shown"), [(["--help"], 0, "usage"), ([], 2, "A2A_TIMEOUT")]
)
def test_help_and_a_bad_setting_do_not_load_langgraph(processes, args, code, shown):
    done = processes.run("-X", "importtime", SCRIPTS / "run_writer.py", *args, A2A_TIMEOUT="30s")
    assert done.returncode == code and shown in done.out() + done.err()
    assert not re.search(r"\| +(langgraph|langchain_core|openai)\b", done.err())
