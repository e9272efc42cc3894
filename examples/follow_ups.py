"""A writer that remembers the conversation and streams its progress.

python examples/follow_ups.py
"""

import sys

from langgraph.checkpoint.memory import InMemorySaver

from a2a_common.command_line import print_brief
from a2a_common.errors import A2AError
from a2a_common.log import log
from a2a_common.research import build_writer
from writer_tools import call_researcher

writer = build_writer([call_researcher], checkpointer=InMemorySaver())


def say(request: str, thread_id: str = "reader-1") -> None:
    print(f"> {request}")
    for update in writer.stream(
        {"messages": [request]}, {"configurable": {"thread_id": thread_id}}, stream_mode="updates"
    ):
        for result in update.get("tools", {}).get("messages", ()):
            print(f"  {result.name}: {result.status}")
        for turn in update.get("writer", {}).get("messages", ()):
            for call in turn.tool_calls:
                print(f"  {call['name']}...")
            if not turn.tool_calls:
                print_brief(turn.content)


if __name__ == "__main__":
    log.setLevel("WARNING")  # the stream shows the progress instead
    try:
        say("Write a brief on LangGraph.")
        say("Make it shorter.")
    except A2AError as error:
        sys.exit(f"error: {error}")
