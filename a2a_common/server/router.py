"""Makes the FastAPI router of an agent."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Depends, HTTPException
from fastapi.requests import HTTPConnection
from fastapi.routing import APIRoute
from langchain_core.messages import HumanMessage
from starlette.types import Receive, Scope, Send

from ..envelope import VERSION, A2AMessage, validate
from .checks import require_caller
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
    """Serve any graph at `POST /a2a`.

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

    # Any route that you add later is an ordinary one, but it still needs the token.
    router.route_class = APIRoute
    return router


def guarded_router(
    name: str, description: str, *, models: Sequence[str] = (), context: Sequence[str] = ()
) -> APIRouter:
    """A router that guards every POST that you add to it. It also answers `GET /a2a`."""
    validate({"sender": name, "message": "test"})  # a name that no reply can carry fails now
    router = LockedRouter(max_body_size=MAX_BODY_BYTES)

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

    # From here on, each route needs the token. So do the routes of a router that this one includes.
    router.dependencies.append(Depends(require_caller))
    router.route_class = route_class_for(Guard(name, models, context))
    return router


class LockedRouter(APIRouter):
    """FastAPI runs no dependency for a mounted app or a plain route, so we check those here."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await require_caller(HTTPConnection(scope))
        except HTTPException:
            _, found = self.matches(scope)
            if not isinstance(found.get("route"), APIRoute):  # that kind checks for itself
                raise
        await super().handle(scope, receive, send)
