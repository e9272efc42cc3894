"""The key of a user's own tool is in no log, no reply and no terminal."""

import json
import os
import shutil
from unittest import mock
from urllib.parse import quote

import httpx
import pytest
from fastapi.testclient import TestClient
from helpers import ASK, call, calls, graph_of, http, reply, run_file
from hypothesis import given
from hypothesis import strategies as st
from lessons import blocks_under, section, type_in
from processes import ROOT

KEY = "s3cr+t/k3y=="
TOOL = """
import httpx, os
def weather(query: str) -> str:
    "Look up the weather."
    key = os.environ["WEATHER_API_KEY"].strip()
    httpx.post("URL", params={"key": key}, json={}).raise_for_status()
TOOLS = [call_researcher.from_function(weather)]
"""
[REFERENCES_PROGRAM] = blocks_under("docs/reference.md", "The graphs", "python")


@pytest.fixture
def ours(model, edited_project, peer, monkeypatch):
    """A copy whose writer calls a weather service, which refuses the key in the URL."""
    monkeypatch.setenv("WEATHER_API_KEY", KEY + " \n")
    model.script(calls(call(name="weather")))
    peer.script(reply({}, 401))
    return edited_project("TOOLS = [call_researcher]", TOOL.replace("URL", peer.url))


def hides_the_key(text):
    return "key=***" in text and "in weather" in text and "s3cr" not in text


def test_the_servers_log(ours, host, caplog):
    url = host(ours.a2a_server.make_app(ours.writer_agent.writer_app, "writer", "Writes."))
    assert http.post(url, json=ASK).status_code == 502 and hides_the_key(caplog.text)


@pytest.mark.parametrize(
    "program",
    [["run_writer.py"], ["-m", "a2a_demo"], ["-c", REFERENCES_PROGRAM]],
    ids=lambda p: p[0],
)
def test_the_writers_traceback(ours, processes, program):
    shutil.copytree(ROOT / "a2a_demo", processes.folder / "a2a_demo")
    processes.warm = True
    ran = processes.run(*program)
    assert (ran.returncode, ran.out()) == (1, "") and hides_the_key(ran.err()), ran.err()


def test_the_web_apps_log(ours, tmp_path, caplog):
    type_in(tmp_path, section("docs/recipes.md", "The writer inside"))
    sent = TestClient(run_file("my_app.py", ours)["app"]).post("/brief?topic=otters")
    assert sent.status_code == 500 and hides_the_key(caplog.text)


def test_an_a2a_error_that_quotes_the_key(ours, host, caplog):
    def step(state):
        raise ours.envelope.A2AError(f"no weather at /?key={KEY}")

    sent = http.post(host(ours.a2a_server.make_app(graph_of(step), "mine", "?")), json=ASK)
    assert sent.json()["message"] == "no weather at /?key=***" and "s3cr" not in caplog.text


@given(st.text("aZ9+/=&@%' \"<\\é", min_size=6), st.sampled_from(["", " ", "\r\n"]))
def test_each_spelling_of_a_key(hide, middle, end):
    key = f"k{middle}y"
    in_urls = [httpx.URL(f"http://x/?{key}").query, httpx.URL(params={"": key}).query[1:]]
    printed = [repr(key)[1:-1], json.dumps(key, ensure_ascii=False)[1:-1]]
    with mock.patch.dict(os.environ, WEATHER_API_KEY=key + end):
        for spelling in [key, quote(key), *printed, *map(bytes.decode, in_urls)]:
            assert hide(f"({spelling})") == "(***)"


def test_a_key_of_several_lines_in_a_printed_dict(hide):
    with mock.patch.dict(os.environ, PRIVATE_KEY="line one\nline two"):
        assert hide(str({"key": "line one\nline two"})) == "{'key': '***'}"


@pytest.mark.parametrize("gap", ["\\n", "\\/", '\\"', "\\\\n", "\n"])
def test_a_long_key_whole_and_cut_near_its_end(processes, gap):
    """A pattern that can match a backslash in two ways would never end, so this uses a process."""
    key = gap.join(f"{line:02}" + "Ab+9" * 15 for line in range(50))
    program = """
import json, os, settings
key = os.environ["PRIVATE_KEY"]
for spelling in (key, repr(key)[1:-1], json.dumps(key)[1:-1]):
    settings.hide_secrets(spelling[:-9])
    print(settings.hide_secrets(spelling))"""
    processes.warm = True
    assert processes.run("-c", program, PRIVATE_KEY=key).out().split() == ["***"] * 3


@pytest.fixture
def hide(project):
    return project().settings.hide_secrets


@pytest.mark.parametrize(
    ("env", "shown"),
    [
        ({"A_TOKEN": "12345678"}, "***-abc"),
        ({"A_SECRET": "12345678"}, "***-abc"),
        ({"a_password": "12345678"}, "***-abc"),
        ({"A_KEY": "12345678", "B_KEY": "12345678-abc"}, "***"),
        ({"A_KEY": "1234567 "}, "12345678-abc"),
        ({"MONKEY": "12345678", "A_KEY_FILE": "12345678"}, "12345678-abc"),
    ],
)
def test_which_values_are_secrets(hide, env, shown):
    with mock.patch.dict(os.environ, env):
        assert hide("12345678-abc") == shown
