"""What a model sent, read as the text of an answer or as a named failure."""

import re
from typing import Any

from httpx import TransportError
from langchain_core import exceptions as lc
from langchain_core.messages import BaseMessage
from openai import APIConnectionError, APITimeoutError

from ..errors import A2AError
from ..network import local_fault, retry_after

DECLINED = "the model declined to answer: reword the request"
UNREACHABLE = (APIConnectionError, lc.ModelConnectionError, ConnectionError, TransportError)
CODES = {lc.ModelAuthenticationError: 401, lc.ModelRateLimitError: 429}  # if it has no status_code
CAUSES = {401: ", so it refused the key", 402: ", so the account is out of credit"}
ADVICE = {
    400: ": check OPENAI_MODEL and OPENAI_TEMPERATURE, or shorten the request",
    401: ": check OPENAI_API_KEY; a key set in the shell wins over .env",
    402: ": check the billing for OPENAI_API_KEY",
    403: ": check that OPENAI_API_KEY may use OPENAI_MODEL",
    404: ": check OPENAI_MODEL, and that OPENAI_BASE_URL ends in /v1",
    500: ": try again, or check OPENAI_MODEL and the server at OPENAI_BASE_URL",
}
CALL_TAG = r"[<\[][|｜]?(?i:tool[_▁]|function[_=>]|python_tag)"
OPENS = r"""<(think|thinking|thought)> | \[THINK] | (<\|start\|>assistant)?<\|channel\|?>
    | analysis(?=[A-Z])"""
CLOSES = r"""</(think|thinking|thought)> | \[/THINK] | <channel\|> | final<\|message\|>
    | assistantfinal"""
# A chat template may open the tag in the prompt. A close counts unless a sentence mentions it.
LONE_CLOSE = rf"(?<![^\n.!?。A-Za-z0-9]) ({CLOSES}) (?![`,.]|\ [a-z]) | (?<=[.!?]\ )({CLOSES})\n"
MARKUP = rf"""(?sx) \A(\s* ({OPENS}|{CALL_TAG}) .*? ((?<!`)({CLOSES})|\Z))+  # from the start
    | \A(?> `[^`\n]*` | (?!{OPENS}). )*? ({LONE_CLOSE}) | (?<!\ )<\|(return|end)\|>\Z"""


def text_of(reply: BaseMessage) -> str:
    """The answer without the reasoning before it. Blank if the model meant to call a tool."""
    facts = reply.response_metadata
    if facts.get("markup_stripped"):  # twice could cut into the answer
        return reply.text
    keys = [key for key in facts if re.search("(?i)(finish|stop|done)_?reason", key)]
    finish = str([facts[key] for key in keys]).lower()
    refused = "filter|refus|safety|recitation|blocklist|prohibited|spii|guardrail|sensitive"
    if reply.additional_kwargs.get("refusal") or re.search(refused, finish):
        raise A2AError(DECLINED, "rejected", 422)
    if re.search("length|max_tokens|exceeded|error|abort|insufficient|incomplete|pause", finish):
        raise A2AError("the model's answer was cut off: ask for less", try_plain=True)
    if re.search("tool_|function_call", finish):  # "Let me look that up" is no answer
        return ""
    asides = [b for b in reply.content if isinstance(b, dict) and b.get("phase") == "commentary"]
    text = reply.text.removeprefix("".join(str(aside.get("text")) for aside in asides))  # OpenAI's
    return re.sub(MARKUP, "", text).encode(errors="replace").decode().strip()


def prints_a_call(text: str, tools: Any) -> bool:
    """Small models print their calls as text, each family in a syntax of its own."""
    name = "|".join(re.escape(getattr(t, "name", "") or t.__name__) for t in tools) or "(?!)"
    printed = rf"""(?mx) (^\ *|[.!?]\ ) {CALL_TAG} (?![^\s(){{]*\ [a-z])  # as markup
        | ^(```\w*\n)? [\[\ ]* \{{ [^}}]{{0,500}}                      # as JSON
          (["'](arguments|parameters)["']\s*: | :\s*["']({name})["'])
        | ^[\[`\ ]* ({name}) (\(|>|\s*\{{) (?![^)\n]*\)`?\ [a-z])       # as code
        | ^Action:\s*({name})"""
    return bool(re.search(printed, text) if tools else re.match(printed, text))


def explain(error: Exception, reads_settings: bool) -> A2AError:
    """Our own words for a provider's error, since its words can hold keys and account names."""
    advice = ADVICE if reads_settings else dict.fromkeys(ADVICE, "")
    words = f"{error} {getattr(error, 'body', '')}".lower()
    known = (code for kind, code in CODES.items() if isinstance(error, kind))
    http = getattr(error, "status_code", None) or next(known, None)
    if isinstance(error, TimeoutError | APITimeoutError | lc.ModelTimeoutError):
        return A2AError("the model timed out: increase A2A_TIMEOUT", http=504)
    if isinstance(error, UNREACHABLE):
        start = "Start it, or check " + ("OPENAI_BASE_URL" if reads_settings else "its address")
        return A2AError(f"cannot reach the model. {local_fault(error) or start}")
    if isinstance(error, lc.ContextOverflowError) or "context_length_exceeded" in words:
        return A2AError("the conversation is too long for the model: start a new thread")
    if getattr(error, "code", None) in ("content_filter", "content_policy_violation"):
        return A2AError(DECLINED, "rejected", 422)
    if not http:
        return A2AError(f"the model sent an error or no chat reply{advice[404]}", try_plain=True)
    kind = 402 if "insufficient_quota" in words else http
    if kind in (429, 503, 529):
        wait = retry_after(getattr(getattr(error, "response", None), "headers", {}))
        return A2AError("the model is busy: try again shortly", http=503, retry_after=wait)
    why = f"the model answered HTTP {http}{CAUSES.get(kind, '')}{advice.get(kind, advice[500])}"
    # Most providers refuse tools with a 400, but some with a 404 or a 500.
    return A2AError(why, try_plain=http in (400, 422) or "tool" in words)
