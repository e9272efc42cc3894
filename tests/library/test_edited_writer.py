"""People edit the released writer_agent.py. Its loop must end, and their numbers must count."""

import asyncio

import pytest
from helpers import BRIEF, calls, with_tools
from langchain_core.runnables import RunnableConfig
from writers import flat_writer

from a2a_common.errors import NoResearchError

REQUEST = {"messages": ["Write on otters."]}
BRANCH = 'builder.add_conditional_edges("writer", calls_or_end, ["tools", "writer", END])'
CRITIC = """
builder.add_node("critic", lambda state: {"messages": [("user", "Make it shorter.")]})
builder.add_conditional_edges(
    "writer", calls_or_end, {"tools": "tools", "writer": "writer", END: "critic"}
)
builder.add_edge("critic", "writer")
"""


@pytest.mark.parametrize(("config", "requests"), [({}, 12), ({"recursion_limit": 42}, 20)])
def test_a_critic_that_is_never_content_is_stopped(model, tool, config, requests):
    """Its feedback is a new request, so MAX_ROUNDS starts again, until no research fits."""
    model.script(calls(), BRIEF)
    with pytest.raises(NoResearchError):
        flat_writer([tool], edits=[(BRANCH, CRITIC)]).invoke(REQUEST, config)
    assert len(model.requests) == requests


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_the_limit_follows_max_rounds(model, peer, tool, way):
    model.script(with_tools(calls()))
    writer = flat_writer([tool], edits=[("MAX_ROUNDS = 3", "MAX_ROUNDS = 20")])
    result = writer.invoke(REQUEST) if way == "invoke" else asyncio.run(writer.ainvoke(REQUEST))
    assert result["messages"][-1].text == BRIEF and len(peer.requests) == 20


def test_both_forms_give_langgraph_the_same_limit(model, make_writer):
    def limit(query: str, config: RunnableConfig) -> str:
        """Look."""
        return str(config["recursion_limit"])

    model.script(BRIEF)
    assert make_writer([limit]).invoke(REQUEST)["messages"][2].text == "26"
