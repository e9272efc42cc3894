"""A tap on the wire between the two processes. It shows what crosses, and can damage it."""

import json
import time
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import httpx

from a2a_demo import screen
from a2a_demo.serving import JSON, Headers, Reply

LOOKS_FINE = {"status": "it looks like success"}
MARKS = {
    "rename": LOOKS_FINE | {"body": "was `message`"},
    "empty": LOOKS_FINE | {"message": "emptied"},
}
# One client, as each new one loads the certificates again.
client = httpx.Client(
    trust_env=False, timeout=None, limits=httpx.Limits(max_keepalive_connections=0)
)


@dataclass
class Tap:
    fault: str | None
    researcher_url: str = ""
    round: int = 0
    first: Lock = field(default_factory=Lock)  # taken by the one call that is shown in full

    def __call__(self, path: str, headers: Headers, body: bytes) -> Reply:
        request, title = json.loads(body), f"Round {self.round}"
        del request["status"]  # it means something only in a reply
        turn = f"Writer's model, turn {self.round}: a call. {title}"
        if in_full := self.first.acquire(blocking=False):
            token = {"(token)": "***"} if self.fault == "token" else {}
            marks = {"(token)": "a header, and not the researcher's token"}
            screen.envelope(f"{turn}: writer -> researcher, POST /a2a", request | token, marks)
        if self.fault == "slow":
            screen.say(f"{title}: researcher -> writer, no reply yet...", "yellow", bold=True)
            time.sleep(60)
        try:
            sent = JSON | {"authorization": headers.get("authorization", "")}
            reply = client.post(self.researcher_url, content=body, headers=sent)
            fields, code = self.damaged(reply.json()), reply.status_code
        except (httpx.TransportError, ValueError):
            return 502, {}, b"the demo's tap got no envelope from the researcher"
        if in_full:
            marks = MARKS.get(self.fault or "", {})
            screen.envelope(f"{title}: researcher -> writer, HTTP {code}", fields, marks)
        else:
            line = f"{turn}: HTTP {code} for: {request['message']}"
            screen.say(screen.shortened(line), "cyan", bold=True)
        return code, JSON, json.dumps(fields).encode()

    def damaged(self, fields: dict[str, Any]) -> dict[str, Any]:
        if self.fault == "rename":
            return {"body" if name == "message" else name: value for name, value in fields.items()}
        return fields | {"message": ""} if self.fault == "empty" else fields
