"""Opt-in, by `make test-real`: both services on the model that your own settings name."""

import subprocess
import sys

import pytest
from isolation import USERS_ENV
from processes import ROOT

HAS_MODEL = "import settings; settings.HAS_MODEL or settings.stop(settings.NO_MODEL)"


@pytest.mark.real
def test_a_real_model_writes_a_researched_brief():
    def run(*args):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 900}
        env = USERS_ENV | {"PYTHONUTF8": "1"}
        return subprocess.run([sys.executable, *args], cwd=ROOT, env=env, **options)

    if (check := run("-c", HAS_MODEL)).returncode:
        pytest.fail(f"Nothing was tested. {check.stderr}", pytrace=False)
    demo = run("-m", "a2a_demo")
    print("\n" + demo.stderr.replace("Brief:\n", "Brief:\n" + demo.stdout))
    assert demo.returncode == 0 and "status    completed" in demo.stderr
    assert len(demo.stdout.split()) >= 5
