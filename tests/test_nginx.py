"""Opt-in, by `make test-nginx`: the example's own nginx.conf in front of three real replicas."""

import itertools
import shutil
import time

import pytest
from helpers import ANSWER
from processes import ROOT, listening

from a2a_demo.serving import free_port

CALLS = """
from writer_tools import call_researcher
for answer in call_researcher.batch([{"query": "Why?"}] * 300, {"max_concurrency": 12}):
    print(answer)
"""


@pytest.mark.nginx
def test_no_call_is_lost_when_a_replica_is_killed(processes, model, tmp_path):
    if not shutil.which("nginx"):
        pytest.fail("Nothing was tested: there is no nginx on PATH.", pytrace=False)
    replicas = [processes.serve(OPENAI_MODEL=f"replica-{n}") for n in range(3)]
    port, count = free_port(), itertools.count(1)
    servers = " ".join(f"server 127.0.0.1:{replica.port};" for replica in replicas)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    files = "access_log off; " + " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    conf = (ROOT / "examples/deploy/nginx.conf").read_text()
    conf = conf.replace("server researcher:8000;", servers).replace("http {", "http { " + files)
    (tmp_path / "nginx.conf").write_text(conf.replace("listen 8000", f"listen 127.0.0.1:{port}"))
    user = f"user {tmp_path.owner()} {tmp_path.group()};"
    options = ["-e", "stderr", "-g", f"daemon off; master_process off; pid nginx.pid; {user}"]
    nginx = processes.start("-p", tmp_path, "-c", "nginx.conf", *options, program="nginx")
    listening(nginx, port)

    def answer(request):
        if next(count) >= 150 and request["model"] == "replica-0":
            replicas[0].kill()  # with this very call in flight
        time.sleep(0.05)
        return ANSWER

    model.script(answer)
    caller = processes.run("-c", CALLS, RESEARCHER_URL=f"http://127.0.0.1:{port}/a2a")
    assert caller.out().splitlines() == [ANSWER] * 300
    assert replicas[0].poll() is not None and len(model.requests) > 300
    print(f"\n300 calls answered, with {len(model.requests) - 300} model requests repeated")
