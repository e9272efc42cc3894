"""Shuts out the user's settings and the network. Import it before any code of the project."""

import os
import re
import sys

import users_dot_env  # noqa: F401

USERS_ENV = dict(os.environ)  # only `make test-real` uses it
for name in USERS_ENV:
    if re.match(r"(?i)OPENAI_|A2A_|RESEARCHER_|LANG(SMITH|CHAIN)_|OTEL_|FASTAPI_|.*_PROXY$", name):
        del os.environ[name]

# No test uses TLS. With a folder in place of a file, each new httpx client loads no certificates.
os.environ.pop("SSL_CERT_FILE", None)
os.environ["SSL_CERT_DIR"] = os.path.dirname(__file__)


def loopback_only(event, args):
    if event == "socket.getaddrinfo":
        host = args[0].decode() if isinstance(args[0], bytes) else args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    assert host in ("127.0.0.1", "localhost", "::1", None), f"a test tried to reach {host}"


sys.addaudithook(loopback_only)
