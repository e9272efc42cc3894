"""Guards for the writer's loop. The writer gives a brief only if there was research for it.

A **source** is a tool whose results are research. A **thread** is a whole conversation. A **run**
is the work on its latest request. In a **round**, the model asks for tool calls, and they run.

rule.py        the rule itself: no research, no brief
results.py     does one tool result count as research?
dicts.py       reads a tool's result back as a dict
turn.py        one turn of the writer's model
notes.py       the thread as plain text, for a model or a source
toolbox.py     the writer's tools, and which calls to them can run
thread.py      finds things in a list of messages
nodes.py       the graph's state, its two nodes and its branch
writer.py      `build_writer`: the whole loop, for any tools and model

Nothing else in a2a_common imports this folder. Delete it if you do not use the writer.
"""

from ..errors import NoResearchError
from .nodes import WriterGraph, WriterState, calls_or_end, tools_node, writer_node
from .rule import require_research
from .toolbox import Toolbox
from .turn import Turn
from .writer import build_writer

__all__ = [
    "NoResearchError",
    "Toolbox",
    "Turn",
    "WriterGraph",
    "WriterState",
    "build_writer",
    "calls_or_end",
    "require_research",
    "tools_node",
    "writer_node",
]
