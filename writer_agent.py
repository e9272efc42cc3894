"""The writer: a model and a `ToolNode` in a loop. It researches, then writes a brief."""

import json
import re
from typing import Any

from langchain_core.exceptions import ModelInvalidRequestError
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from envelope import A2AError, with_cause
from llm import ask, model_for
from writer_tools import NoResearchError, call_researcher, log

PROMPT = "Get the facts from your tools, then write a two-sentence brief from those facts alone."
TOOLS = [call_researcher]  # the result of any tool in this list counts as research
MAX_ROUNDS = 3  # in a round, the model asks for tools, and they run. After these, it must write
MAX_CALLS = 10  # in one round
WRITE_NOW = "Now write the brief from this research. Call no tools."
# LangGraph's own cap stops any other loop. It counts steps: two for each round, one for the brief,
# one that LangGraph keeps in reserve, and two for nodes that you add.
RECURSION_LIMIT = 2 * MAX_ROUNDS + 4
# Tavily's search returns its exception in a dict. That arrives as Python's text, and not as JSON.
PRINTED_ERROR = re.compile(r"\{'error': (?!None|False)")


def write(state: MessagesState, config: RunnableConfig) -> MessagesState:
    model = model_for(config)
    chat, work = split(state["messages"])
    research = checked_research(work)

    rounds = sum(message.type == "ai" for message in work)
    if rounds < MAX_ROUNDS:
        reply = call_or_write(model, chat, work)
    else:
        reply = write_from_notes(model, chat, research)

    if not reply.tool_calls:  # this reply is the brief
        check_brief(reply.text, research)
    return {"messages": [reply]}


def split(messages: list[AnyMessage]) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """Cut after the user's last request: the chat comes before the cut, and our work after it."""
    requests = [index for index, message in enumerate(messages) if message.type == "human"]
    if not requests or not messages[requests[-1]].text.strip():
        raise NoResearchError('There is no request: pass {"messages": ["your request"]}')
    cut = requests[-1] + 1

    # A caller may send a whole conversation. Its old research must not count for a new request.
    chat = [message for message in messages[:cut] if not is_call_or_result(message)]
    return chat, messages[cut:]


def is_call_or_result(message: AnyMessage) -> bool:
    return message.type == "tool" or (isinstance(message, AIMessage) and bool(message.tool_calls))


def checked_research(work: list[AnyMessage]) -> list[str]:
    """The tools' results. One bad result ends the run, or the model could invent that part."""
    results = [message for message in work if message.type == "tool"]
    for result in results:
        # Our tool raises, but another tool may return {"error": ...} or {"results": []}.
        # And if the model's call has wrong arguments, ToolNode sets the status to "error".
        fields = fields_in(result.text)
        if result.status == "error" or fields.get("error") or PRINTED_ERROR.match(result.text):
            cause = Exception(result.text)  # the tool's words may be private, so they are the cause
            raise NoResearchError(f"The call to {result.name!r} failed") from cause
        if result.text.strip() in ("", "null", "[]", "{}") or fields.get("results") == []:
            raise NoResearchError(f"The call to {result.name!r} found nothing")

    names = [tool.name for tool in TOOLS]  # a parent graph may have added results of its own
    return [result.text for result in results if result.name in names]


def fields_in(text: str) -> dict[str, Any]:
    """If a tool returns a dict, LangChain makes it into JSON text. Any other text has no fields."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def call_or_write(model: ChatOpenAI, chat: list[AnyMessage], work: list[AnyMessage]) -> AIMessage:
    """Offer the model its tools. It replies with calls to them, or with the brief."""
    try:
        reply = ask(model.bind_tools(TOOLS), [SystemMessage(PROMPT), *chat, *work])
    except A2AError as error:
        # Gemini and DeepSeek can refuse a request that holds their own earlier calls. `ask` keeps
        # that refusal as the cause. We then send only the results of those calls, as plain text.
        if work and isinstance(error.__cause__, ModelInvalidRequestError):
            log.warning("writing from the research so far: %s", with_cause(error))
            return write_from_notes(model, chat, checked_research(work))
        raise

    if len(reply.tool_calls) > MAX_CALLS:
        raise A2AError(f"the model asked for over {MAX_CALLS} calls at once: ask for less")
    return reply


def write_from_notes(model: ChatOpenAI, chat: list[AnyMessage], research: list[str]) -> AIMessage:
    """Ask for the brief with the research as plain text. With no tools, a model can only write."""
    notes = [HumanMessage(f"Research: {result}") for result in research]
    reply = ask(model, [SystemMessage(PROMPT), *chat, *notes, HumanMessage(WRITE_NOW)])
    if reply.tool_calls:
        raise A2AError("the model will not stop calling tools: try another model", "empty")
    return reply


def check_brief(brief: str, research: list[str]) -> None:
    if not research:
        raise NoResearchError("The model made no call: use a model that can call tools")
    for tool in TOOLS:  # a small model may print {"name": "call_researcher"}, and not call it
        if f'"{tool.name}"' in brief or f"{tool.name}(" in brief:
            raise A2AError("the model printed a call as text: try another model", "empty")


builder = StateGraph(MessagesState)
builder.add_node("writer", write)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "writer")
builder.add_conditional_edges("writer", tools_condition)
builder.add_edge("tools", "writer")
writer_app = builder.compile().with_config(recursion_limit=RECURSION_LIMIT)
