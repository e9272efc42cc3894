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
        loop = background_loop(os.getpid(), current_thread().name.count("a2a>"))
        future = asyncio.run_coroutine_threadsafe(function(*args, **kwargs), loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the work must not go on behind the caller's back

    return wait


@cache
def background_loop(pid: int, depth: int) -> asyncio.AbstractEventLoop:
    """A fork inherits no thread, and a loop cannot wait for itself: each needs a new loop."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="a2a>" * (depth + 1), daemon=True).start()
    return loop
