"""A copy of the project in a git repository, and a pip that needs no network."""

import os
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager

import pytest
from processes import ROOT, Processes

# pip finds the other packages where the tests have them. Python reads no .pth file on PYTHONPATH,
# so the project's own editable install stays out of sight.
OFFLINE = {
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this backwards
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
}
COMMIT = """
export GIT_CONFIG_GLOBAL=/dev/null
git init --quiet
git add .
git -c user.name=test -c user.email=test@example.com commit --quiet --message test
"""
needs_bash_and_git = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("git"), reason="runs commands in bash, and needs git"
)


@contextmanager
def terminal_in_a_clone(folder):
    shutil.copytree(ROOT / "a2a_demo", folder / "a2a_demo", ignore=shutil.ignore_patterns("*.pyc"))
    for name in (
        "*.py",
        "pyproject.toml",
        "requirements.txt",
        "README.md",
        "LICENSE",
        ".gitignore",
    ):
        for path in ROOT.glob(name):
            shutil.copy(path, folder)

    with Processes(folder) as terminal:
        terminal.env |= OFFLINE
        in_bash(terminal, COMMIT)
        yield terminal


def in_bash(terminal, commands):
    done = terminal.run("-ec", commands, program="bash", together=True)
    assert done.returncode == 0, done.out()


def staged_in(folder):
    """What `git add .` would store, if you had no settings for git."""
    commands = "git init --quiet; git -c core.excludesFile=/dev/null add .; git ls-files"
    return subprocess.check_output(["bash", "-ec", commands], cwd=folder, text=True).split()
