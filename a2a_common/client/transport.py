"""Sends a call to another agent: with the token, under one deadline, and again if that is safe.

A transport is the part of an httpx client that does the sending.
"""

import asyncio
import math
import random
import time
from asyncio import sleep
from contextlib import aclosing

import httpx

from ..current_request import DEPTH_HEADER, current_request
from ..envelope import MAX_MESSAGE_LENGTH
from ..errors import A2AError
from ..network import AGENT_IDLE_SECONDS, NO_COMPRESSION, PooledTransport, refuse_compressed
from ..settings import settings

MAX_TRIES = 3
FIRST_WAIT_SECONDS = 0.6
FIRST_WAIT_SHARE = 0.1  # of the call's time, at most. This matters only if that is very short
MAX_SPREAD = 1.5  # each wait is stretched at random, so that callers do not all return at once

MAX_BYTES_PER_CHARACTER = 12  # in JSON, one emoji can be written as \ud83d\ude00
BYTES_FOR_OTHER_FIELDS = 1_000_000
MAX_REPLY_BYTES = MAX_MESSAGE_LENGTH * MAX_BYTES_PER_CHARACTER + BYTES_FOR_OTHER_FIELDS


class DeadlineError(TimeoutError):
    """A call took too long. The text says which limit to raise."""


class GuardedTransport(httpx.AsyncBaseTransport):
    """Gives each call one deadline. It tries again only if it could not connect.

    After any other failure, even HTTP 429 or 503, the agent may have done the work.

    Args:
        token: The agent's A2A_TOKEN, if it has one.
        timeout: The seconds for a whole call, with all its tries. By default, A2A_TIMEOUT.
    """

    def __init__(self, token: str | None = None, timeout: float | None = None) -> None:
        if timeout is not None and not _is_seconds(timeout):
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        self.timeout = timeout
        self.token = (token or "").strip()
        self.connections = PooledTransport(AGENT_IDLE_SECONDS)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._set_headers(request)

        # httpx's own timeout starts again at each byte, so a slow reply could go on for ever.
        # We turn it off, and put one deadline around the whole call.
        request.extensions["timeout"] = {}
        seconds = self.timeout or settings().a2a_timeout
        try:
            async with asyncio.timeout(seconds):
                response = await self._post_with_retries(request, seconds)
        except TimeoutError:
            limit = "this tool's timeout=" if self.timeout else "A2A_TIMEOUT"
            raise DeadlineError(f"timed out after {seconds:g} s: increase {limit}") from None
        except (OSError, ExceptionGroup) as error:  # httpx misses a few, such as a port over 65535
            raise httpx.TransportError(type(error).__name__) from error

        # httpx logs the URL next, so we remove the parts that can hold a secret.
        if request.url.userinfo or request.url.query:
            request.url = request.url.copy_with(userinfo=b"", query=None)
        return response

    def _set_headers(self, request: httpx.Request) -> None:
        request.headers["user-agent"] = "a2a-tutorial"
        request.headers.update(NO_COMPRESSION)

        served = current_request()
        request.headers[DEPTH_HEADER] = str(served.depth + 1 if served else 1)

        if request.url.userinfo:  # httpx has made a header from the URL's name and password
            request.headers.pop("authorization", None)
        if self.token:
            request.headers["authorization"] = f"Bearer {self.token}"

    async def _post_with_retries(self, request: httpx.Request, seconds: float) -> httpx.Response:
        deadline = time.monotonic() + seconds

        for attempt in range(1, MAX_TRIES):  # every try but the last
            try:
                return await self._post_once(request)
            except httpx.ConnectError:  # the agent may still be starting
                wait = _wait_after(attempt, seconds)
                if time.monotonic() + wait > deadline:
                    raise
            await sleep(wait)

        return await self._post_once(request)  # the last try: its result or its error is final

    async def _post_once(self, request: httpx.Request) -> httpx.Response:
        """Send the request, and read the whole reply unless it is too long."""
        body = bytearray()
        async with aclosing(await self.connections.handle_async_request(request)) as response:
            await refuse_compressed(response)
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise A2AError("the reply's message is too long: ask for less")

        # We keep no header. A cookie would pass from one user's call to the next.
        return httpx.Response(response.status_code, content=bytes(body))


def _is_seconds(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return 0 < value < math.inf


def _wait_after(attempt: int, timeout: float) -> float:
    """The seconds to wait before the next try. Each wait is longer than the one before."""
    first_wait = min(FIRST_WAIT_SECONDS, timeout * FIRST_WAIT_SHARE)
    spread = random.uniform(1, MAX_SPREAD)
    return first_wait * attempt * spread
