"""The teacher's plan works, and each solution does what its exercise says."""

import re
from itertools import combinations

import pytest
from helpers import ASK, http
from lessons import TRUE, TUTORIAL, blocks_under, section, type_in
from processes import ROOT

from a2a_demo.serving import free_port

TEACHERS = (ROOT / "docs/classroom.md").read_text("utf-8")
CUTS = re.findall('skip "(.*?)"', TEACHERS)


def solution(number):
    return section("docs/classroom.md", f"{number}.")


@pytest.fixture
def student(project, tmp_path, stand_in, host):
    """Makes edits to part one's files, starts their researcher, and gives their modules."""
    type_in(tmp_path, TUTORIAL)

    def start(edits="", **env):
        type_in(tmp_path, edits)
        port = free_port()
        mine = project(tmp_path, **{"RESEARCHER_URL": f"http://127.0.0.1:{port}/a2a"} | env)
        mine.url = host(mine.a2a_server.app, port)
        return mine

    return start


def brief(mine, request="A2A?"):
    return mine.writer_agent.writer_app.invoke({"messages": [request]})["messages"][-1].text


@pytest.mark.parametrize("skipped", [*combinations(CUTS, 1), *combinations(CUTS, 2)], ids=str)
def test_a_late_class_can_skip_these_sections(student, skipped):
    page = TUTORIAL
    for heading in skipped:
        page = page.replace(section("docs/tutorial.md", heading), "")
    assert brief(student(page)).startswith(TRUE)
    with pytest.raises(Exception, match="no research, so no brief"):
        brief(student(OPENAI_MODEL="stand-in-lazy"))


def test_the_plan_has_two_cuts_and_ends_at_45_or_70_minutes():
    minutes = re.findall(r"\| (\d+)–(\d+) \|", TEACHERS.split("If you have 60")[0])
    assert [start for start, _ in minutes] + ["45"] == ["0"] + [end for _, end in minutes]
    assert len(CUTS) == 2
    assert 45 + sum(map(int, re.findall(r"\| \+(\d+) \|", TEACHERS))) == 70


def test_a_clear_error_at_the_limit(student, capsys):
    mine = student(solution(1), OPENAI_MODEL="stand-in-loop")
    with pytest.raises(mine.envelope.A2AError, match="3 rounds"):
        brief(mine)
    assert capsys.readouterr().out.count("'writer' asks") == 3
    assert brief(student()).startswith(TRUE)


def test_remove_the_reducer(student):
    *remove, mend = blocks_under("docs/classroom.md", "2.", "edit")
    with pytest.raises(Exception, match="a 'tool' message must answer a call"):
        brief(student("\n".join(remove)))
    assert brief(student(mend)).startswith(TRUE)


def test_add_a_version(student):
    url = student(solution(3)).url
    assert http.post(url, json=ASK).status_code == 200
    refused = http.post(url, json=ASK | {"version": 2})
    assert refused.status_code == 422 and refused.json()["detail"][0]["loc"] == ["body", "version"]


def test_write_a_guard(student):
    cut = "Write a brief on Pydantic. [cut]"
    assert [f"Brief: {brief(student(), cut)}\n"] == blocks_under("docs/exercises.md", "4.", "text")

    mine = student(solution(4))
    with pytest.raises(mine.envelope.A2AError, match="no research, so no brief.*502 Bad Gateway"):
        brief(mine, cut)
    assert brief(mine).startswith(TRUE)


def test_each_exercise_has_a_hint_a_check_and_a_solution_on_the_other_page():
    students = (ROOT / "docs/exercises.md").read_text("utf-8")
    exercises = re.findall(r"(?ms)^## (\d\. .*?)$(.*?)(?=^## )", students)
    assert [title for title, _ in exercises] == re.findall(r"(?m)^### (\d\. .*)", TEACHERS)
    assert len(exercises) == 4
    for _, text in exercises:
        assert "*Hint:*" in text and "*Check:*" in text and "```diff" not in text


def test_one_researcher_for_the_room(student, project, host, caplog):
    caplog.set_level("INFO", "uvicorn.error")
    teachers = host(project(A2A_TOKEN="a-word-for-today").a2a_server.app)
    with pytest.raises(Exception, match="401"):
        brief(student(RESEARCHER_URL=teachers))
    mine = student(section("docs/exercises.md", "In class"), RESEARCHER_URL=teachers)
    assert brief(mine).startswith(TRUE) and "'YOUR-NAME' asks" in caplog.text
