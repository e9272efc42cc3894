"""The stand-in model with no delay. It counts the connections that were made to it."""

from fastapi import FastAPI, Request, Response

from a2a_demo.model import respond

app = FastAPI()
connections: set[object] = set()


@app.post("/v1/chat/completions")
async def answer(http: Request) -> Response:
    connections.add(http.client)  # each connection comes from a port of its own
    status, headers, body = respond(http.url.path, {}, await http.body())
    return Response(body, status, headers)


@app.post("/connections")
async def take_count() -> int:
    count = len(connections)
    connections.clear()
    return count
