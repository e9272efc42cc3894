"""The logic is async and written once. This adapter lets `.invoke` run it too."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextvars import ContextVar
from functools import cache, wraps
from threading import Thread, current_thread
from typing import Any

from langchain_core.runnables import RunnableLambda

from .errors import A2AError

Async = Callable[..., Coroutine[Any, Any, Any]]
time_limit: ContextVar[asyncio.Timeout] = ContextVar("time_limit")  # of the request being served


def node(step: Async) -> RunnableLambda[Any, Any]:
    """A graph node that serves `.invoke` and `.ainvoke` from one async function."""
    return RunnableLambda(blocking(step), step)


def blocking(function: Async) -> Callable[..., Any]:
    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        loop = background_loop(os.getpid(), getattr(current_thread(), "invokes", 0))
        future = asyncio.run_coroutine_threadsafe(function(*args, **kwargs), loop)
        try:
            while not wait([future], timeout=0.1).done:  # on Windows, Ctrl-C ends no long wait
                if (limit := time_limit.get(None)) and limit.expired():  # nor is a thread cancelled
                    raise A2AError("the caller has gone")
            return future.result()
        finally:
            future.cancel()  # the work must not go on behind the caller's back

    return run


@cache
def background_loop(pid: int, invokes: int) -> asyncio.AbstractEventLoop:
    """On its own thread: the caller may be in a loop already. A forked process gets its own."""
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    vars(thread)["invokes"] = invokes + 1  # an `.invoke` made on this loop waits for the next one
    thread.start()
    return loop
