"""What a server knows about the request that it is answering right now.

The server writes these facts. Code inside the graph, such as a call to another agent, reads them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

DEPTH_HEADER = "a2a-depth"  # carries `depth` from one agent to the next


@dataclass
class ServedRequest:
    trace_id: str
    depth: int = 1  # 1 if a user called us, 2 if a user called the agent that called us, and so on
    context: dict[str, Any] = field(default_factory=dict)  # who is asking: see context.py
    cancelled: bool = False  # it has failed or its caller has gone, so all work should stop


# A context variable is like a global, but each request sees only its own value.
_current: ContextVar[ServedRequest | None] = ContextVar("current_request", default=None)


def current_request() -> ServedRequest | None:
    """The request that this code is working for. None outside a server."""
    return _current.get()


@contextmanager
def serving(request: ServedRequest) -> Iterator[None]:
    """Make `request` the current one, until the `with` block ends."""
    undo = _current.set(request)
    try:
        yield
    finally:
        _current.reset(undo)
