"""Who may call the server: anyone who has the token. If there is no token, only this machine."""

import secrets

from fastapi.requests import HTTPConnection
from starlette.authentication import AuthenticationBackend, AuthenticationError

import settings

OPEN_PAGES = ("/a2a", "/docs", "/redoc", "/openapi.json")  # anyone may GET these
# The last three are the names that FastAPI and its docs use in tests.
THIS_MACHINE = ("127.0.0.1", "::1", "localhost", "0.0.0.0", "testclient", "testserver", "test")
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip")


class TokenCheck(AuthenticationBackend):
    """It runs before every route, so you cannot forget it on a new one."""

    async def authenticate(self, http: HTTPConnection) -> None:
        if is_open_page(http):
            return
        is_allowed = has_our_token(http) if settings.TOKEN else is_from_this_machine(http)
        if not is_allowed:
            raise AuthenticationError("set the same A2A_TOKEN on both sides")


def is_open_page(http: HTTPConnection) -> bool:
    path = http.scope["path"].removeprefix(http.scope.get("root_path", ""))
    return http.scope.get("method") == "GET" and path in OPEN_PAGES


def has_our_token(http: HTTPConnection) -> bool:
    scheme, _, given = http.headers.get("authorization", "").partition(" ")  # Bearer <token>
    # With `==`, the time that a refusal takes could show how much of a guess was right.
    is_ours = secrets.compare_digest(given.strip().encode(), settings.TOKEN.encode())
    return scheme.lower() == "bearer" and is_ours


def is_from_this_machine(http: HTTPConnection) -> bool:
    """A proxy on this machine does not count. Nor does a web page whose own name points here."""
    if http.client is None or any(name.startswith(PROXY_HEADERS) for name in http.headers):
        return False
    if http.url.netloc != http.headers.get("host"):  # `url` has ignored an invalid Host header
        return False
    return http.client.host in THIS_MACHINE and http.url.hostname in THIS_MACHINE
