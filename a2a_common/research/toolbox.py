"""The writer's tools, and which calls to them can run."""

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool, tool

from ..model.binding import Tools


class Toolbox:
    """Keeps the sources, whose results are research, apart from the other tools."""

    def __init__(self, sources: Tools, others: Tools) -> None:
        if not sources:
            raise ValueError("the writer needs a tool to research with")
        self.sources = _as_tools(sources)
        self.all = self.sources + _as_tools(others)

        self.by_name: dict[str, BaseTool] = {}
        for each in self.all:
            if each.name in self.by_name:
                raise ValueError(f"two tools have the name {each.name!r}: rename or remove one")
            self.by_name[each.name] = each

    def can_run(self, call: ToolCall) -> bool:
        """Is the tool known, and are the arguments valid for it?"""
        called = self.by_name.get(call["name"])
        if called is None:
            return False

        schema = called.tool_call_schema
        if called.args_schema is None or isinstance(schema, dict):
            return True  # it has no Pydantic model to check them with
        try:
            schema(**call["args"])
        except (KeyError, ValueError):
            return False
        return True


def _as_tools(tools: Tools) -> list[BaseTool]:
    """Make a tool of each plain function."""
    return [each if isinstance(each, BaseTool) else tool(each) for each in tools]
