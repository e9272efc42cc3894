"""Who may ask this server, and for what. Each check raises an error to refuse a request."""

import secrets
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..current_request import DEPTH_HEADER
from ..envelope import A2AMessage, parse
from ..errors import LOOP, A2AError
from ..settings import settings

# The keys that a caller may put in `hints`. They go straight into the request to the model, so
# never accept a key such as "messages" or "model".
ACCEPTED_HINTS = ("prompt_cache_key", "cache_control", "provider")
MAX_DEPTH = 8  # the longest chain of agents, where each one calls the next
OPEN_METHODS = {"GET", "HEAD", "OPTIONS"}  # these only read, so they need no token

read_bearer = HTTPBearer(auto_error=False)  # reads the header "Authorization: Bearer <token>"
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(read_bearer)]


async def read_envelope(http: Request) -> A2AMessage:
    content_type, _, _charset = http.headers.get("content-type", "").partition(";")
    if content_type.strip().lower() != "application/json":
        raise A2AError("send the header content-type: application/json", "rejected", http=415)
    return parse(await http.body())


def check_token(bearer: HTTPAuthorizationCredentials | None) -> None:
    """If A2A_TOKEN is set, the caller must send the same token."""
    expected = settings().a2a_token
    given = bearer.credentials if bearer else ""
    # With `==`, the time that a refusal takes could show how much of a guess was right.
    if expected and not secrets.compare_digest(given.encode(), expected.encode()):
        why = "the bearer token is missing or wrong: set the same A2A_TOKEN on both sides"
        raise A2AError(why, "rejected", http=401)


async def require_token_to_change(http: HTTPConnection) -> None:
    """A FastAPI dependency. A request that can change something, such as a DELETE, is checked."""
    if not isinstance(http, Request) or http.method in OPEN_METHODS:
        return  # a WebSocket is not a `Request`. It starts as a GET, so it is open too
    try:
        check_token(await read_bearer(http))
    except A2AError as error:
        raise HTTPException(error.http, error.message, {"WWW-Authenticate": "Bearer"}) from None


def check_model_and_hints(request: A2AMessage, models: Sequence[str]) -> None:
    """The server's owner pays for the model, so a caller may choose only from the owner's list."""
    if request.model is not None and request.model not in models:
        raise A2AError(f"model must be one of {list(models)}", "rejected", http=422)
    for hint in request.hints or {}:
        if hint not in ACCEPTED_HINTS:
            raise A2AError(f"hints may only hold {list(ACCEPTED_HINTS)}", "rejected", http=422)


def read_depth(http: Request) -> int:
    """How many calls led to this one. Too many means that agents are calling each other."""
    header = http.headers.get(DEPTH_HEADER, "")
    if not header.isdecimal():
        return 1

    depth = float(header)  # `int` would raise if there were thousands of digits
    if depth > MAX_DEPTH:
        raise A2AError(f"{LOOP}: this call is over {MAX_DEPTH} deep", "rejected", http=508)
    return int(depth)
