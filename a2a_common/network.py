"""HTTP: proxies, connections, and a call's depth, deadline, retries and size limit."""

import random
import re
import time
from asyncio import get_running_loop, sleep, timeout
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass
from weakref import WeakValueDictionary

import httpx

from .errors import A2AError
from .log import root_of
from .settings import settings

LOOPBACK = re.compile(r"(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|::1?")
MAX_REPLY_BYTES = 13_000_000  # the longest message, at twelve bytes for an escaped emoji
IDLE_SECONDS = 1  # well inside uvicorn's five, so that the peer is not closing what we reuse
IDLE: WeakValueDictionary[object, set[Any]] = WeakValueDictionary()  # kept alive by their timers
ssl_context = cache(httpx.create_ssl_context)  # building one costs more than a whole call
depth = ContextVar("depth", default=0)  # how many calls lead to the request that we are serving


class RetryTransport(httpx.AsyncBaseTransport):
    """Three tries within A2A_TIMEOUT. Only a peer that is not up, or is busy, is tried again."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        request.headers.update({"user-agent": "a2a-tutorial", "a2a-depth": str(depth.get() + 1)})
        deadline = time.monotonic() + (seconds := settings().a2a_timeout)
        async with timeout(seconds):
            for tries in (1, 2):
                wait = min(0.6, seconds / 10) * tries * random.uniform(1, 1.5)
                with suppress(httpx.ConnectError):
                    response = await send(request)
                    wait = max(wait, retry_after(response.headers))
                    if response.status_code not in (429, 503) or time.monotonic() + wait > deadline:
                        break
                await sleep(wait)
            else:
                response = await send(request)  # the third and last try
        if request.url.userinfo or request.url.query:  # httpx logs the URL next
            request.url = request.url.copy_with(userinfo=b"", query=None)
        return response


async def send(request: httpx.Request) -> httpx.Response:
    """On an idle connection if there is one. httpx's own pool is slow under load."""
    loop = get_running_loop()
    idle = IDLE.setdefault((loop, request.url.netloc), set())
    connection = idle.pop() if idle else open_until_dropped(request.url)
    response, body = await (await anext(connection)).handle_async_request(request), bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise A2AError("the reply's message is too long: ask for less")
    idle.add(connection)
    loop.call_later(IDLE_SECONDS, idle.discard, connection)
    headers = {"retry-after": response.headers.get("retry-after", "").encode()}  # and no cookie
    return httpx.Response(response.status_code, headers=headers, content=bytes(body))


async def open_until_dropped(url: httpx.URL) -> AsyncIterator[httpx.AsyncHTTPTransport]:
    """A generator, because asyncio closes one when it is dropped, or when its loop ends."""
    async with transport_for(url, keep=1) as transport:
        while True:
            yield transport


def transport_for(url: httpx.URL, kind: Any = httpx.AsyncHTTPTransport, keep: int = 0) -> Any:
    """One that keeps no connection needs no closing, and works in any loop."""
    limits = httpx.Limits(max_keepalive_connections=keep, keepalive_expiry=IDLE_SECONDS)
    direct = LOOPBACK.fullmatch(url.host) or proxy_bypass(url.netloc.decode())
    proxy = None if direct else getproxies().get(url.scheme) or getproxies().get("all")
    try:
        proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        return kind(ssl_context(), limits=limits, proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise A2AError("cannot use the proxy: fix its setting, or install httpx[socks]") from None
    except OSError as error:
        raise A2AError("cannot read the certificates: fix or unset SSL_CERT_FILE") from error


def client_for(url: str) -> httpx.AsyncClient:
    """It has no timeout, since httpx times each read. Callers time the whole call instead."""
    return httpx.AsyncClient(transport=transport_for(httpx.URL(url)), timeout=None)


def local_fault(error: Exception) -> str | None:
    """The fix for a failure to connect, where starting the other side would not help."""
    if "CERTIFICATE_VERIFY_FAILED" in (root := str(root_of(error))):
        return "Its certificate is not trusted: set SSL_CERT_FILE to your company's bundle"
    return "Too many files are open: raise ulimit -n" if "open files" in root else None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a busy server asks for, as a number or as a date. 0 if it does not say."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date and date[0] < 10_000 else 0
