"""Standard A2A, on `a2a-sdk`. The child replies with a bare Message, the lightest form."""

from typing import Any

import httpx
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_message_text, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Role, SendMessageRequest
from fastapi import FastAPI
from google.protobuf.json_format import ParseDict

from benchmarks import child
from examples.standard_a2a_server import card


class Child(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        text = await child.run_graph(context.get_user_input())
        await event_queue.enqueue_event(new_text_message(text))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise NotImplementedError("a bare Message has no task to cancel")


handler = DefaultRequestHandler(Child(), InMemoryTaskStore(), ParseDict(card("/"), AgentCard()))
app, drifting_app = (FastAPI(routes=[*create_jsonrpc_routes(handler, "/")]) for _ in range(2))
drifting_app.middleware("http")(child.drift("text"))


async def connect(url: str, http: httpx.AsyncClient) -> Client:
    config = ClientConfig(streaming=False, httpx_client=http)
    return await create_client(ParseDict(card(url), AgentCard()), config)


async def run(client: Client, query: str) -> Any:
    request = SendMessageRequest(message=new_text_message(query, role=Role.ROLE_USER))
    if query == "malformed request":
        request.message.ClearField("parts")
    [reply] = [event async for event in client.send_message(request)]
    return get_message_text(reply.message)


async def ask(url: str, case: str) -> Any:
    async with httpx.AsyncClient() as http:
        return await run(await connect(url, http), case)
