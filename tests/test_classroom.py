"""Each solution in docs/classroom.md does what its exercise says, on the tutorial's files."""

import re

import pytest
from helpers import ASK, http
from lessons import TUTORIAL, blocks_in, blocks_under, shows, type_in
from processes import ROOT, listening

from a2a_demo.serving import free_port


def edits_under(heading):
    return blocks_under("classroom.md", heading, "diff")


@pytest.fixture
def student(processes, stand_in, researcher_url):
    """Makes edits to the finished tutorial, and runs its writer."""
    for kind, text in blocks_in(TUTORIAL):
        type_in(processes.folder, kind, text)
    processes.env |= {"PYTHONPATH": "", "RESEARCHER_URL": researcher_url}

    def edit_and_run(edits, *words, **env):
        for diff in edits:
            type_in(processes.folder, "diff", diff)
        return processes.run("run_writer.py", *words, **env)

    return edit_and_run


def test_finish_at_the_cap(student, logged):
    before = student([], OPENAI_MODEL="stand-in-loop")
    assert "GraphRecursionError" in before.err() and logged().count("hears from") == 4
    after = student(edits_under("1."), OPENAI_MODEL="stand-in-loop")
    assert after.err().count("Research (success)") == 3
    assert after.out().startswith("Brief: Agent-to-agent protocols let")


def test_lose_the_reducer(student):
    *lose, mend = edits_under("2.")
    assert "a 'tool' message must answer a call" in student(lose).err()
    assert student([mend]).out().startswith("Brief: Agent-to-agent protocols let")


def test_add_a_version(student, processes):
    assert student(edits_under("3.")).returncode == 0
    url = processes.serve().url + "/a2a"
    assert http.post(url, json=ASK).status_code == 200
    refused = http.post(url, json=ASK | {"version": 2})
    assert refused.status_code == 422 and refused.json()["detail"][0]["loc"] == ["body", "version"]


def test_write_a_guard(student, processes):
    cut = "Write a brief on Pydantic. [cut]"
    [half_a_brief] = blocks_under("exercises.md", "4.", "text")
    before = student([], cut, RESEARCHER_URL=processes.serve().url + "/a2a")
    assert before.returncode == 0 and shows(before.err() + before.out(), half_a_brief)

    for diff in edits_under("4."):
        type_in(processes.folder, "diff", diff)
    url = processes.serve().url + "/a2a"
    after = student([], cut, RESEARCHER_URL=url)
    assert (after.returncode, after.out()) == (1, "") and "no research, so no brief" in after.err()
    assert "502 Bad Gateway" in after.err()
    assert student([], RESEARCHER_URL=url).out().startswith("Brief: Agent-to-agent protocols let")


def test_add_a_second_agent(student, processes):
    port = free_port()
    [critic] = blocks_under("classroom.md", "5.", "python")
    type_in(processes.folder, "python", critic)
    listening(processes.start("-m", "uvicorn", "critic_server:app", "--port", port), port)

    both = student([diff.replace("8002", str(port)) for diff in edits_under("5.")])
    assert both.err().count("Research (success)") == 2 and both.out().startswith("Brief:")
    critic_alone = student([], RESEARCHER_URL=f"http://127.0.0.1:{free_port()}/a2a")
    assert "Research (error)" in critic_alone.err() and critic_alone.out().startswith("Brief:")


def test_each_exercise_has_a_hint_a_check_and_a_solution_on_the_other_page():
    students, teachers = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("exercises.md", "classroom.md")
    )
    exercises = re.findall(r"(?ms)^## (\d\. .*?)$(.*?)(?=^## )", students)
    assert [title for title, _ in exercises] == re.findall(r"(?m)^### (\d\. .*)", teachers)
    assert len(exercises) == 5
    for _, text in exercises:
        assert "*Hint:*" in text and "*Check:*" in text and "```diff" not in text


def test_one_researcher_for_the_room(student, monkeypatch, logged):
    monkeypatch.setenv("A2A_TOKEN", "a-word-for-today")
    name, token = blocks_under("exercises.md", "In class", "diff")
    stranger = student([name])
    assert (stranger.returncode, stranger.out()) == (1, "") and "401" in stranger.err()
    assert student([token]).returncode == 0 and "researcher hears from YOUR-NAME" in logged()
