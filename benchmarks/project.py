"""The project's own server and call. Also the floor under them: bare FastAPI, with no checks."""

from typing import Any

import httpx
from fastapi import FastAPI, Request

from a2a_server import make_app
from benchmarks import child
from envelope import A2AMessage
from writer_tools import call_agent

app = make_app(child.graph, "child", "Answers.")
drifting_app = make_app(child.graph, "child", "Answers.")
drifting_app.middleware("http")(child.drift("message"))
floor_app = FastAPI()


@floor_app.post("/")
async def floor(request: Request) -> dict[str, str]:
    return {"message": await child.run_graph((await request.json())["message"])}


def run(url: str, query: str) -> str:
    return call_agent("child", url + "/a2a", "", A2AMessage(sender="parent", message=query))


async def ask(url: str, case: str) -> Any:
    if case != "malformed request":
        return run(url, case)
    response = httpx.post(url + "/a2a", json={"sender": "parent", "body": "?"})
    return f"HTTP {response.status_code}: {response.json()['message']}"
