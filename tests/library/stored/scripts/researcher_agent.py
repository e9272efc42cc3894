"""The researcher: a one-node graph that answers a factual question in one paragraph."""

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph

from a2a_common.blocking import node
from a2a_common.model import ask, chat_model

PROMPT = "You are a researcher. Answer in one factual paragraph. If you do not know, say so."


async def research(state: MessagesState, config: RunnableConfig) -> MessagesState:
    model = chat_model(config)  # the ChatOpenAI that .env names, or that the caller asked for
    # Guard: `ask` is like `model.ainvoke`, but it raises if the reply is empty, cut off or refused.
    reply = await ask(model, [SystemMessage(PROMPT), *state["messages"]])
    return {"messages": [reply]}


builder = StateGraph(MessagesState)
builder.add_node("research", node(research))  # `node` lets `.invoke` run an async function too
builder.add_edge(START, "research")
researcher_app = builder.compile()
