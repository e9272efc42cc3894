"""Stands around `POST /a2a`: who may ask, what, and for how long. A failure gets an envelope."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from traceback import format_tb
from typing import Annotated, Any
from uuid import uuid4

from fastapi import Depends, Request
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from openai import APIError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from ..blocking import Async, time_limit
from ..envelope import A2AMessage, new_id, parse, validate
from ..errors import LOOP, A2AError
from ..log import excerpt, log, with_cause
from ..model.replies import explain, text_of
from ..network import depth
from ..settings import settings

HINTS, MAX_DEPTH = ("prompt_cache_key", "cache_control", "provider"), 8
HUNG_UP = 0  # the time to which a deadline is moved when the caller hangs up
Graph = Runnable[Any, Any]
BEARER = HTTPBearer(auto_error=False)
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)]
EXAMPLE = {"sender": "test", "message": "What is A2A?"}
FAILURES = dict.fromkeys([400, 401, 415, 422, 502, 503, 504, 508], {"model": A2AMessage})
BODY = {"requestBody": {"content": {"application/json": {"example": EXAMPLE}}}}
DOCS = {"responses": FAILURES | {413: {}}, "openapi_extra": BODY, "dependencies": [Depends(BEARER)]}


def guarded_route(name: str, models: Sequence[str]) -> type[APIRoute]:
    validate(EXAMPLE | {"sender": name})  # a name that no reply could carry fails at the start

    class GuardedRoute(APIRoute):
        def __init__(self, path: str, endpoint: Async, **options: Any) -> None:
            self.guarded = path == "/a2a" and "POST" in options["methods"]
            if self.guarded:
                endpoint, options = named_failures(name)(endpoint), options | DOCS
            super().__init__(path, endpoint, **options)

        def get_route_handler(self) -> Async:
            handler = super().get_route_handler()
            return partial(guard, handler, name, models) if self.guarded else handler

    return GuardedRoute


async def guard(handler: Async, name: str, models: Sequence[str], http: Request) -> Any:
    trace_id = new_id()
    try:
        async with deadline() as limit:
            time_limit.set(limit)
            request = await read_request(http)
            trace_id = (await http.json())["trace_id"] = request.trace_id or trace_id
            check_token(await BEARER(http))  # only now, so that a 401 has the caller's trace id
            heard = excerpt(f"{request.sender}: {request.message}")
            log.info("[%s] %s hears from %s", trace_id, name, heard)
            check_limits(request, models, http.headers.get("a2a-depth", ""))
            http.state.watcher = asyncio.create_task(stop_at_hang_up(http))
            response = await handler(http)
    except A2AError as error:
        return failure(error, name, trace_id)
    log.info("[%s] %s replies: completed", trace_id, name)
    return response


async def read_request(http: Request) -> A2AMessage:
    try:
        if http.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
            raise A2AError("send the header content-type: application/json", "rejected", 415)
        return parse(await http.body())
    except A2AError:
        check_token(await BEARER(http))  # a stranger gets a 401, whatever they sent
        raise


def check_token(bearer: HTTPAuthorizationCredentials | None) -> None:
    token, given = settings().a2a_token, bearer.credentials if bearer else ""
    if token and not secrets.compare_digest(given.encode(), token.encode()):
        why = "the bearer token is missing or wrong: set the same A2A_TOKEN on both sides"
        raise A2AError(why, "rejected", 401)


def check_limits(request: A2AMessage, models: Sequence[str], deep: str) -> None:
    if request.model is not None and request.model not in models:
        raise A2AError(f"model must be one of {list(models)}", "rejected", 422)
    if set(request.hints or ()) - set(HINTS):  # any other key could replace the model's messages
        raise A2AError(f"hints may only hold {list(HINTS)}", "rejected", 422)
    depth.set(int(deep[:9]) if deep.isdecimal() else 1)
    if depth.get() > MAX_DEPTH:
        raise A2AError(f"{LOOP}: this call is over {MAX_DEPTH} deep", "rejected", 508)


async def stop_at_hang_up(http: Request) -> None:
    await http.receive()  # the body has been read, so next comes the hang-up, or our reply's end
    with suppress(RuntimeError):  # the run is over already
        time_limit.get().reschedule(HUNG_UP)


def failure(error: A2AError, name: str, trace_id: str) -> JSONResponse:
    log.warning("[%s] %s replies: %s, %s", trace_id, name, error.status, with_cause(error))
    reply = A2AMessage(sender=name, message=error.message, status=error.status, trace_id=trace_id)
    headers = {"WWW-Authenticate": "Bearer"} if error.http == 401 else {}
    headers |= {"Retry-After": str(math.ceil(error.retry_after))} if error.retry_after else {}
    return JSONResponse(reply.model_dump(exclude_none=True), error.http, headers)


def run_config(request: A2AMessage, thread_id: str | None = None) -> RunnableConfig:
    options = request.model_dump(include={"trace_id", "model", "hints"}, exclude_none=True)
    return {"configurable": options | {"thread_id": thread_id or str(uuid4())}}


def final_text(state: dict[str, Any]) -> str:
    """A graph that adds nothing ends on the question, and one that pauses ends on a draft."""
    match None if "__interrupt__" in state else state:
        case {"structured_response": answer} if answer is not None:
            return to_json(answer).decode()
        case {"messages": [*_, AIMessage(tool_calls=[]) as last]} if text := text_of(last):
            return text
    raise A2AError("the graph gave no answer: it must end on an AIMessage with text", "empty")


@asynccontextmanager
async def deadline() -> AsyncIterator[asyncio.Timeout]:
    seconds = settings().a2a_timeout * 0.9  # so that our 504 arrives before the caller gives up
    try:
        async with asyncio.timeout(seconds) as limit:
            yield limit
    except (TimeoutError, ClientDisconnect):
        if limit.when() == HUNG_UP or not limit.expired():
            raise A2AError("the caller hung up") from None
        raise A2AError(f"timed out after {seconds:g} s: increase A2A_TIMEOUT", http=504) from None


@asynccontextmanager
async def named_failures(name: str) -> AsyncIterator[None]:
    try:
        yield
    except A2AError:
        raise
    except (APIError, ModelError) as error:  # from a graph with its own model client
        raise explain(error, reads_settings=isinstance(error, APIError)) from error
    except Exception as error:
        log.error("Traceback of the %s's graph:\n%s", name, "".join(format_tb(error.__traceback__)))
        raise A2AError(f"the graph failed: see the {name}'s log") from error


async def run_graph(graph: Graph, name: str, request: A2AMessage, thread_id: str) -> A2AMessage:
    """For a route that is not ours. It raises nothing but an `A2AError`."""
    async with deadline(), named_failures(name):
        state = await graph.ainvoke({"messages": [request.message]}, run_config(request, thread_id))
        return A2AMessage(sender=name, message=final_text(state), trace_id=request.trace_id)
