"""A stand-in model that takes a second, and counts the requests that it holds at once."""

import asyncio

from fastapi import FastAPI, Response

from a2a_demo.model import completion

app = FastAPI()
count = {"now": 0, "peak": 0}


@app.post("/v1/chat/completions")
async def answer() -> Response:
    count["now"] += 1
    count["peak"] = max(count.values())
    await asyncio.sleep(1)
    count["now"] -= 1
    status, headers, body = completion({"model": "stand-in"}, {"content": "an answer"})
    return Response(body, status, headers)


@app.post("/peak")
async def take_peak() -> int:
    peak, count["peak"] = count["peak"], 0
    return peak
