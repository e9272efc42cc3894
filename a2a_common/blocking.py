"""Lets `.invoke` run async code.

The guards are async, because only async work can be stopped at a deadline. But LangGraph refuses
`.invoke` on an async node. So we run the node on an event loop in a background thread, and wait.
That loop lives as long as the program, which keeps its connections open from call to call.

Nearly always, one such loop is enough. Its level is 0. But a tool on that loop may call `.invoke`
itself. The loop may then be stuck until that call ends, so it cannot also run that call. So the
inner call gets the loop at level 1. A call inside that one gets level 2, and so on.
"""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from threading import Thread, current_thread
from typing import Any, ParamSpec, TypeVar

from langchain_core.runnables import RunnableLambda

from .current_request import current_request
from .errors import A2AError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# We wait in short steps, because Windows notices Ctrl-C only between two waits.
WAIT_STEP_SECONDS = 0.1
# A plain `def` tool runs on a worker thread. If it calls `.invoke`, that needs another worker. With
# asyncio's few workers, all of them could wait for each other. A thread starts only when needed.
MAX_WORKER_THREADS = 10_000

# How many calls to `.invoke` are waiting for this code. LangChain copies a context variable to
# each thread that it starts, so the count is right there too.
_level: ContextVar[int] = ContextVar("level", default=0)


def node(step: Callable[..., Coroutine[Any, Any, Result]]) -> RunnableLambda[Any, Result]:
    """Make an async function into a graph node that both `.invoke` and `.ainvoke` can run."""
    return RunnableLambda(blocking(step), afunc=step)


def blocking(
    function: Callable[Arguments, Coroutine[Any, Any, Result]],
) -> Callable[Arguments, Result]:
    """Make an async function into an ordinary one, which waits for the result."""

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        loop = _loop_at(_level.get(), os.getpid())
        call = _one_level_deeper(function(*args, **kwargs))
        work = asyncio.run_coroutine_threadsafe(call, loop)
        try:
            while not work.done():
                _stop_if_cancelled()
                wait([work], timeout=WAIT_STEP_SECONDS)
            return work.result()
        finally:
            work.cancel()  # after Ctrl-C or an error here, the work must stop too

    return run


def called_by_invoke() -> bool:
    """Is this async code running for `.invoke`, and not for `.ainvoke`?"""
    return isinstance(current_thread(), LoopThread)


async def _one_level_deeper(work: Coroutine[Any, Any, Result]) -> Result:
    _level.set(_level.get() + 1)  # only this work sees the new value
    return await work


def _stop_if_cancelled() -> None:
    """A server cannot cancel a thread, so a waiting thread has to check for itself."""
    request = current_request()
    if request and request.cancelled:
        raise A2AError("the caller has gone")


class LoopThread(Thread):
    """A background thread that runs one event loop."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(MAX_WORKER_THREADS))

    def run(self) -> None:
        # asyncio stops a loop if any work on it calls `sys.exit()`. That run's caller still gets
        # the error. But other runs need this loop, so we start it again.
        while True:
            with suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()


@cache
def _loop_at(level: int, process_id: int) -> asyncio.AbstractEventLoop:
    """Start one loop for each level. A forked process has another id, so it gets its own loops."""
    thread = LoopThread()
    thread.start()
    return thread.loop
