"""How a request reaches an agent or a model: open connections and certificates.

A new connection is slow, so httpx keeps open ones in a pool. An async pool works only on the
event loop that made it, and a program can have many loops. This file finds the right pool.
"""

import asyncio
import atexit
import os
from collections.abc import AsyncIterator
from functools import cache
from ssl import SSLContext
from typing import NamedTuple, TypeVar

import httpx

from .errors import A2AError
from .log import root_of
from .proxies import proxy_for

# A connection is reused only if it has been idle for less than this. uvicorn closes one after
# five seconds, and a request that is sent at that very moment is lost.
AGENT_IDLE_SECONDS = 1
MODEL_IDLE_SECONDS = 4
MAX_IDLE_CONNECTIONS = 20  # httpx checks each of them at every request, which takes time
NO_COMPRESSION = {"accept-encoding": "identity"}

Pool = TypeVar("Pool", httpx.HTTPTransport, httpx.AsyncHTTPTransport)


class PooledTransport(httpx.AsyncBaseTransport, httpx.BaseTransport):
    """Sends each request through the right pool. It works on any loop, and needs no closing."""

    def __init__(self, idle_seconds: float) -> None:
        self.idle_seconds = idle_seconds

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        pool = await _pool_for_this_loop(self._route_to(request.url))
        return await pool.handle_async_request(request)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        pool = _blocking_pool(self._route_to(request.url), os.getpid())
        return pool.handle_request(request)

    def _route_to(self, url: httpx.URL) -> "Route":
        certificates = _certificates(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
        return Route(url.netloc, proxy_for(url), certificates, self.idle_seconds)


def client_for(url: str) -> httpx.AsyncClient:
    """A client for your own calls to `url`. It has no timeout: put a deadline around the call."""

    async def before_sending(request: httpx.Request) -> None:
        request.headers.update(NO_COMPRESSION)
        if _origin(request.url) != _origin(httpx.URL(url)):  # a reply has sent us somewhere else
            request.headers.pop("authorization", None)

    return httpx.AsyncClient(
        base_url=url,
        transport=PooledTransport(AGENT_IDLE_SECONDS),
        timeout=None,
        event_hooks={"request": [before_sending], "response": [refuse_compressed]},
    )


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def refuse_compressed(response: httpx.Response) -> None:
    """A few kilobytes can unpack to gigabytes."""
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        raise A2AError("the reply is compressed, although we asked for no compression")


def local_fault(error: Exception) -> str | None:
    """If we could not connect because of a problem on this machine, say how to fix it."""
    cause = str(root_of(error))
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return "Its certificate is not trusted: set SSL_CERT_FILE to your company's bundle"
    if "open files" in cause:
        return "Too many files are open: raise ulimit -n"
    return None


class Route(NamedTuple):
    """A host and the way to reach it. Each route has its own pool."""

    host: bytes
    proxy: str | None
    certificates: SSLContext
    idle_seconds: float


class OpenPool(NamedTuple):
    pool: httpx.AsyncHTTPTransport
    closer: AsyncIterator[None]  # we must keep it, or Python would delete it and close the pool


_open_pools: dict[tuple[asyncio.AbstractEventLoop, Route], OpenPool] = {}


async def _pool_for_this_loop(route: Route) -> httpx.AsyncHTTPTransport:
    loop = asyncio.get_running_loop()
    if (loop, route) not in _open_pools:
        _forget_closed_loops()
        pool = _new_pool(httpx.AsyncHTTPTransport, route)
        closer = _close_when_loop_ends(loop, route)
        _open_pools[loop, route] = OpenPool(pool, closer)
        await anext(closer)  # runs it as far as its `yield`
    return _open_pools[loop, route].pool


async def _close_when_loop_ends(
    loop: asyncio.AbstractEventLoop, route: Route
) -> AsyncIterator[None]:
    """Closes a pool when its loop ends.

    asyncio has no "on exit" hook, so we use this rule instead: just before `asyncio.run` returns,
    it closes every async generator that is paused at a `yield`. That runs our `finally` block.
    """
    try:
        yield
    finally:
        await _open_pools.pop((loop, route)).pool.aclose()


def _forget_closed_loops() -> None:
    """A loop that was closed by hand, and not by `asyncio.run`, leaves its pools behind."""
    for loop, route in list(_open_pools):
        if loop.is_closed():
            _open_pools.pop((loop, route), None)


@cache
def _blocking_pool(route: Route, process_id: int) -> httpx.HTTPTransport:
    """`process_id` is only a key for the cache: a forked process must not share connections."""
    pool = _new_pool(httpx.HTTPTransport, route)
    atexit.register(pool.close)
    return pool


def _new_pool(kind: type[Pool], route: Route) -> Pool:
    limits = httpx.Limits(
        max_connections=None,  # no call waits for another to finish
        max_keepalive_connections=MAX_IDLE_CONNECTIONS,
        keepalive_expiry=route.idle_seconds,
    )
    try:
        return kind(verify=route.certificates, proxy=route.proxy, limits=limits)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise A2AError("cannot use the proxy: fix its setting, or install httpx[socks]") from None


@cache  # loading them takes longer than a whole call
def _certificates(file: str | None, folder: str | None) -> SSLContext:
    """httpx reads both settings itself. They are arguments here so that a change is noticed."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise A2AError("cannot read the certificates: fix or unset SSL_CERT_FILE") from error
