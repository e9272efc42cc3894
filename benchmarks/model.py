"""The stand-in model on uvicorn. It can hold its replies until a crowd of requests is waiting."""

import asyncio

from fastapi import FastAPI, Request, Response

from a2a_demo.model import completion, respond

app = FastAPI()


@app.post("/v1/chat/completions")
async def answer_at_once(http: Request) -> Response:
    status, headers, body = respond(http.url.path, {}, await http.body())
    return Response(body, status, headers)


@app.post("/crowd/chat/completions")
async def answer_a_crowd() -> Response:
    await app.state.crowd.wait()
    status, headers, body = completion({"model": "stand-in"}, {"content": "an answer"})
    return Response(body, status, headers)


@app.post("/expect/{calls}")
async def expect(calls: int) -> None:
    app.state.crowd = asyncio.Barrier(calls)
