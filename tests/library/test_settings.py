"""Settings as people really write them, and Python as people really run it."""

import asyncio
import os
import re
import runpy
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from helpers import ANSWER
from processes import ROOT
from released import researcher_app

from a2a_common.errors import A2AError
from a2a_common.model import chat_model
from a2a_common.settings import Settings, settings
from a2a_demo.serving import free_port

QUESTION = {"messages": [("user", "Why?")]}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The environment of a new process whose `.env` holds these bytes."""
    monkeypatch.chdir(tmp_path)

    def load(content, **shell):
        if content is not None:
            (tmp_path / ".env").write_bytes(content)
        with mock.patch.dict(os.environ, shell):
            runpy.run_path(ROOT / "a2a_common/settings.py", run_name="a2a_common.again")
            return dict(os.environ)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "line",
    ["A2A_TOKEN=abc", 'A2A_TOKEN="abc"', "export A2A_TOKEN='abc'", " A2A_TOKEN = abc  # note"],
)
def test_dot_env_as_people_save_it(load, encoding, line):
    env = load(f"{line}\r\n\r\n# café\r\nLANGSMITH_PROJECT=mine\r\n".encode(encoding))
    assert (env["A2A_TOKEN"], env["LANGSMITH_PROJECT"]) == ("abc", "mine")


def test_the_shell_wins_unless_it_is_blank(load):
    env = load(
        b"A2A_TOKEN=file\nOPENAI_MODEL=file\nA2A_TIMEOUT=", A2A_TOKEN="shell", OPENAI_MODEL=" "
    )
    assert (env["A2A_TOKEN"], env["OPENAI_MODEL"]) == ("shell", "file")
    assert "A2A_TIMEOUT" not in env


def test_a_folder_named_dot_env_is_passed_over(load, tmp_path):
    (tmp_path / ".env").mkdir()
    assert load(None) == dict(os.environ)


def test_the_example_file_names_each_setting_and_changes_none(load):
    example = (ROOT / ".env.example").read_bytes()
    assert load(example) == dict(os.environ)
    assert all(f"\n{name.upper()}=".encode() in example for name in Settings.model_fields)


@pytest.mark.parametrize(
    ("name", "value", "form"),
    [
        ("A2A_TIMEOUT", "30s", "seconds"),
        ("A2A_TIMEOUT", "-5", "seconds"),
        ("A2A_TIMEOUT", "inf", "seconds"),
        ("OPENAI_TEMPERATURE", "0,7", "from 0 to 2"),
        ("OPENAI_TEMPERATURE", "-1", "from 0 to 2"),
        ("OPENAI_TEMPERATURE", "70", "from 0 to 2"),
        ("OPENAI_USE_RESPONSES_API", "auto", "true or false"),
        ("RESEARCHER_URL", "localhost:8000", "http://127.0.0.1:8000/a2a"),
        ("RESEARCHER_URL", "http://localhost:99999/a2a", "http://127.0.0.1:8000/a2a"),
        ("OPENAI_BASE_URL", "localhost:11434/v1", "http://127.0.0.1:11434/v1"),
        ("OPENAI_API_KEY", "“sk-private”", "ASCII"),
        ("A2A_TOKEN", "pri\nvate", "ASCII"),
    ],
)
def test_a_bad_value_is_named_and_not_shown(monkeypatch, name, value, form):
    monkeypatch.setenv(name, value)
    with pytest.raises(A2AError, match=f"^{name} must be .*{form}") as raised:
        settings()
    assert value not in str(raised.value)


def test_spaces_and_a_trailing_slash_are_dropped(monkeypatch):
    monkeypatch.setenv("RESEARCHER_URL", " http://localhost:8000/a2a/ ")
    monkeypatch.setenv("A2A_TOKEN", "private\n")
    monkeypatch.setenv("A2A_TIMEOUT", " ")
    env = settings()
    assert (env.researcher_url, env.a2a_timeout) == ("http://localhost:8000/a2a", 120)
    assert env.a2a_token == "private" and "private" not in repr(env)


@pytest.mark.parametrize("name", ["OPENAI_API_BASE", "OPENAI_PROXY", "HTTP_PROXY", "ALL_PROXY"])
def test_a_stray_setting_does_not_divert_a_local_model(model, monkeypatch, name):
    scheme = "socks5" if name == "ALL_PROXY" else "http"
    monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{free_port()}")
    assert researcher_app.invoke(QUESTION)["messages"][-1].content == ANSWER


def test_a_key_set_late_is_used_by_the_next_call(model, monkeypatch):
    researcher_app.invoke(QUESTION)
    monkeypatch.setenv("OPENAI_API_KEY", "late")
    researcher_app.invoke(QUESTION)
    assert model.headers[1]["authorization"] == "Bearer late"


@pytest.mark.parametrize(
    ("name", "setting", "sent"),
    [
        ("", "", None),
        ("llama3", "0.7", 0.7),
        ("o1", "", None),
        ("gpt-5-pro", "", None),
        ("qwen3", "0", 0),
    ],
)
def test_temperature(model, monkeypatch, name, setting, sent):
    monkeypatch.setenv("OPENAI_MODEL", name)
    monkeypatch.setenv("OPENAI_TEMPERATURE", setting)
    researcher_app.invoke(QUESTION)
    assert model.requests[0].get("temperature") == sent and model.refused == []


def test_loops_and_threads(model, tool):
    def invoke(_=None):
        return [
            researcher_app.invoke(QUESTION)["messages"][-1].content,
            tool.invoke({"query": "?"}),
        ]

    async def notebook():
        state = await researcher_app.ainvoke(QUESTION)
        return [state["messages"][-1].content, await tool.ainvoke({"query": "?"}), *invoke()]

    assert asyncio.run(notebook()) == asyncio.run(notebook()) == [ANSWER] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(invoke, range(8))) == [[ANSWER] * 2] * 8


@pytest.mark.parametrize("padding", [b"", b"\n"])
@pytest.mark.parametrize(
    "start", [b"A2A_TOKEN=abc\n", (ROOT / ".env.example").read_bytes()], ids=["short", "long"]
)
def test_utf_16_appended_to_utf_8_is_refused(load, capsys, start, padding):
    """What Windows PowerShell's `>>` leaves behind."""
    with pytest.raises(SystemExit):
        load(start + padding + "OPENAI_MODEL=big\r\n".encode("utf-16-le"))
    assert "save it again as UTF-8" in capsys.readouterr().err


def test_a_stale_certificate_file_is_named(model, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "gone.pem")
    with pytest.raises(A2AError, match="SSL_CERT_FILE"):
        researcher_app.invoke(QUESTION)


def test_a_key_alone_means_openai(model, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    monkeypatch.setenv("OPENAI_API_BASE", model.url)
    assert chat_model().root_async_client.base_url == "https://api.openai.com/v1/"
    assert chat_model().model_name == "gpt-5.4-mini"
    if chat_model().profile.get("status") == "deprecated":
        warnings.warn("langchain-openai marks the default model as deprecated", stacklevel=1)


def test_every_server_has_the_same_default_model(model):
    researcher_app.invoke(QUESTION)
    assert model.requests[0]["model"] == "gpt-5.4-mini"


@pytest.mark.parametrize(
    "text",
    [
        'A2A_TOKEN="s3cret',
        "A2A_TOKEN='s3cret\nOPENAI_MODEL=big",
        'A2A_TOKEN="s3cret\nOPENAI_MODEL="big"',
        'OTHER="open\nA2A_TOKEN="s3cret"',
        "A2A_TOKEN: s3cret",
        "A2A_TOKEN:s3cret",
        "set A2A_TOKEN=s3cret",
    ],
)
def test_a_setting_that_cannot_be_read_stops_the_start(load, capsys, text):
    with pytest.raises(SystemExit, match="2"):
        load(text.encode())
    shown = capsys.readouterr().err
    assert re.search("cannot read .*A2A_TOKEN", shown) and "s3cret" not in shown


def test_another_programs_line_is_passed_over(load):
    assert load(b"source other.sh\nA2A_TOKEN=abc")["A2A_TOKEN"] == "abc"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused(load, capsys, encoding):
    with pytest.raises(SystemExit, match="2"):
        load("A2A_TOKEN=abc # café".encode(encoding))
    assert capsys.readouterr().err == "error: cannot read .env: save it again as UTF-8\n"


def test_a_token_that_looks_like_another_encoding(load):
    assert load(rb"A2A_TOKEN='?XO7vq4t{$\|^B'")["A2A_TOKEN"] == r"?XO7vq4t{$\|^B"


@pytest.mark.parametrize(
    ("shell", "key"),
    [
        ({"OPENAI_API_KEY": "openais"}, "gateways"),
        ({"OPENAI_BASE_URL": "http://other/v1"}, None),
        ({"OPENAI_BASE_URL": "http://other/v1", "OPENAI_API_KEY": "others"}, "others"),
    ],
)
def test_a_server_gets_only_its_own_key(load, shell, key):
    saved = b"OPENAI_BASE_URL=http://gateway/v1\nOPENAI_API_KEY=gateways"
    assert load(saved, **shell).get("OPENAI_API_KEY") == key
