"""Both parts of the tutorial can be followed, and one command writes their files."""

import re
import shutil
import sys
from itertools import pairwise

import pytest
from helpers import envelope, http, reply
from lessons import (
    PART_TWO,
    TUTORIAL,
    Learner,
    PowerShellLearner,
    blocks_in,
    code_in,
    files_in,
    type_in,
)
from processes import ROOT

from a2a_demo import tutorial


def typed(folder, step):
    folder.mkdir(exist_ok=True)
    for kind, text in blocks_in((TUTORIAL + PART_TWO).split(f"## Step {step + 1}:")[0]):
        type_in(folder, kind, text)
    return files_in(folder)


@pytest.fixture
def command(monkeypatch):
    def run(*args):
        monkeypatch.setattr(sys, "argv", ["tutorial", *map(str, args)])
        tutorial.main()

    return run


def test_the_minimal_example_is_the_files_after_step_6(tmp_path):
    files = typed(tmp_path, 6)
    assert files == files_in(ROOT / "examples/minimal")
    assert set(files) == {"envelope.py", *files_in(ROOT)}
    assert "a2a_server" not in files["writer_tools.py"]


def test_part_one_can_be_followed(processes):
    learner = Learner(processes)
    learner.follow(TUTORIAL)
    learner.run("OPENAI_MODEL=stand-in-loop python run_writer.py")
    assert learner.new_in(2).count("'writer' asks") == 4  # as step 5 says


needs_pwsh = pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell 7")


@needs_pwsh
def test_part_one_can_be_followed_in_powershell(processes):
    PowerShellLearner(processes).follow(TUTORIAL)
    assert len(files_in(processes.folder)) == 6


@pytest.mark.parametrize("who", [Learner, pytest.param(PowerShellLearner, marks=needs_pwsh)])
def test_part_two_can_be_followed_and_ends_at_the_project(processes, who):
    learner = who(processes)
    for kind, text in blocks_in(TUTORIAL):  # part one, without its runs
        if kind in ("python", "diff"):
            learner.follow(f"```{kind}\n{text}```")
    learner.follow("```sh\npython -m a2a_demo.model --port 8001```")
    learner.follow("```sh\nuvicorn a2a_server:app --port 8000 --reload```")

    step_7, busy, edits, retried, the_rest = re.split(
        "(?=## Step 8|### Try again|Now ask only once|### Your tool waits too long)", PART_TWO
    )
    learner.follow(step_7)
    [trace_id] = re.findall(r"\[\w{9}\]", learner.last.out())
    assert learner.new_in(2).count(trace_id) == 2
    learner.follow(busy * 2 + edits + retried * 2 + the_rest)  # step 8 works the second time too
    assert code_in(processes.folder) == code_in(ROOT)


def test_each_excerpt_in_part_two_is_in_the_script_that_the_learner_then_has(tmp_path):
    typed(tmp_path, 6)
    excerpts = 0
    for kind, text in blocks_in(PART_TWO):
        type_in(tmp_path, kind, text)
        if kind == "python":
            excerpts += 1
            assert any(text in code for code in files_in(tmp_path).values()), text
    assert excerpts == 5


@pytest.mark.parametrize("name", ["writer_agent.py", "run_writer.py"])
def test_step_10s_tables_quote_both_scripts(name):
    table = PART_TWO.split(f"| In your `{name}`")[1].split("\n\n")[0]
    rows = [row.split("|")[1:3] for row in table.splitlines()[2:]]
    assert len(rows) > 4
    for row in rows:
        for cell, folder in zip(row, [ROOT / "examples/minimal", ROOT], strict=True):
            for code in re.findall("`(.*?)`", cell):
                assert code in files_in(folder)[name]


def test_each_command_that_powershell_cannot_run_has_a_form_for_it():
    for (kind, command), (next_kind, form) in pairwise(blocks_in(TUTORIAL + PART_TWO)):
        if kind == "sh" and re.match(r"curl |[A-Z0-9_]+=", command):
            assert next_kind == "powershell", command
            for name, value in re.findall(r"\b([A-Z0-9_]+)=(\S+) ", command):
                assert f'$env:{name} = "{value}"' in form and f"$env:{name} = $null" in form


def test_each_step_ends_with_one_question():
    steps = re.findall(r"(?ms)^## Step \d+:(.*?)(?=^## )", TUTORIAL + PART_TWO)
    assert [step.count("**Question:**") for step in steps] == [1] * 10
    assert all(step.strip().endswith("</details>") for step in steps)


HANDLE = "call_researcher.handle_tool_error"
MISTAKES = {
    "a pasted plus": (f"+{HANDLE}", [], "SyntaxError"),
    "indented": (f"    {HANDLE}", [], "ToolException"),
    "with an s": (f"{HANDLE}s", [], 'has no field "handle_tool_errors"'),
    "no quotes": (HANDLE, ["What", "is", "A2A?"], "The stand-in has no facts on that"),
}


@pytest.mark.parametrize(("line", "words", "shown"), MISTAKES.values(), ids=MISTAKES)
def test_a_usual_mistake_shows_what_the_page_says(
    processes, stand_in, researcher_url, line, words, shown
):
    code = typed(processes.folder, 6)["writer_tools.py"]
    (processes.folder / "writer_tools.py").write_text(code.replace(HANDLE, line))
    url = researcher_url if words else researcher_url + "/wrong"
    writer = processes.run("run_writer.py", *words, PYTHONPATH="", RESEARCHER_URL=url)
    assert shown in "".join(writer.err().splitlines()[-3:]) and f"`{shown}`" in TUTORIAL


@pytest.mark.parametrize("answer", [envelope(" \n"), reply(b"<html>"), envelope(http=500)], ids=str)
def test_the_finished_files_refuse_other_bad_replies(processes, stand_in, peer, answer):
    typed(processes.folder, 6)
    peer.script(answer)
    writer = processes.run("run_writer.py", PYTHONPATH="", RESEARCHER_URL=peer.url)
    assert (writer.returncode, writer.out()) == (1, "") and "Traceback" not in writer.err()


@pytest.mark.parametrize("step", range(1, 11))
def test_the_command_writes_what_a_learner_types(command, tmp_path, step):
    command(tmp_path / "new" / "folder", "--step", step)
    typed(tmp_path / "typed", step)
    assert code_in(tmp_path / "new/folder") == code_in(tmp_path / "typed")
    assert (tmp_path / "new/folder/.env").exists() == (step > 6)


def test_the_command_overwrites_nothing_unasked(command, tmp_path):
    command(tmp_path, "--step", 1)
    command(tmp_path, "--step", 2)  # a file that is the same is no obstacle
    (tmp_path / "envelope.py").write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(SystemExit, match=re.escape("differ: envelope.py. Add --overwrite")):
        command(tmp_path)
    assert files_in(tmp_path) == before
    command(tmp_path, "--overwrite")
    assert files_in(tmp_path) == typed(tmp_path / "typed", 6)


def test_the_command_names_a_folder_that_cannot_be_made(command, tmp_path):
    (tmp_path / "a-file").touch()
    with pytest.raises(SystemExit, match="error: .*a-file"):
        command(tmp_path / "a-file")


def test_the_command_spares_the_projects_own_scripts(command, tmp_path):
    (tmp_path / "a2a_common").mkdir()
    with pytest.raises(SystemExit, match="holds the project"):
        command(tmp_path, "--overwrite")
    assert files_in(tmp_path) == {}


def test_a_learner_who_is_lost_in_step_7_is_told_which_step_works(command, tmp_path):
    command(tmp_path)
    (tmp_path / "a2a_common").mkdir()
    with pytest.raises(SystemExit, match="use --step 7"):
        command(tmp_path, "--step", 6, "--overwrite")
    command(tmp_path, "--step", 7, "--overwrite")
    assert "guarded_router" in (tmp_path / "a2a_server.py").read_text()


@pytest.mark.parametrize("step", [6, 10])
def test_the_command_spares_the_projects_own_folder_at_any_step(command, tmp_path, step):
    for name in ("a2a_common", "a2a_demo"):
        (tmp_path / name).mkdir()
    with pytest.raises(SystemExit, match="holds the project"):
        command(tmp_path, "--step", step, "--overwrite")
    assert code_in(tmp_path) == {}


def test_the_command_goes_on_through_part_two_and_keeps_a_dot_env(command, tmp_path):
    command(tmp_path, "--step", 7)
    (tmp_path / ".env").write_text("OPENAI_API_KEY=mine")
    command(tmp_path, "--step", 10, "--overwrite")
    assert files_in(tmp_path) == files_in(ROOT)
    assert (tmp_path / ".env").read_text() == "OPENAI_API_KEY=mine"


def test_step_8s_advice_for_a_server_of_your_own(processes, stand_in):
    server = processes.folder / "a2a_server.py"
    code = typed(processes.folder, 6)["a2a_server.py"]
    run = re.search(r"    result = await .*\n", code)[0]
    caught = (
        f"    try:\n    {run}    except openai.RateLimitError:\n        raise HTTPException(503)\n"
    )
    edited = "import openai\nfrom fastapi import HTTPException\n" + code.replace(run, caught)

    for text, busy in [(code, 500), (edited, 503)]:
        server.write_text(text)
        url = processes.serve(PYTHONPATH="").url + "/a2a"
        question = {"sender": "me", "message": "What is FastAPI? [busy]"}
        assert [http.post(url, json=question).status_code for _ in range(2)] == [busy, 200]
