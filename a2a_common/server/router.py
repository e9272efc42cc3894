"""Makes the FastAPI router of an agent."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakSet

from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from langchain_core.messages import HumanMessage

from ..envelope import VERSION, A2AMessage, validate
from ..log import log
from ..settings import settings
from .checks import require_token_to_change
from .guard import Guard
from .route import route_class_for
from .running import Graph, final_text, run_config, run_context

MAX_BODY_BYTES = 1024 * 1024


def a2a_router(
    graph: Graph,
    name: str,
    description: str,
    *,
    models: Sequence[str] = (),
    context: Sequence[str] = (),
) -> APIRouter:
    """Serve any graph at `POST /a2a`. This is a2a_server.py's route, for a graph of your choice.

    If the graph acts, for example to pay a refund, put that action in a tool or in its own node.
    Then the server knows that it ran, and never asks the caller to try again.

    Args:
        graph: A compiled graph whose state has `messages`.
        name: The agent's name. It is the `sender` of each reply.
        description: What the agent does, in a sentence.
        models: The models that a caller may ask for.
        context: The names of the values that a caller must send, such as "customer_id".
            The graph finds them in `runtime.context`.
    """
    router = guarded_router(name, description, models=models, context=context)

    @router.post("/a2a", description=description)
    async def answer(request: A2AMessage) -> A2AMessage:
        question = {"messages": [HumanMessage(request.message)]}
        options: dict[str, Any] = {"context": run_context()} if context else {}
        result = await graph.ainvoke(question, run_config(request), **options)
        return A2AMessage(sender=name, message=final_text(result), trace_id=request.trace_id)

    # Any route that you add later is an ordinary one, with no guard.
    router.route_class = APIRoute
    router.dependencies = []
    return router


def guarded_router(
    name: str, description: str, *, models: Sequence[str] = (), context: Sequence[str] = ()
) -> APIRouter:
    """A router that guards every POST that you add to it. It also answers `GET /a2a`."""
    validate({"sender": name, "message": "test"})  # a name that no reply can carry fails now
    router = APIRouter(
        route_class=route_class_for(Guard(name, models, context)),
        # This also reaches a PUT or a DELETE, and the routes of any router that this one includes.
        dependencies=[Depends(require_token_to_change)],
        max_body_size=MAX_BODY_BYTES,
        lifespan=_warn_if_no_token,
    )

    @router.get("/a2a")
    async def describe() -> dict[str, Any]:
        """Describes the agent. It needs no token and calls no model, so it is the health check."""
        return {
            "name": name,
            "description": description,
            "models": models,
            "version": VERSION,
            "schema": A2AMessage.model_json_schema(),
        }

    return router


_warned_apps: WeakSet[FastAPI] = WeakSet()  # an app with many routers needs only one warning


@asynccontextmanager
async def _warn_if_no_token(app: FastAPI) -> AsyncIterator[None]:
    """FastAPI runs this when the server starts."""
    if not settings().a2a_token and app not in _warned_apps:
        _warned_apps.add(app)
        log.warning("A2A_TOKEN is not set, so this server answers anyone who can reach it")
    yield
