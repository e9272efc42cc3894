"""Prints the tables of docs/comparison.md. Its parts: notices, hop, brief, load."""

import asyncio
import logging
import os
import platform
import re
import sys
import tempfile
import warnings
from contextlib import chdir
from importlib import import_module
from importlib.metadata import version

from a2a_demo.serving import free_port

PACKAGES = "langgraph langgraph-api llama-agents-server llama-agents-client a2a-sdk fastapi httpx"

for name in list(os.environ):  # no key, proxy or tracing of the user's takes part
    if re.match(r"(?i)OPENAI_|A2A_|LANG(SMITH|CHAIN)_|OTEL_|FASTAPI_|.*_PROXY$", name):
        del os.environ[name]
os.environ |= {
    "RESEARCHER_URL": f"http://127.0.0.1:{free_port()}/a2a",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
warnings.simplefilter("ignore", DeprecationWarning)

print(", ".join(f"{package} {version(package)}" for package in PACKAGES.split()))
print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
with tempfile.TemporaryDirectory() as empty, chdir(empty):  # nor does the user's .env
    logging.basicConfig(filename="log")
    logging.getLogger("a2a_tutorial").setLevel(logging.INFO)  # our log is a part of our cost
    for part in sys.argv[1:] or ["notices", "hop", "brief", "load"]:
        print(flush=True)
        asyncio.run(import_module(f"benchmarks.{part}").report())
