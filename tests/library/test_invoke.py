"""`.invoke` runs async code in the background. Nothing that a tool does may leave it stuck."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ANSWER, BRIEF, says
from langchain_openai import ChatOpenAI

from a2a_common.research import build_writer

# A program that hangs would spoil every later test, so each one has a process of its own.
NESTED = """
from langchain.agents import create_agent
from a2a_common.model import chat_model
from a2a_common.research import build_writer
from writer_tools import call_researcher

def asking(agent):
    async def relay(query: str) -> str:
        "Ask."
        return agent.invoke({"messages": [query]})["messages"][-1].text
    return relay

agent = create_agent(chat_model(), [call_researcher])
for depth in range(3):
    agent = build_writer([asking(agent)])
    print(agent.invoke({"messages": ["Otters?"]})["messages"][-1].text)
"""
EXITS = """
from a2a_common.research import build_writer
from writer_agent import writer_app

%s leave(query: str) -> str:
    "Leave."
    raise %s(3)

try:
    build_writer([leave]).invoke({"messages": ["Otters?"]})
except BaseException as error:
    print(repr(error))
print(writer_app.invoke({"messages": ["Otters?"]})["messages"][-1].text)
"""


def test_an_async_tool_may_invoke_an_agent_that_uses_threads(processes, stand_in, peer):
    program = processes.run("-c", NESTED, RESEARCHER_URL=peer.url)
    assert program.out().splitlines() == [ANSWER] * 3, program.err()


@pytest.mark.parametrize(
    ("kind", "error"),
    [("def", "SystemExit"), ("async def", "SystemExit"), ("async def", "KeyboardInterrupt")],
)
def test_a_tool_that_exits_ends_only_its_own_run(processes, stand_in, peer, kind, error):
    program = processes.run("-c", EXITS % (kind, error), RESEARCHER_URL=peer.url)
    assert program.out().splitlines() == [f"{error}(3)", ANSWER], program.err()


def test_sixty_threads_ask_their_own_model_at_once(model, tool):
    together = threading.Barrier(60)

    def when_all_have_asked(request):
        together.wait(30)
        return says(BRIEF)

    model.script(when_all_have_asked)
    llm = ChatOpenAI(base_url=model.url + "/v1", api_key="none", max_retries=0)
    writer = build_writer([tool], model=llm)
    with ThreadPoolExecutor(60) as pool:
        results = list(pool.map(writer.invoke, [{"messages": ["Otters?"]}] * 60))
    assert [result["messages"][-1].text for result in results] == [BRIEF] * 60
