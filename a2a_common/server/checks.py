"""Who may ask this server, and for what. Each check raises an error to refuse a request."""

import secrets
from collections.abc import Sequence
from typing import Annotated, cast

from fastapi import Depends, HTTPException, Request
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..current_request import DEPTH_HEADER
from ..envelope import A2AMessage, parse
from ..errors import A2AError
from ..log import excerpt
from ..settings import settings

# The keys that a caller may put in `hints`. They go straight into the request to the model, so
# never accept a key such as "messages" or "model".
ACCEPTED_HINTS = ("prompt_cache_key", "cache_control", "provider")
MAX_DEPTH = 8  # the longest chain of agents, where each one calls the next
THIS_MACHINE = ("127.0.0.1", "::1", "testclient")  # the last one is FastAPI's `TestClient`
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip")

read_bearer = HTTPBearer(auto_error=False)  # reads the header "Authorization: Bearer <token>"
Credentials = HTTPAuthorizationCredentials | None


async def read_envelope(http: Request) -> A2AMessage:
    content_type, _, _charset = http.headers.get("content-type", "").partition(";")
    if content_type.strip().lower() != "application/json":
        raise A2AError("send the header content-type: application/json", "rejected", http=415)
    return parse(await http.body())


def check_token(bearer: Credentials) -> None:
    """If A2A_TOKEN is set, the caller must send the same token."""
    expected = settings().a2a_token
    given = bearer.credentials if bearer else ""
    # With `==`, the time that a refusal takes could show how much of a guess was right.
    if expected and not secrets.compare_digest(given.encode(), expected.encode()):
        why = "the bearer token is missing or wrong: set the same A2A_TOKEN on both sides"
        raise A2AError(why, "rejected", http=401)


async def check_caller(http: HTTPConnection) -> None:
    """A caller needs the token. If there is none, it must be on this machine, behind no proxy."""
    # `read_bearer` reads only the headers, so it works for a WebSocket too.
    check_token(await read_bearer(cast(Request, http)))
    if settings().a2a_token:
        return

    is_forwarded = any(name.startswith(PROXY_HEADERS) for name in http.headers)
    if is_forwarded or http.client is None or http.client.host not in THIS_MACHINE:
        why = "with no token, only this machine may ask: set the same A2A_TOKEN on both sides"
        raise A2AError(why, "rejected", http=401)


async def require_caller(http: HTTPConnection) -> None:
    """`check_caller` as a FastAPI dependency, for a route that does not reply in envelopes."""
    try:
        await check_caller(http)
    except A2AError as error:
        raise HTTPException(error.http, error.message, {"WWW-Authenticate": "Bearer"}) from None


async def _checked_bearer(
    http: Request, bearer: Annotated[Credentials, Depends(read_bearer)]
) -> Credentials:
    await require_caller(http)
    return bearer


# A route with an argument of this type refuses a stranger before it runs.
Bearer = Annotated[Credentials, Depends(_checked_bearer)]


def check_fields(request: A2AMessage) -> None:
    """If we ignored a field, we could answer a different question from the one that was asked."""
    if request.model_extra:
        names = excerpt(", ".join(request.model_extra))
        raise A2AError(f"unknown fields: {names}. Update this server first", "rejected", http=422)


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
        why = f"agents are calling each other in a loop: this call is over {MAX_DEPTH} deep"
        raise A2AError(why, "rejected", http=508)
    return int(depth)
