"""A tap on the wire between the two processes. It prints what crosses, and can damage it."""

import sys
import time
from dataclasses import dataclass

import httpx

from a2a_common.log import excerpt
from a2a_demo.serving import JSON, Headers, Reply

# One client, as each new one loads the certificates again. Like the core, it keeps no connection.
client = httpx.Client(
    trust_env=False, timeout=None, limits=httpx.Limits(max_keepalive_connections=0)
)


@dataclass
class Tap:
    fault: str | None
    researcher_url: str = ""

    def __call__(self, path: str, headers: Headers, body: bytes) -> Reply:
        show("writer -> researcher: POST /a2a", body)
        sent = JSON | only("authorization", headers)
        try:
            reply = client.post(self.researcher_url, content=body, headers=sent)
        except httpx.TransportError:
            return 502, {}, b"the demo's tap lost the researcher"
        body = reply.content
        if self.fault == "rename":
            body = body.replace(b'"message":', b'"body":', 1)
        if self.fault == "slow":
            time.sleep(60)
        show(f"researcher -> writer: HTTP {reply.status_code}", body)
        return reply.status_code, JSON | only("retry-after", dict(reply.headers)), body


def only(name: str, headers: Headers) -> Headers:
    return {name: headers[name]} if name in headers else {}


def show(title: str, body: bytes) -> None:
    sys.stderr.write(f"  {title}\n    {excerpt(body.decode(errors='replace'), limit=1500)}\n")
