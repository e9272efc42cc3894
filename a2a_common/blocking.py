"""Lets `.invoke` run async code.

The guards are async, because only async work can be stopped at a deadline. But LangGraph refuses
`.invoke` on an async node. So we run the node on an event loop in a background thread, and wait.
That loop lives as long as the program, which keeps its connections open from call to call.
"""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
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


def node(step: Callable[..., Coroutine[Any, Any, Result]]) -> RunnableLambda[Any, Result]:
    """Make an async function into a graph node that both `.invoke` and `.ainvoke` can run."""
    return RunnableLambda(blocking(step), afunc=step)


def blocking(
    function: Callable[Arguments, Coroutine[Any, Any, Result]],
) -> Callable[Arguments, Result]:
    """Make an async function into an ordinary one, which waits for the result."""

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        work = asyncio.run_coroutine_threadsafe(function(*args, **kwargs), _free_loop())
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


def _stop_if_cancelled() -> None:
    """A server cannot cancel a thread, so a waiting thread has to check for itself."""
    request = current_request()
    if request and request.cancelled:
        raise A2AError("the caller has gone")


class LoopThread(Thread):
    """A background thread that runs one event loop."""

    def __init__(self, level: int) -> None:
        super().__init__(daemon=True)
        self.level = level
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(MAX_WORKER_THREADS))

    def run(self) -> None:
        self.loop.run_forever()


def _free_loop() -> asyncio.AbstractEventLoop:
    """A background loop that this thread can wait for.

    Nearly always, one background loop is enough. Its level is 0. But suppose that an async tool
    runs on it, and calls `.invoke`. The loop is now stuck until that call ends, so it cannot also
    run that call. So that call gets another loop, whose level is one higher.
    """
    thread = current_thread()
    level = thread.level + 1 if isinstance(thread, LoopThread) else 0
    return _start_once(level, os.getpid()).loop


@cache
def _start_once(level: int, process_id: int) -> LoopThread:
    """`process_id` is only a key for the cache: a forked process needs threads of its own."""
    thread = LoopThread(level)
    thread.start()
    return thread
