"""The five scripts of the release f138fd9, on today's library. Never edit `stored/scripts`."""

import contextlib
import tempfile

from helpers import import_from
from processes import ROOT

STORED = ROOT / "tests/library/stored"
SCRIPTS = STORED / "scripts"

with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):  # so that it finds no .env
    scripts = import_from(SCRIPTS)

a2a_server = scripts.a2a_server
researcher_agent = scripts.researcher_agent
researcher_app = researcher_agent.researcher_app
research = researcher_agent.research
run_writer = scripts.run_writer
