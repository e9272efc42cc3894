"""HTTP for calls to agents and to models: the client, a bounded read, and retries."""

import asyncio
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from urllib.request import getproxies, proxy_bypass

import httpx

from a2a_common.errors import A2AError

LOOPBACK = re.compile(r"(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|::1?")
MAX_REPLY_BYTES = 13_000_000  # the longest message, at twelve bytes for an escaped emoji
ssl_context = cache(httpx.create_ssl_context)  # building one costs more than a whole call


async def post(request: httpx.Request, seconds: float) -> tuple[httpx.Response, bytes]:
    """Three tries within `seconds`. Only a peer that is not up, or is busy, is tried again."""
    deadline = time.monotonic() + seconds
    async with asyncio.timeout(seconds):
        for tries in (1, 2):
            wait = min(0.6, seconds / 10) * tries * random.uniform(1, 1.5)
            with suppress(httpx.ConnectError):
                response, body = await send(request)
                wait = max(wait, retry_after(response.headers))
                if response.status_code not in (429, 503) or time.monotonic() + wait > deadline:
                    return response, body
            await asyncio.sleep(wait)
        return await send(request)  # the third and last try


async def send(request: httpx.Request) -> tuple[httpx.Response, bytes]:
    async with transport_for(request.url) as transport:
        response, body = await transport.handle_async_request(request), bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise A2AError("the reply's message is too long: ask for less")
    return response, bytes(body)


def transport_for(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """A connection for one call: a shared pool is slow under load and tied to one event loop."""
    proxies = {} if LOOPBACK.fullmatch(url.host) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    try:
        if not proxy or proxy_bypass(url.netloc.decode()):
            return httpx.AsyncHTTPTransport(ssl_context())
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        return httpx.AsyncHTTPTransport(ssl_context(), proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise A2AError("cannot use the proxy: fix its setting, or install httpx[socks]") from None
    except OSError:
        raise A2AError("cannot read the certificates: fix or unset SSL_CERT_FILE") from None


def client_for(url: str) -> httpx.AsyncClient:
    """It has no timeout, since httpx times each read. Callers time the whole call instead."""
    return httpx.AsyncClient(transport=transport_for(httpx.URL(url)), timeout=None)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a busy server asks for, as a number or as a date. 0 if it does not say."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date and date[0] < 10_000 else 0
