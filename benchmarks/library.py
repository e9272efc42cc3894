"""The library's call, and the floor under it: bare FastAPI and a pooled client, with no checks."""

from typing import Any

from fastapi import FastAPI, Request

from a2a_common.client import a2a_tool
from a2a_common.server import a2a_router
from benchmarks import child
from benchmarks.project import send_malformed

app, drifting_app, floor_app = FastAPI(), FastAPI(), FastAPI()
app.include_router(a2a_router(child.graph, "child", "Answers."))
drifting_app.include_router(a2a_router(child.graph, "child", "Answers."))
drifting_app.middleware("http")(child.drift("message"))


@floor_app.post("/")
async def floor(request: Request) -> dict[str, str]:
    return {"message": await child.run_graph((await request.json())["message"])}


async def ask(url: str, case: str) -> Any:
    if case == "malformed request":  # the tool cannot send one
        return await send_malformed(url)
    return await a2a_tool("child", url + "/a2a", "Answers.").ainvoke({"query": case})
