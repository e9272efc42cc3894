"""Notices when a run may have acted, for example by paying a refund.

A caller tries again when we say "busy". That is safe only if the run has done nothing yet.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langgraph.graph import START

from ..current_request import ServedRequest


class ProgressWatcher(BaseCallbackHandler):
    """LangChain calls these methods as the graph runs. Any tool or second node counts as acting."""

    run_inline = True  # call them directly, not on a thread

    def __init__(self, served: ServedRequest) -> None:
        self.served = served
        self.deepest_path = ""  # the path of the innermost node so far. Blank until a node starts

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        self.served.may_have_acted = True

    def on_chain_start(
        self, *args: Any, metadata: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        """This is called for each node, and for each part of a node."""
        if not metadata or metadata.get("langgraph_node") in (None, START):
            return

        # LangGraph gives each run of a node a path, such as "research:1f2a". The path of a node
        # in a subgraph starts with its parent's path: "research:1f2a|think:9c0b".
        # So "research" and then "research|think" are still one node. "research" and then "pay"
        # are two nodes, and so are "research|think" and then "research|pay".
        path = metadata.get("langgraph_checkpoint_ns", "")
        if path.startswith(self.deepest_path):
            self.deepest_path = path  # this is the first node, or a node inside it
        elif self.deepest_path.startswith(path):
            pass  # we are back in a node that had already started
        else:
            self.served.may_have_acted = True  # this is a second node


# LangChain adds the watcher in this variable to every run, whatever config that run is given.
current_watcher: ContextVar[ProgressWatcher | None] = ContextVar("current_watcher", default=None)
register_configure_hook(current_watcher, inheritable=True)


@contextmanager
def watching(served: ServedRequest) -> Iterator[None]:
    """Watch every graph and tool that runs in the `with` block."""
    undo = current_watcher.set(ProgressWatcher(served))
    try:
        yield
    finally:
        current_watcher.reset(undo)
