"""docs/tutorial.md can be followed, and one command writes its files."""

import re
import sys

import pytest
from helpers import envelope, reply
from lessons import TUTORIAL, Learner, blocks_in, files_in, type_in
from processes import ROOT

from a2a_demo import tutorial


def typed(folder, step):
    folder.mkdir(exist_ok=True)
    for kind, text in blocks_in(TUTORIAL.split(f"## Step {step + 1}")[0]):
        type_in(folder, kind, text)
    return files_in(folder)


@pytest.fixture
def command(monkeypatch):
    def run(*args):
        monkeypatch.setattr(sys, "argv", ["tutorial", *map(str, args)])
        tutorial.main()

    return run


def test_the_page_and_its_files_are_short(tmp_path):
    assert TUTORIAL.count("\n") <= 480
    for step, limit in [(5, 130), (6, 140)]:
        files = typed(tmp_path / str(step), step)
        assert set(files) == {"envelope.py", *files_in(ROOT)}
        assert sum(code.count("\n") for code in files.values()) <= limit
    assert "a2a_server" not in files["writer_tools.py"]


def test_the_page_can_be_followed(processes):
    learner = Learner(processes)
    learner.follow(TUTORIAL)
    last = learner.run("python run_writer.py")
    assert last.returncode == 0 and last.out().startswith("Brief: Agent-to-agent protocols let")
    assert "'writer' asks 'Write a brief on agent-to-agent" in learner.researcher.out()


@pytest.mark.parametrize("answer", [envelope(" \n"), reply(b"<html>"), envelope(http=500)], ids=str)
def test_the_finished_files_refuse_other_bad_replies(processes, stand_in, peer, answer):
    typed(processes.folder, 6)
    peer.script(answer)
    writer = processes.run("run_writer.py", PYTHONPATH="", RESEARCHER_URL=peer.url)
    assert (writer.returncode, writer.out()) == (1, "") and "Traceback" not in writer.err()


@pytest.mark.parametrize("step", range(1, 7))
def test_the_command_writes_what_a_learner_types(command, tmp_path, step):
    command(tmp_path / "new" / "folder", "--step", step)
    assert files_in(tmp_path / "new" / "folder") == typed(tmp_path / "typed", step)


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
