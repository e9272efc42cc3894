"""The demo, as a process, and its stand-in model."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from helpers import ANSWER, BRIEF, calls, http, wait_until
from langchain_openai import ChatOpenAI
from lessons import TRUE, TUTORIAL, shows
from processes import QUICK_START, ROOT, is_gone, listening, posix_only

from a2a_demo.script import NO_FACTS
from a2a_demo.serving import accepts, free_port, serve_in_background

DEMO = ["-m", "a2a_demo"]
README = (ROOT / "README.md").read_text("utf-8")
FALSE = "Agent-to-agent protocols were standardised"
NO_BRIEF = "error: no research, so no brief. "


def researcher_pid(demo):
    return int(re.search(r"Researcher: process (\d+)", demo.err())[1])


def assert_fits_a_screen(text):
    """With two rows to spare, for the command and the next prompt."""
    assert sum(len(line) // 80 + 1 for line in text.splitlines()) <= 22, text


def test_with_no_model_it_shows_the_round_trip(processes, tmp_path):
    (tmp_path / "a2a_server.py").write_text("raise SystemExit('the wrong file')")
    demo = processes.run("-P", *DEMO, OPENAI_USE_RESPONSES_API="true")
    assert demo.returncode == 0 and demo.out().startswith(TRUE) and demo.out().count("\n") == 1
    assert shows(demo.err(), "stand-in...  sender    writer\n...  sender    researcher\n")
    assert shows(demo.err(), "model, turn 1: a call...Writer's model, turn 2: a brief")
    assert demo.err().endswith("Brief:\nExit code 0\n") and "\x1b" not in demo.err()
    assert is_gone(researcher_pid(demo))
    assert_fits_a_screen(demo.err() + demo.out())


@pytest.mark.parametrize(
    ("flags", "brief", "expected"),
    [
        ("down", "", f"trying again in 4 s {NO_BRIEF}Cannot reach the researcher: start it"),
        ("empty", "", f'"" <- emptied...{NO_BRIEF}...HTTP 200...it is blank)'),
        ("rename", "", f"<- was `message`...{NO_BRIEF}...HTTP 200...('message': Field required)"),
        ("slow", "", NO_BRIEF + "The researcher is too slow: increase A2A_TIMEOUT"),
        ("token", "", f"HTTP 401...{NO_BRIEF}The researcher says rejected: 'set the same A2A_TOK"),
        ("loop", "", "Round 1...Round 5...error: 5 rounds of calls were too few"),
        ("down --unguarded", FALSE, "invents a false answer...The model was told: A2A call failed"),
        ("token --unguarded", FALSE, "That brief has no research"),
        ("loop --unguarded", "", "Round 4...error: GraphRecursionError"),
    ],
)
def test_each_break(processes, model, flags, brief, expected):
    processes.warm = True
    demo = processes.run(*DEMO, "--break", *flags.split(), A2A_TOKEN="s3cret")
    assert shows(" ".join(demo.err().split()), expected), demo.err()
    assert "Broken on purpose: " in demo.err() and "Traceback" not in demo.err()
    assert demo.out().startswith(brief) and bool(demo.out()) == bool(brief)
    assert demo.returncode == (0 if brief else 1)
    assert demo.err().lower().endswith(f"exit code {demo.returncode}\n")
    assert model.requests == [] and "s3cret" not in demo.err()
    assert flags != "slow" or "completed" not in demo.err()
    assert max(map(len, demo.err().splitlines())) < 80
    assert_fits_a_screen(demo.err() + demo.out())

    command = rf'--break {flags}(?:"|; cd .*\n```\n\n```console)'
    in_the_docs = re.findall(rf"{command}\n([^$]+?)```", README + TUTORIAL)
    screen = " ".join(demo.err().replace("Brief:\n", "Brief:\n" + demo.out()).split())
    assert len(in_the_docs) == (flags in ("down", "down --unguarded", "rename"))
    assert all(shows(screen, " ".join(text.split())) for text in in_the_docs)


@posix_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_the_only_escapes_are_our_colours(model, tmp_path, no_color):
    hostile = "Otters \x1b[2J hold \x9b2J hands."
    model.script(calls(), hostile)
    reader, terminal = os.openpty()
    path = os.pathsep.join([str(ROOT), str(QUICK_START)])
    env = os.environ | {"NO_COLOR": no_color, "PYTHONPATH": path, "PYTHONUTF8": "1"}
    options = {"stdout": terminal, "stderr": terminal, "cwd": tmp_path, "env": env}
    with subprocess.Popen([sys.executable, *DEMO], **options) as demo:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):  # how Linux ends a terminal
            while chunk := os.read(reader, 4096):
                drawn += chunk
    os.close(reader)
    plain, colours = re.subn(r"\x1b\[\d+m", "", drawn.decode())
    assert demo.returncode == 0 and bool(colours) != bool(no_color)
    assert plain.count(r"\x1b[2J") == 2 and not re.search("[\x1b\x9b]", plain)


@posix_only
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_it_uses_the_configured_model_and_leaves_no_process(processes, model, name, code):
    model.script(calls(), model.hang)
    demo = processes.start(*DEMO)
    wait_until(lambda: len(model.requests) == 2)
    demo.send_signal(getattr(signal, name))
    assert demo.wait(20) == code and not re.search("Traceback|scripted", demo.err())
    assert shows(demo.err().splitlines()[0], "from your settings. --stand-in")
    wait_until(lambda: is_gone(researcher_pid(demo)), 20)


def test_the_stand_in_says_when_it_has_no_facts(stand_in):
    llm = ChatOpenAI(base_url=stand_in, api_key="none")
    assert llm.invoke("Who won in 1966?").content == NO_FACTS
    assert "".join(chunk.content for chunk in llm.stream("Pydantic?")).startswith("Pydantic checks")


def test_the_stand_in_writes_from_what_arrived(stand_in, peer, project):
    writer = project(RESEARCHER_URL=peer.url).writer_agent.writer_app
    assert writer.invoke({"messages": ["Write a brief on A2A."]})["messages"][-1].text == ANSWER
    assert peer.requests[0]["message"] == "What should I know about A2A?"


USER, RESULT = (
    {"role": "user", "content": "?"},
    {"role": "tool", "tool_call_id": "1", "content": BRIEF},
)
CALL = {"role": "assistant", "tool_calls": [{"id": "1"}]}


@pytest.mark.parametrize(
    ("messages", "status"),
    [
        ([USER, CALL, RESULT], 200),
        ([RESULT], 400),
        ([USER, RESULT], 400),
        ([USER, CALL], 400),
        ([USER, CALL, USER, RESULT], 400),
        ([USER, CALL, RESULT, RESULT], 400),
        ([], 400),
    ],
)
def test_the_stand_in_refuses_a_malformed_history(stand_in, messages, status):
    request = {"model": "any", "messages": messages}
    assert http.post(stand_in + "/chat/completions", json=request).status_code == status


def test_the_stand_in_prints_a_message_as_one_line_of_text(processes):
    port = free_port()
    stand_in = listening(processes.start("-m", "a2a_demo.model", "--port", port), port)
    request = {"model": "any", "messages": [USER | {"content": "a\n\x1b[2J" + "x" * 99}]}
    http.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=request)
    *_, title, asked, answered = stand_in.out().splitlines()
    assert title == "Request for the model any. Tools: none" and answered.startswith("  -> reply")
    assert asked.startswith(r"  user       a\n\x1b[2Jxx") and len(asked) == 79


@pytest.mark.parametrize("mark", ["[cut]", "[blank]"])
def test_a_mark_in_a_tools_result_is_only_text(stand_in, mark):
    request = {"model": "any", "messages": [USER, CALL, RESULT | {"content": f"Type {mark}."}]}
    response = http.post(stand_in + "/chat/completions", json=request)
    assert response.status_code == 200
    assert response.json()["choices"][0]["message"]["content"] == f"Type {mark}."


def test_the_stand_in_starts_with_no_lookup_of_a_name(monkeypatch):
    monkeypatch.delattr("socket.getfqdn")
    url = serve_in_background(lambda *_: (200, {}, b"here"))
    assert httpx.post(url, trust_env=False).text == "here"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a closed port reserved")
def test_no_free_port_is_given_twice():
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == 500 and not accepts(ports[0])
