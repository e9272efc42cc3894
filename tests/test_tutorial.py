"""Both parts of the tutorial can be followed, and one command writes their files."""

import re
import shutil
import sys
from itertools import pairwise

import pytest
from cloning import needs_bash_and_git, staged_in
from helpers import BRIEF, call, calls, envelope, reply, says
from lessons import GOOD_RUN, PART_TWO, TUTORIAL, Learner, PowerShellLearner, blocks_in, files_in
from processes import ROOT

from a2a_demo import tutorial
from a2a_demo.edits import EDIT


def typed(folder, step):
    tutorial.write(tutorial.files_after(step), folder, overwrite=True)
    return files_in(folder)


@pytest.fixture
def command(monkeypatch):
    def run(*args):
        monkeypatch.setattr(sys, "argv", ["tutorial", *map(str, args)])
        tutorial.main()

    return run


needs_pwsh = pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell 7")


in_both_shells = pytest.mark.parametrize(
    "who", [Learner, pytest.param(PowerShellLearner, marks=needs_pwsh)]
)


@in_both_shells
def test_part_one_can_be_followed(processes, who):
    learner = who(processes)
    to_step_5, step_6 = re.split("(?=## Step 6)", TUTORIAL)
    learner.follow(to_step_5)
    assert learner.new_in(2).count("'writer' asks") == 4  # as step 5's answer says
    learner.follow(step_6)
    # This would stop with an error if the command's files were not the learner's.
    assert tutorial.write(learner.files_after(6), processes.folder, overwrite=False)
    blank = learner.run('python run_writer.py "Pydantic? [blank]"')
    assert (blank.returncode, blank.out()) == (1, "error: the model's brief is blank\n")


@in_both_shells
@pytest.mark.parametrize(("first", "last"), [(7, 11), (12, 16)])
def test_part_two_can_be_followed(processes, who, first, last):
    """In two pieces, so that they can run at the same time."""
    learner = who(processes)
    tutorial.write(learner.files_after(first - 1), processes.folder, overwrite=False)
    learner.follow("```sh\npython -m a2a_demo.model --port 8001```")
    learner.follow("```sh\nuvicorn a2a_server:app --port 8000```")
    learner.follow(PART_TWO.split(f"## Step {first}:")[1].split(f"## Step {last + 1}:")[0])
    assert tutorial.write(learner.files_after(last), processes.folder, overwrite=False)


def test_part_two_has_few_edits_and_they_are_the_projects_own_code():
    """Each line is one of the project's or a recipe's, with at most some words left out."""

    def is_in(line, other):
        words = iter(re.findall(r"\w+", other))
        return all(word in words for word in re.findall(r"\w+", line))

    before, after = tutorial.files_after(6), tutorial.files_after(15)
    recipes, others = (ROOT / "docs/recipes.md").read_text("utf-8"), []
    for name in after.keys() - {".env", ".gitignore"}:
        sources = (files_in(ROOT).get(name, "") + recipes + before.get(name, "")).splitlines()
        lines = [line for line in after[name].splitlines() if "import " not in line]
        others += [line.strip() for line in lines if not any(is_in(line, s) for s in sources)]
    assert len(others) <= 6 and len(EDIT.findall(PART_TWO)) <= 25, others


def test_each_block_of_code_names_its_file():
    kinds = {kind for kind, _ in blocks_in(TUTORIAL + PART_TWO)}
    assert "edit" in kinds and not kinds & {"python", "diff", "ini"}


def test_the_learners_test_can_fail(processes):
    code = typed(processes.folder, 16)["writer_tools.py"]
    guard = re.search("change `(.*?)` to `if False`", PART_TWO)[1]
    (processes.folder / "writer_tools.py").write_text(code.replace(guard, "if False"))
    assert "DID NOT RAISE" in processes.run("-m", "pytest", PYTHONPATH="").out()


def test_each_command_that_powershell_cannot_run_has_a_form_for_it():
    for (kind, command), (next_kind, form) in pairwise(blocks_in(TUTORIAL + PART_TWO)):
        if kind == "sh" and re.match(r"curl |[A-Z0-9_]+=", command):
            assert next_kind == "powershell", command
            for name, value in re.findall(r"\b([A-Z0-9_]+)=(\S+) ", command):
                assert f'$env:{name} = "{value}"' in form and f"$env:{name} = $null" in form


def test_each_step_that_edits_a_running_writer_ends_with_a_good_run():
    """If it did not, a slip there could stay hidden until the end."""
    steps = re.findall(r"(?ms)^## Step \d+:(.*?)(?=^## )", TUTORIAL + PART_TWO)
    for step in steps[5:15]:  # from step 6 to step 15. Step 16 only adds a test
        after_the_edits = step[list(EDIT.finditer(step))[-1].end() :]
        assert GOOD_RUN.search(after_the_edits) or "Brief: With A2A" in after_the_edits, step[:40]


def test_each_step_ends_with_one_question():
    steps = re.findall(r"(?ms)^## Step \d+:(.*?)(?=^## )", TUTORIAL + PART_TWO)
    assert [step.count("**Question:**") for step in steps] == [1] * 16
    assert all(step.strip().endswith("</details>") for step in steps)


@pytest.mark.parametrize("answer", [envelope(" \n"), reply(b"<html>"), envelope(http=500)], ids=str)
def test_part_ones_files_refuse_other_bad_replies(project, tmp_path, stand_in, peer, answer):
    typed(tmp_path, 6)
    peer.script(answer)
    mine = project(tmp_path, RESEARCHER_URL=peer.url)
    with pytest.raises(mine.envelope.A2AError, match="no research, so no brief"):
        mine.writer_agent.writer_app.invoke({"messages": ["A2A?"]})


GOOD, WRONG, NOT_JSON = call(), call('{"q": "?"}', id="2"), call("{not json", id="3")


@pytest.mark.parametrize("step", [6, 16])
@pytest.mark.parametrize(
    "turns",
    [
        [calls(WRONG, GOOD)],
        [calls(GOOD, WRONG)],
        [calls(call(name="no_such_tool", id="4")), calls(GOOD)],
        [calls(GOOD, NOT_JSON)],
        [calls(GOOD), calls(NOT_JSON, content="Let me look again.")],
    ],
    ids=["first", "last", "an earlier round", "not JSON", "not JSON in round two"],
)
def test_a_bad_call_anywhere_gives_no_brief(project, tmp_path, provider, peer, step, turns):
    typed(tmp_path, step)
    provider.script(*turns, says(BRIEF))
    mine = project(tmp_path, RESEARCHER_URL=peer.url, OPENAI_BASE_URL=provider.url)
    with pytest.raises(mine.envelope.A2AError, match="no research, so no brief"):
        mine.writer_agent.writer_app.invoke({"messages": ["Otters?"]})


def test_part_one_does_not_count_research_for_an_earlier_request(project, tmp_path, model, peer):
    typed(tmp_path, 6)
    model.script(calls(), BRIEF)
    mine = project(tmp_path, RESEARCHER_URL=peer.url)
    thread = mine.writer_agent.writer_app.invoke({"messages": ["Otters?"]})["messages"]
    with pytest.raises(mine.envelope.A2AError, match="made no call"):
        mine.writer_agent.writer_app.invoke({"messages": [*thread, "Now owls."]})


@pytest.mark.parametrize("step", range(1, 17))
def test_the_command_writes_files_that_run(command, project, tmp_path, step):
    command(folder := tmp_path / "new" / "folder", "--step", step)
    assert project(folder).researcher_agent.researcher_app.get_graph().nodes["research"]
    assert (folder / ".env").exists() == (step > 6)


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


@pytest.mark.parametrize("step", [6, 10])
def test_the_command_spares_the_projects_own_folder_at_any_step(command, tmp_path, step):
    (tmp_path / "a2a_demo").mkdir()
    with pytest.raises(SystemExit, match="holds the project"):
        command(tmp_path, "--step", step, "--overwrite")
    assert files_in(tmp_path) == {}


def test_the_command_goes_on_through_part_two_and_keeps_a_dot_env(command, tmp_path):
    command(tmp_path, "--step", 7)
    (tmp_path / ".env").write_text("OPENAI_API_KEY=mine")
    command(tmp_path, "--step", 15, "--overwrite")
    assert files_in(tmp_path) == typed(tmp_path / "typed", 15)
    assert (tmp_path / ".env").read_text() == "OPENAI_API_KEY=mine"


def test_the_ignore_file_comes_before_the_dot_env():
    assert PART_TWO.index("/.gitignore .\n") < PART_TWO.index("**New file `.env`**")


@needs_bash_and_git
@pytest.mark.parametrize("own", [None, "notes", ".env.example\r\n", "notes\n.env\n"])
def test_git_ignores_the_commands_dot_env(command, tmp_path, own):
    if own:
        (tmp_path / ".gitignore").write_bytes(own.encode())
    command(tmp_path, "--step", 7)
    command(tmp_path, "--step", 8, "--overwrite")
    staged, ignored = staged_in(tmp_path), (tmp_path / ".gitignore").read_bytes().decode()
    assert "settings.py" in staged and ".env" not in staged
    assert ignored.startswith(own or "") and ignored.split().count(".env") == 1
