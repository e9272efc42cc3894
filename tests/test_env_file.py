"""settings.py: settings as people really save and type them."""

import os
import runpy
import shutil
import sys
import threading
from unittest import mock

import httpx
import pytest
from dotenv import load_dotenv
from helpers import ANSWER, ASK, http, says
from hypothesis import given
from hypothesis import strategies as st
from processes import ROOT, posix_only

from a2a_demo.serving import free_port

URL, OTHER_URL = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
NO_KEY = f"OPENAI_BASE_URL={URL}\n".encode()
GATEWAY = NO_KEY + b"OPENAI_API_KEY=gateways-key\n"
TEMPLATE = (ROOT / ".env.example").read_bytes()


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The settings of a new process whose `.env` holds these bytes."""
    monkeypatch.chdir(tmp_path)

    def load(content=b"", **shell):
        if content is not None:
            (tmp_path / ".env").write_bytes(content)
        with mock.patch.dict(os.environ, shell):
            return runpy.run_path(str(ROOT / "settings.py")) | {"env": dict(os.environ)}

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "line",
    ["A2A_TOKEN=abc", 'A2A_TOKEN="abc"', "export A2A_TOKEN='abc'", " A2A_TOKEN = abc  # note"],
)
def test_a_file_as_people_save_it(load, encoding, line):
    loaded = load(f"{line}\r\n\r\n# café\r\nLANGSMITH_PROJECT=mine\r\n".encode(encoding))
    assert (loaded["TOKEN"], loaded["env"]["LANGSMITH_PROJECT"]) == ("abc", "mine")


def test_a_token_that_looks_like_another_encoding(load):
    assert load(rb"A2A_TOKEN='?XO7vq4t{$\|^B'")["TOKEN"] == r"?XO7vq4t{$\|^B"


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126, exclude_characters="'\\$`")))
def test_any_token_in_quotes_arrives_whole(load, token):
    assert load(f"A2A_TOKEN='{token}'\n".encode())["TOKEN"] == token


@pytest.mark.parametrize(
    "content",
    [
        "A2A_TOKEN=s3cret".encode("utf-16"),
        "A2A_TOKEN=s3cret # café".encode("cp1252"),
        b"OPENAI_MODEL=big\n" + "A2A_TOKEN=s3cret\r\n".encode("utf-16-le"),
        b"OPENAI_MODEL=big\n" + "A2A_TOKEN=s3cret".encode("utf-16-le"),
        b'A2A_TOKEN="s3cret',
        b"A2A_TOKEN: s3cret",
        b"A2A_TOKEN:s3cret",
        b"set A2A_TOKEN=s3cret",
        b"OPENAI_BASE_URL http://gateway/v1\nOPENAI_API_KEY=s3cret",
    ],
)
def test_a_file_that_cannot_be_read_stops_the_start(load, capsys, content):
    with pytest.raises(SystemExit, match="2"):
        load(content)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: cannot read .env") and "s3cret" not in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("A2A_TIMEOUT", "30s"),
        ("A2A_TIMEOUT", "-5"),
        ("A2A_TIMEOUT", "inf"),
        ("A2A_TIMEOUT", "nan"),
        ("OPENAI_TEMPERATURE", "0,7"),
        ("OPENAI_TEMPERATURE", "70"),
        ("OPENAI_TEMPERATURE", "-1"),
        ("OPENAI_USE_RESPONSES_API", "auto"),
        ("RESEARCHER_URL", "localhost:8000"),
        ("OPENAI_BASE_URL", "http://localhost:99999/v1"),
        ("OPENAI_API_KEY", "“sk-private”"),
        ("A2A_TOKEN", "pri\nvate"),
        ("A2A_TOKEN", "$(openssl rand -hex 16)"),
        ("A2A_TOKEN", "`openssl rand -hex 16`"),
    ],
)
def test_a_wrong_value_is_named_and_not_shown(load, capsys, name, value):
    with pytest.raises(SystemExit, match="2"):
        load(f'{name}="{value}"'.encode())
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: {name} is wrong. ") and value not in line


def test_a_file_that_you_may_not_read(load, capsys):
    with (
        mock.patch("pathlib.Path.read_text", side_effect=PermissionError),
        pytest.raises(SystemExit),
    ):
        load(GATEWAY)
    assert "permissions" in capsys.readouterr().err


def test_a_value_that_expands_to_nothing_is_not_set(load):
    assert "LANGSMITH_PROJECT" not in load(b"LANGSMITH_PROJECT=${NO_SUCH_NAME}")["env"]


def test_openais_own_url_with_a_slash_is_still_openai(load):
    assert load(b"OPENAI_BASE_URL=https://api.openai.com/v1/")["USE_RESPONSES_API"] is True


def test_the_shell_wins_unless_it_is_blank(load):
    loaded = load(b"A2A_TOKEN=file\nOPENAI_MODEL=file", A2A_TOKEN=" shell\n", OPENAI_MODEL=" ")
    assert (loaded["TOKEN"], loaded["MODEL"]) == ("shell", "file")


@pytest.mark.parametrize(
    ("saved", "shell", "key"),
    [
        (GATEWAY, {"OPENAI_API_KEY": "openais-key"}, "gateways-key"),
        (GATEWAY, {"OPENAI_BASE_URL": OTHER_URL}, ""),
        (GATEWAY, {"OPENAI_BASE_URL": OTHER_URL, "OPENAI_API_KEY": "its-key"}, "its-key"),
        (GATEWAY, {"OPENAI_BASE_URL": URL}, "gateways-key"),
        (GATEWAY, {"OPENAI_BASE_URL": URL + "/ "}, "gateways-key"),
        (NO_KEY, {"OPENAI_API_KEY": "openais-key"}, ""),
        (NO_KEY.replace(b"BASE_URL", b"API_BASE"), {"OPENAI_API_KEY": "openais-key"}, ""),
        (NO_KEY + b"OPENAI_API_KEY=${OPENAI_API_KEY}", {"OPENAI_API_KEY": "its-key"}, "its-key"),
        (b"OPENAI_API_KEY=openais-key", {"OPENAI_BASE_URL": URL}, ""),
        (TEMPLATE, {"OPENAI_API_KEY": "openais-key"}, "openais-key"),
    ],
)
def test_a_server_gets_only_its_own_key(load, saved, shell, key):
    assert load(saved, **shell)["API_KEY"] == key


@pytest.mark.parametrize("saved", [GATEWAY.replace(b"BASE_URL", b"API_BASE"), GATEWAY + TEMPLATE])
def test_a_gateways_key_never_goes_to_openai(load, saved):
    loaded = load(saved)
    assert (loaded["BASE_URL"], loaded["API_KEY"]) == (URL, "gateways-key")


@pytest.mark.parametrize(("saved", "key"), [(GATEWAY, "gateways-key"), (NO_KEY, "")])
def test_an_early_load_dotenv_does_not_send_the_shells_key(load, tmp_path, saved, key):
    (tmp_path / ".env").write_bytes(saved)
    with mock.patch.dict(os.environ, OPENAI_API_KEY="openais-key"):
        load_dotenv(".env")
        loaded = load(saved)
    assert (loaded["BASE_URL"], loaded["API_KEY"]) == (URL, key)


@pytest.mark.parametrize(
    ("saved", "program", "shell", "key"),
    [
        (GATEWAY, "load_dotenv()", {}, "gateways-key"),
        (NO_KEY, "load_dotenv()", {}, ""),
        (GATEWAY, "", {}, "shells-key"),
        (b"OPENAI_API_KEY=files-key", "", {}, "shells-key"),
        (GATEWAY, "load_dotenv()", {"OPENAI_BASE_URL": OTHER_URL}, "shells-key"),
        (GATEWAY.decode().encode("utf-16"), "", {}, "shells-key"),
        (NO_KEY + b"OPENAI_API_KEY=shells-key", "", {}, "shells-key"),
        (GATEWAY, "load_dotenv(override=True)", {}, "gateways-key"),
        (b"OPENAI_API_KEY=files-key", "", {"OPENAI_API_KEY": ""}, ""),
    ],
)
@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_program_that_runs_from_another_folder(
    processes, has_its_own, saved, program, shell, key
):
    if has_its_own:
        (processes.folder / ".env").write_text("A2A_TOKEN=s3cret")
    (mine := processes.folder / "mine").mkdir()
    shutil.copy(ROOT / "settings.py", mine)
    (mine / ".env").write_bytes(saved)
    code = f"from dotenv import load_dotenv\n{program}\nimport settings\nprint(settings.API_KEY)"
    (mine / "app.py").write_text(code)
    assert (
        processes.run("mine/app.py", **{"OPENAI_API_KEY": "shells-key"} | shell).out() == key + "\n"
    )


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--env-file", ".env"], {}),
        (["--env-file", "prod.env"], {}),
        (["--env-file=prod.env", "--reload"], {}),
        ([], {"UVICORN_ENV_FILE": "prod.env"}),
    ],
)
def test_uvicorns_env_file_does_not_send_the_shells_key(processes, provider, flags, env):
    provider.script(says(ANSWER))
    saved = f"OPENAI_BASE_URL={provider.url}/v1\nOPENAI_API_KEY=gateways-key"
    (processes.folder / (".env" if ".env" in flags else "prod.env")).write_text(saved)
    processes.warm = "--reload" not in flags  # that flag starts Python by itself
    server = processes.serve(*flags, OPENAI_API_KEY="openais-key", **env)
    assert http.post(server.url + "/a2a", json=ASK).status_code == 200
    assert provider.headers[0]["authorization"] == "Bearer gateways-key"


@pytest.fixture
def with_prod(load, tmp_path, monkeypatch):
    """The settings after `uvicorn --env-file prod.env`, which calls `load_dotenv`."""
    monkeypatch.setattr(sys, "argv", ["uvicorn", "a2a_server:app", "--env-file", "prod.env"])

    def run(prod, saved=b"", **shell):
        (tmp_path / "prod.env").write_bytes(prod)
        with mock.patch.dict(os.environ, shell):
            load_dotenv("prod.env")
            return load(saved)

    return run


@pytest.mark.parametrize(
    ("prod", "saved", "key"),
    [
        (NO_KEY + b"OPENAI_API_KEY=prods-key", GATEWAY, "prods-key"),
        (NO_KEY, GATEWAY, "gateways-key"),
        (NO_KEY, b"OPENAI_API_KEY=openais-key", ""),
    ],
)
@pytest.mark.parametrize("shell", [{}, {"OPENAI_API_KEY": "shells-key"}])
def test_the_first_file_with_a_key_for_the_server_wins(with_prod, prod, saved, key, shell):
    loaded = with_prod(prod, saved + b"\nA2A_TOKEN=s3cret", **shell)
    assert (loaded["BASE_URL"], loaded["API_KEY"], loaded["TOKEN"]) == (URL, key, "s3cret")


@pytest.mark.parametrize("saved", [NO_KEY, GATEWAY, GATEWAY.replace(b"BASE_URL", b"API_BASE")])
@pytest.mark.parametrize("prod", [b"", TEMPLATE])
def test_a_key_alone_does_not_run_on_the_server_in_dot_env(with_prod, capsys, prod, saved):
    prod += b"OPENAI_API_KEY=prods-key"
    with pytest.raises(SystemExit, match="2"):
        with_prod(prod, saved)
    [line] = capsys.readouterr().err.splitlines()
    assert "put OPENAI_BASE_URL beside the key" in line and "prods-key" not in line

    for url in (URL, OTHER_URL):  # a server from the shell still wins
        assert with_prod(prod, saved, OPENAI_BASE_URL=url)["BASE_URL"] == url
    assert with_prod(b"OPENAI_MODEL=big", saved)["BASE_URL"] == URL
    mended = with_prod(prod + b"\nOPENAI_BASE_URL=https://api.openai.com/v1", saved)
    assert (mended["AT_OPENAI"], mended["API_KEY"]) == (True, "prods-key")


def test_a_script_whose_env_file_is_dot_env_itself(load, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mine.py", "--env-file", ".env"])
    assert load(GATEWAY)["API_KEY"] == "gateways-key"


def test_openais_key_comes_from_the_shell_then_prod_then_dot_env(with_prod):
    prod, dev = b"OPENAI_API_KEY=prod", b"OPENAI_API_KEY=dev"
    loads = [
        with_prod(prod, dev, OPENAI_API_KEY="shell"),
        with_prod(prod, dev),
        with_prod(b"", dev),
    ]
    assert [loaded["API_KEY"] for loaded in loads] == ["shell", "prod", "dev"]


A_PLACE = st.tuples(st.sampled_from([None, URL, OTHER_URL]), st.booleans())


@given(st.fixed_dictionaries({"shell": A_PLACE, "prod": A_PLACE, "dev": A_PLACE}))
def test_no_key_ever_goes_to_another_server(with_prod, places):
    """Each place may name a server, and may have a key. Its key is its own name."""

    def values(name):
        url, has_key = places[name]
        both = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": name if has_key else None}
        return {setting: value for setting, value in both.items() if value}

    def file(name):
        return "".join(f"{setting}={value}\n" for setting, value in values(name).items()).encode()

    if places["prod"] == (None, True) and places["dev"][0] and not places["shell"][0]:
        with pytest.raises(SystemExit, match="2"):
            with_prod(file("prod"), file("dev"), **values("shell"))
        return
    loaded = with_prod(file("prod"), file("dev"), **values("shell"))
    if key := loaded["API_KEY"]:
        assert loaded["BASE_URL"] == (places[key][0] or loaded["OPENAI_URL"])


@pytest.mark.parametrize("key", ["prods-key", ""])
def test_a_loader_of_your_own_that_overrides_the_shell(load, tmp_path, key):
    (tmp_path / "prod.env").write_bytes(NO_KEY + f"OPENAI_API_KEY={key}".encode())
    with mock.patch.dict(os.environ, OPENAI_API_KEY="shells-key"):
        load_dotenv("prod.env", override=True)
        assert load(b"OPENAI_API_KEY=openais-key")["API_KEY"] == key


def test_a_bad_line_in_uvicorns_file_is_named(with_prod, capsys):
    with pytest.raises(SystemExit, match="2"):
        with_prod(b"OPENAI_BASE_URL http://gateway/v1\nOPENAI_API_KEY=s3cret")
    assert "error: cannot read prod.env near line 1" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [["--help"], ["--env", "prod.env"], ["--env-file"]])
def test_another_programs_flags_are_left_to_it(load, tmp_path, monkeypatch, flags):
    (tmp_path / "prod.env").write_bytes(b"not a setting")
    monkeypatch.setattr(sys, "argv", ["mine.py", *flags])
    assert load(GATEWAY)["API_KEY"] == "gateways-key"


@posix_only
def test_a_named_pipe_is_read_once(processes, tmp_path):
    """Password managers make `.env` a pipe. A second read would wait for ever here."""
    shutil.copy(ROOT / "settings.py", tmp_path)
    os.mkfifo(pipe := tmp_path / ".env")
    threading.Thread(target=pipe.write_text, args=["A2A_TOKEN=s3cret"], daemon=True).start()
    (tmp_path / "app.py").write_text("import settings; print(settings.TOKEN)")
    assert processes.run("app.py", "--env-file", ".env").out() == "s3cret\n"


def test_a_folder_with_the_name_dot_env_is_ignored(load, tmp_path):
    (tmp_path / ".env").mkdir()  # some people give their virtual environment that name
    assert "OPENAI_API_KEY" not in load(None)["env"]


def test_a_file_that_notepad_has_renamed(project, tmp_path, capsys):
    (tmp_path / ".env.txt").write_bytes(GATEWAY)
    with pytest.raises(SystemExit, match="2"):
        project()
    assert capsys.readouterr().err == "error: rename .env.txt to .env\n"


def test_the_example_file_gives_the_defaults(load):
    loaded = load(TEMPLATE)
    names = ["MODEL", "TEMPERATURE", "TIMEOUT", "HAS_MODEL", "USE_RESPONSES_API"]
    assert [loaded[name] for name in names] == ["gpt-5.4-mini", None, 120, False, True]


def test_another_server_has_the_same_default_model(load):
    loaded = load(GATEWAY, A2A_MODELS="a, b", RESEARCHER_URL=" http://localhost:8000/a2a/ ")
    assert (loaded["MODELS"], loaded["USE_RESPONSES_API"]) == (["gpt-5.4-mini", "a", "b"], False)
    assert loaded["RESEARCHER_URL"] == "http://localhost:8000/a2a"


@pytest.mark.parametrize(
    ("key", "shown"),
    [("ollama", "ollama has no key-12345"), ("key-12345", "ollama has no ***")],
)
def test_a_secret_is_hidden_but_a_placeholder_is_not(load, key, shown):
    assert load(OPENAI_API_KEY=key)["hide_secrets"]("ollama has no key-12345") == shown


def test_a_proxy_is_used_only_for_other_machines(project, peer):
    tool = project(HTTP_PROXY=f"http://127.0.0.1:{free_port()}", RESEARCHER_URL=peer.url)
    assert tool.writer_tools.call_researcher.invoke("?") == ANSWER

    far = "http://far.invalid/a2a"
    tool = project(HTTP_PROXY=peer.url, RESEARCHER_URL=far)
    assert tool.writer_tools.call_researcher.invoke("?") == ANSWER and peer.paths[-1] == far


@pytest.mark.parametrize(
    ("proxies", "skipped"),
    [
        ({}, None),
        ({"http": URL, "no": "*"}, None),
        ({"http": URL, "no": "example.com"}, "localhost,127.0.0.1,::1,example.com"),
    ],
)
def test_your_own_proxy_settings_stay(load, proxies, skipped):
    with mock.patch("urllib.request.getproxies", return_value=proxies):
        env = {name.lower(): value for name, value in load()["env"].items()}
    assert env.get("no_proxy") == skipped


def test_even_a_short_token_is_hidden(load):
    assert load(A2A_TOKEN="sesame")["hide_secrets"]("got Bearer sesame") == "got Bearer ***"


def test_the_ipv6_loopback_skips_the_proxy(project, peer):
    tools = project(HTTP_PROXY=peer.url, A2A_TOKEN="s3cret").writer_tools
    with pytest.raises(httpx.ConnectError):  # nobody listens there, but the proxy would answer
        tools.client.post(f"http://[::1]:{free_port()}/a2a", json={})
    assert peer.requests == []
