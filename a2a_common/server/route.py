"""Connects a `Guard` to FastAPI, so that every POST on a router goes through it.

FastAPI builds each route from the router's `route_class`. Ours adds two layers:

    Guard.handle          before FastAPI reads the request: the token, the limits, the deadline
      FastAPI             runs your app's own dependencies, and makes the function's arguments
        _wrap_function    fills in the trace id, and makes the function's errors safe to send
          your function
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from ..current_request import current_request
from ..envelope import A2AMessage
from .checks import read_bearer
from .guard import Guard
from .running import safe_errors

# These are for the page at /docs.
FAILURE_CODES = (400, 401, 415, 422, 502, 503, 504, 508)
EXAMPLE_REQUEST = {"sender": "test", "message": "What is A2A?"}


def route_class_for(guard: Guard) -> type[APIRoute]:
    class GuardedRoute(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            methods = [method.upper() for method in options["methods"] or ()]
            # `super().__init__` calls `get_route_handler`, so we must set this before it.
            self.is_post = "POST" in methods
            if self.is_post:
                endpoint = _wrap_function(endpoint, guard.name)
                options["response_model_exclude_none"] = True
                _describe_in_docs(options)
            super().__init__(path, endpoint, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            """FastAPI calls this for the function that takes a request and gives a response."""
            run_route = super().get_route_handler()

            async def run_guarded(http: Request) -> Response:
                return await guard.handle(run_route, http)

            return run_guarded if self.is_post else run_route

    return GuardedRoute


def _wrap_function(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(function)  # so FastAPI still sees the function's own arguments
    async def wrapped(**arguments: Any) -> Any:
        served = current_request()
        for argument in arguments.values():
            if served and isinstance(argument, A2AMessage):
                argument.trace_id = served.trace_id  # the guard made one if the caller sent none

        with safe_errors(name):
            if iscoroutinefunction(function):
                return await function(**arguments)
            return await run_in_threadpool(function, **arguments)

    return wrapped


def _describe_in_docs(options: dict[str, Any]) -> None:
    """Show the failures, an example and a box for the token at /docs. This checks nothing."""
    for code in FAILURE_CODES:
        options["responses"].setdefault(code, {"model": A2AMessage})
    options["responses"].setdefault(413, {})  # a body that is too large gets no envelope

    example = {"requestBody": {"content": {"application/json": {"example": EXAMPLE_REQUEST}}}}
    options["openapi_extra"] = options["openapi_extra"] or example
    options["dependencies"].append(Depends(read_bearer))
