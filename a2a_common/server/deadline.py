"""Stops a run when its time is up, or when its caller hangs up. Nobody would read the answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from ..errors import A2AError
from ..settings import settings

# A run gets a little less than A2A_TIMEOUT, so that our error arrives before the caller gives up.
SHARE_OF_TIMEOUT = 0.9
WATCH_STEP_SECONDS = 0.1
HUNG_UP = "the caller hung up"


@asynccontextmanager
async def deadline() -> AsyncIterator[None]:
    """Cancel the code in the `with` block if it takes too long."""
    seconds = settings().a2a_timeout * SHARE_OF_TIMEOUT
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise A2AError(f"timed out after {seconds:g} s: increase A2A_TIMEOUT", http=504) from None
    except ClientDisconnect:  # before it had sent the whole request
        raise A2AError(HUNG_UP) from None


@asynccontextmanager
async def stop_at_hang_up(http: Request) -> AsyncIterator[None]:
    """Cancel the code in the `with` block if the caller hangs up. Read the body before this."""
    # This timer has no end yet. The watcher makes it end at once when the caller hangs up.
    timer = asyncio.timeout(None)

    async def watch() -> None:
        # After the body, the next event is normally the hang-up. But some middleware repeats
        # the body each time we ask, so we wait a moment and ask again.
        while (await http.receive())["type"] != "http.disconnect":
            await asyncio.sleep(WATCH_STEP_SECONDS)
        now = asyncio.get_running_loop().time()
        timer.reschedule(now)

    watcher = asyncio.create_task(watch())
    try:
        async with timer:
            yield
    except TimeoutError:
        raise A2AError(HUNG_UP) from None
    finally:
        watcher.cancel()
