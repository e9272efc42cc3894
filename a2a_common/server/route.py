"""Connects a `Guard` to FastAPI, so that every POST on a router goes through it.

FastAPI builds each route from the router's `route_class`. Ours adds two layers:

    Guard.handle          before FastAPI reads the request: the token, the limits, the deadline
      FastAPI             runs your app's own dependencies, and makes the function's arguments
        _wrap_function    checks the fields, fills in the trace id, and makes errors safe to send
          your function
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction, unwrap
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from ..current_request import current_request
from ..envelope import A2AMessage
from .checks import check_fields
from .docs_page import describe_envelope, show_token_box
from .guard import Guard, keep_http_errors
from .running import safe_errors


def route_class_for(guard: Guard) -> type[APIRoute]:
    """FastAPI takes a class and not an object, so each guard needs a class of its own."""

    class GuardedRoute(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            methods = {method.upper() for method in options["methods"] or ()}
            show_token_box(options)

            # `super().__init__` calls `get_route_handler`, so we must set this before it.
            self.is_post = "POST" in methods
            if self.is_post:
                _refuse_a_stream(path, endpoint)
                endpoint = _wrap_function(endpoint, guard.name)
                options["response_model_exclude_none"] = True
                describe_envelope(options)
            super().__init__(path, endpoint, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            """FastAPI calls this for the function that takes a request and gives a response."""
            run_route = super().get_route_handler()

            async def run_guarded(http: Request) -> Response:
                return await guard.handle(run_route, http)

            return run_guarded if self.is_post else run_route

    return GuardedRoute


def _refuse_a_stream(path: str, function: Callable[..., Any]) -> None:
    function = unwrap(function)  # the function inside any decorators
    if isgeneratorfunction(function) or isasyncgenfunction(function):
        raise TypeError(
            f"POST {path} cannot use `yield` on a guarded router. A stream sends HTTP 200 before "
            "the work is done, so a failure would look like success: return one envelope"
        )


def _wrap_function(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(function)  # so FastAPI still sees the function's own arguments
    async def wrapped(**arguments: Any) -> Any:
        for argument in arguments.values():
            if isinstance(argument, A2AMessage):
                check_fields(argument)  # only here do we know which fields the route declares
                _fill_in_trace_id(argument)
        with safe_errors(name), keep_http_errors():
            if iscoroutinefunction(function):
                return await function(**arguments)
            return await run_in_threadpool(function, **arguments)

    return wrapped


def _fill_in_trace_id(request: A2AMessage) -> None:
    """If the caller sent no trace id, the guard has made one. The function should see it."""
    if served := current_request():
        request.trace_id = served.trace_id
