"""A stand-in model that answers nobody until a whole crowd of requests is waiting."""

import asyncio

from fastapi import FastAPI, Response

from a2a_demo.model import completion

app = FastAPI()
app.state.crowd = asyncio.Barrier(1)


@app.post("/v1/chat/completions")
async def answer() -> Response:
    await app.state.crowd.wait()
    status, headers, body = completion({"model": "stand-in"}, {"content": "an answer"})
    return Response(body, status, headers)


@app.post("/expect/{calls}")
async def expect(calls: int) -> None:
    app.state.crowd = asyncio.Barrier(calls)
