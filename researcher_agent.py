"""The researcher: a one-node graph that answers a factual question in one paragraph."""

from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph

from llm import ask, model_for

PROMPT = "You are a researcher. Answer in one factual paragraph. If you do not know, say so."


def research(state: MessagesState, config: RunnableConfig) -> MessagesState:
    model = model_for(config)
    reply = ask(model, [SystemMessage(PROMPT), *state["messages"]])
    return {"messages": [reply]}


builder = StateGraph(MessagesState)
builder.add_node("research", research)
builder.add_edge(START, "research")
researcher_app = builder.compile()
