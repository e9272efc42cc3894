"""Each solution in docs/classroom.md does what its exercise says, on the tutorial's files."""

import pytest
from helpers import ASK, http
from lessons import TUTORIAL, blocks_in, blocks_under, type_in


def edits_under(heading):
    return blocks_under("classroom.md", heading, "diff")


@pytest.fixture
def student(processes, stand_in, researcher_url):
    """Makes edits to the finished tutorial, and runs its writer."""
    for kind, text in blocks_in(TUTORIAL):
        type_in(processes.folder, kind, text)
    processes.env |= {"PYTHONPATH": "", "RESEARCHER_URL": researcher_url}

    def edit_and_run(edits, **env):
        for diff in edits:
            type_in(processes.folder, "diff", diff)
        return processes.run("run_writer.py", **env)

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


def test_one_researcher_for_the_room(student, monkeypatch, logged):
    monkeypatch.setenv("A2A_TOKEN", "a-word-for-today")
    name, token = edits_under("One researcher")
    stranger = student([name])
    assert (stranger.returncode, stranger.out()) == (1, "") and "401" in stranger.err()
    assert student([token]).returncode == 0 and "researcher hears from YOUR-NAME" in logged()
