"""What "Make it shorter." costs at the end of a long thread. The model is a stand-in."""

import statistics
import time

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from a2a_common.research import build_writer
from writer_tools import call_researcher

RUNS = 15
RESEARCH = "Topic {n} was first described in {year}, and has been studied widely since then. " * 8
BRIEF = "Topic {n} was first described in {year}. It has been studied widely."


async def report() -> None:
    print("| Earlier turns | CPU for one rewording |\n|---|---|")
    figures = {turns: cpu_for_a_rewording(turns) for turns in (30, 300)}
    for turns, seconds in figures.items():
        print(f"| {turns} | {seconds / figures[30]:.1f} ({seconds * 1000:.0f} ms) |")


def cpu_for_a_rewording(turns: int) -> float:
    thread = [message for n in range(turns) for message in one_turn(n)]
    shorter = thread[-1].text.partition(". ")[0]
    writer = build_writer([call_researcher], model=FakeListChatModel(responses=[shorter]))

    times = []
    for _ in range(RUNS):
        started = time.process_time()
        result = writer.invoke({"messages": [*thread, HumanMessage("Make it shorter.")]})
        times.append(time.process_time() - started)
        assert len(result["messages"]) == len(thread) + 2, "it made a call"
    return statistics.median(times)


def one_turn(n: int) -> list[AnyMessage]:
    facts = {"n": n, "year": 1700 + n}
    call = {"name": call_researcher.name, "args": {"query": f"Topic {n}?"}, "id": f"call_{n}"}
    return [
        HumanMessage(f"Write a brief on topic {n}."),
        AIMessage("", tool_calls=[call]),
        ToolMessage(RESEARCH.format(**facts), tool_call_id=call["id"], name=call["name"]),
        AIMessage(BRIEF.format(**facts)),
    ]
