# researcher_agent.py
import os

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

PROMPT = "You are a researcher. Answer in one factual paragraph. If you do not know, say so."
model = ChatOpenAI(
    base_url=os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8001/v1"),
    model=os.getenv("OPENAI_MODEL", "stand-in"),
    api_key=os.getenv("OPENAI_API_KEY", "none"),
)


def research(state: MessagesState) -> MessagesState:
    reply = model.invoke([SystemMessage(PROMPT), *state["messages"]])
    return {"messages": [reply]}


builder = StateGraph(MessagesState)
builder.add_node("research", research)
builder.add_edge(START, "research")
researcher_app = builder.compile()
