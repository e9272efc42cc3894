"""What a model or a graph gave, read as the text of an answer or as a named failure."""

import re
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from openai import APIConnectionError, APIStatusError, APITimeoutError

from a2a_common.errors import A2AError
from a2a_common.network import retry_after

TAG = "(?:think|thinking|thought)>"
# Some chat templates open the tag in the prompt, so that only its close is in the reply.
THINKING = re.compile(rf"\A(\s*<{TAG}.*?(</{TAG}|\Z))+|\A(?:(?!<{TAG}).)*?</{TAG}", re.DOTALL)
DECLINED = "the model declined to answer: reword the request"
FIXES = {
    400: "check OPENAI_MODEL and OPENAI_TEMPERATURE, or shorten the request",
    401: "check OPENAI_API_KEY; a key set in the shell wins over .env",
    402: "the account is out of credit; check the billing for OPENAI_API_KEY",
    403: "check that OPENAI_API_KEY may use OPENAI_MODEL",
    404: "check OPENAI_MODEL, and that OPENAI_BASE_URL ends in /v1",
}


def text_of(reply: BaseMessage) -> str:
    finish = str(reply.response_metadata.get("finish_reason")).lower()
    if reply.additional_kwargs.get("refusal") or finish in ("content_filter", "refusal"):
        raise A2AError(DECLINED, "rejected", 422)
    if re.search("length|max_tokens|error|abort|insufficient", finish):
        fix = "ask for less, or try another OPENAI_MODEL"
        raise A2AError(f"the model's answer was cut off: {fix}", try_plain=True)
    return THINKING.sub("", reply.text).encode(errors="replace").decode().strip()


def final_text(state: dict[str, Any]) -> str:
    """A graph that adds nothing ends on the question, and one that pauses ends on a draft."""
    match state:
        case {"messages": [*_, AIMessage(tool_calls=[]) as last]} if "__interrupt__" not in state:
            if text := text_of(last):
                return text
    raise A2AError("the graph gave no answer: it must end on an AIMessage with text", "empty")


def explain(error: Exception) -> A2AError:
    """Our own words for a provider's error: its words can hold keys and account names."""
    if isinstance(error, TimeoutError | APITimeoutError):
        return A2AError("the model timed out: increase A2A_TIMEOUT", http=504)
    if isinstance(error, APIConnectionError):
        return A2AError("cannot reach the model: start it, or check OPENAI_BASE_URL (with its /v1)")
    if not isinstance(error, APIStatusError):
        return A2AError(f"the model sent an error or no chat reply: {FIXES[404]}", try_plain=True)
    http = error.status_code
    if error.code in ("content_filter", "content_policy_violation"):
        return A2AError(DECLINED, "rejected", 422)
    if "insufficient_quota" in (error.code, error.type):
        return A2AError(f"the model answered HTTP {http}: {FIXES[402]}")
    if http in (429, 503, 529):
        wait = retry_after(error.response.headers)
        return A2AError("the model is busy: try again shortly", http=503, retry_after=wait)
    fix = FIXES.get(http, "try again, or check OPENAI_MODEL and the server at OPENAI_BASE_URL")
    # Most providers refuse tools with a 400, but some with a 404 or a 500.
    refused = http in (400, 422) or "tool" in error.message.lower()
    return A2AError(f"the model answered HTTP {http}: {fix}", try_plain=refused)
