"""The tests use nothing from a `.env` of yours."""

import runpy
import shutil

import pytest
from processes import ROOT, posix_only


def test_tests_pass_in_a_folder_that_has_a_dot_env(processes, provider):
    """Each test file is imported, and two tests that ask a model are run."""
    for name in ("a2a_demo", "docs", "examples", "tests"):
        shutil.copytree(ROOT / name, processes.folder / name)
    for path in ROOT.iterdir():
        if path.suffix in (".py", ".md", ".toml", ".example"):
            shutil.copy(path, processes.folder)
    saved = f"OPENAI_BASE_URL={provider.url}/v1\nOPENAI_API_KEY=mine\nA2A_TOKEN=mine\n"
    (processes.folder / ".env").write_text(saved)

    chosen = "test_with_no_model_nothing_is_sent or test_it_streams_a_task"
    ran = processes.run("-m", "pytest", "-n", "0", "-k", chosen, PYTHONPATH="")
    assert "2 passed" in ran.out() and ran.returncode == 0, ran.out()
    assert provider.requests == []


def test_an_import_in_the_projects_folder_is_noticed(monkeypatch):
    monkeypatch.chdir(ROOT)
    with pytest.raises(AssertionError, match="with the fixture `project`"):
        runpy.run_path(str(ROOT / "settings.py"))


@pytest.mark.parametrize("warm", [False, pytest.param(True, marks=posix_only)])
def test_no_process_can_open_your_dot_env(processes, warm):
    processes.warm = warm
    assert "may not open" in processes.run("-c", f"open({str(ROOT / '.env')!r})").err()
    with pytest.raises(PermissionError):
        (ROOT.parent / ".env").read_text()
