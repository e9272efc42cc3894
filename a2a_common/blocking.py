"""The logic is async and written once. This adapter lets `.invoke` run it too."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from functools import cache, wraps
from threading import Thread, current_thread
from typing import Any

from langchain_core.runnables import RunnableLambda

Async = Callable[..., Coroutine[Any, Any, Any]]


def node(step: Async) -> RunnableLambda[Any, Any]:
    """A graph node that serves `.invoke` and `.ainvoke` from one async function."""
    return RunnableLambda(blocking(step), step)


def blocking(function: Async) -> Callable[..., Any]:
    @wraps(function)
    def wait(*args: Any, **kwargs: Any) -> Any:
        loop = background_loop(os.getpid(), getattr(current_thread(), "depth", 0))
        future = asyncio.run_coroutine_threadsafe(function(*args, **kwargs), loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the work must not go on behind the caller's back

    return wait


@cache
def background_loop(pid: int, depth: int) -> asyncio.AbstractEventLoop:
    """On its own thread: the caller may be in a loop already. A forked process gets its own."""
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    vars(thread)["depth"] = depth + 1  # an `.invoke` made on this loop waits for the next one
    thread.start()
    return loop
