"""The researcher: a one-node graph that answers a factual question in one paragraph."""

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph

from a2a_common.blocking import node
from a2a_common.errors import A2AError
from a2a_common.model import ask_model

PROMPT = "You are a researcher. Answer in one factual paragraph. If you do not know, say so."


async def research(state: MessagesState, config: RunnableConfig) -> MessagesState:
    reply = await ask_model([SystemMessage(PROMPT), *state["messages"]], config)
    if not reply.text:
        raise A2AError("the model sent no text: try another OPENAI_MODEL", "empty")
    return {"messages": [reply]}


builder = StateGraph(MessagesState)
builder.add_node("research", node(research))
builder.add_edge(START, "research")
researcher_app = builder.compile()
