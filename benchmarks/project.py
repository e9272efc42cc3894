"""The project's own server and call, with the child in place of the researcher's graph."""

from typing import Any

import httpx

import a2a_server
from benchmarks import child
from envelope import A2AMessage
from writer_tools import call_agent

vars(a2a_server)["researcher_app"] = child.graph
drifting_app = a2a_server.app
drifting_app.middleware("http")(child.drift("message"))


async def ask(url: str, case: str) -> Any:
    if case == "malformed request":  # the tool cannot send one
        return await send_malformed(url)
    return call_agent("researcher", url + "/a2a", "", A2AMessage(sender="parent", message=case))


async def send_malformed(url: str) -> str:
    async with httpx.AsyncClient() as http:
        response = await http.post(url + "/a2a", json={"sender": "parent", "body": "?"})
    return f"HTTP {response.status_code}: {response.json()['message']}"
