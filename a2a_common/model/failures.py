"""Puts a model's error into our own words, with the cause and the fix.

A provider's words can hold a key or an account's name, so they go only to our own log.
"""

import re

import httpx
import openai
import pydantic
from langchain_core import exceptions as langchain
from openai.types.responses import ResponseError

from ..errors import A2AError
from ..network import local_fault
from .advice import MEANING_OF_STATUS, OTHER_ADVICE, advice_for

DECLINED = "the model declined to answer: reword the request"
NO_TEXT = "the model sent no text, raw markup, or a tool call that cannot run: try another model"
SOME_CALLS_BROKEN = "some of the model's calls cannot run, so none was made: try another model"
CUT_OFF = "the model's answer was cut off: ask for less"

TIMED_OUT = (TimeoutError, openai.APITimeoutError, langchain.ModelTimeoutError)
UNREACHABLE = (
    ConnectionError,
    httpx.TransportError,
    openai.APIConnectionError,
    langchain.ModelConnectionError,
)
FILTER_CODES = (
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "bio_policy",
    "cyber_policy",
)
BUSY_STATUSES = (429, 503, 529)
WRONG_REQUEST_STATUSES = (400, 422)  # most providers refuse tools with one of these
OTHER_REFUSAL_STATUSES = (404, 500, 501)  # some use one of these, and then they mention tools

# Some libraries give no HTTP status, but raise the LangChain error that stands for it.
STATUS_OF_ERROR = {
    langchain.ModelInvalidRequestError: 400,
    langchain.ModelAuthenticationError: 401,
    langchain.ModelPermissionDeniedError: 403,
    langchain.ModelNotFoundError: 404,
    langchain.ModelRateLimitError: 429,
    langchain.ModelAPIError: 500,
}

MENTIONS_TOOLS = re.compile(r"\btools?(\b|_)")  # tool, tools and tool_choice, but not toolkit


class RecoverableError(A2AError):
    """The model refused its tools or garbled its reply, so a request with no tools may still work.

    This is the only kind of error that does not end the writer's run. See research/turn.py.
    """


def explain(error: Exception, *, from_settings: bool) -> A2AError:
    """Our error for a model's error. `from_settings` says whether our settings made that model."""
    if isinstance(error, TIMED_OUT):
        return A2AError("the model timed out: increase A2A_TIMEOUT", http=504)
    if isinstance(error, UNREACHABLE):
        address = "OPENAI_BASE_URL" if from_settings else "its address"
        fix = local_fault(error) or f"Start it, or check {address}"
        return A2AError(f"cannot reach the model. {fix}")
    if isinstance(error, langchain.IncompleteStreamError):
        return A2AError(CUT_OFF)
    if _is_too_long(error):
        return A2AError("the conversation is too long for the model: start a new thread")
    if _is_a_refusal(error):
        return A2AError(DECLINED, "rejected", http=422)
    if _is_an_unreadable_reply(error):
        return RecoverableError(NO_TEXT, "empty")

    kind = type(error).__name__
    if status := getattr(error, "status_code", None):
        return _explain_status(f"the model answered HTTP {status}", status, error, from_settings)
    for error_class, status in STATUS_OF_ERROR.items():
        if isinstance(error, error_class):
            return _explain_status(f"the model raised {kind}", status, error, from_settings)

    # We do not know this error, so we do not guess. It ends the run.
    return A2AError(f"the model raised an error ({kind}) and gave no chat reply{OTHER_ADVICE}")


def _explain_status(message: str, status: int, error: Exception, from_settings: bool) -> A2AError:
    words = _words(error)
    if "insufficient_quota" in words:
        status = 402  # OpenAI sends 429 for this, but waiting would not help

    if status in BUSY_STATUSES:
        return A2AError("the model is busy: read its words in the log")

    message += MEANING_OF_STATUS.get(status, "") + advice_for(status, words, from_settings)

    if _may_be_about_the_tools(status, words):
        return RecoverableError(message)
    return A2AError(message)


def _may_be_about_the_tools(status: int, words: str) -> bool:
    """Each provider has its own words for it, so any "wrong request" counts.

    If the cause was something else, the request with no tools usually fails too, and the run ends.
    """
    if status in WRONG_REQUEST_STATUSES:
        return True
    return status in OTHER_REFUSAL_STATUSES and bool(MENTIONS_TOOLS.search(words))


def _is_too_long(error: Exception) -> bool:
    if isinstance(error, langchain.ContextOverflowError):
        return True
    return "context_length_exceeded" in _words(error)


def _is_a_refusal(error: Exception) -> bool:
    if isinstance(error, langchain.ModelRefusalError):
        return True
    if failure := _failed_response(error):
        return failure.code in FILTER_CODES
    return getattr(error, "code", None) in FILTER_CODES


def _failed_response(error: Exception) -> ResponseError | None:
    """The Responses API can report a failure with HTTP 200. LangChain puts it in a `ValueError`."""
    return next((arg for arg in error.args if isinstance(arg, ResponseError)), None)


def _is_an_unreadable_reply(error: Exception) -> bool:
    """A reply came, but LangChain could not make a message of it. Usually a call is broken."""
    if isinstance(error, pydantic.ValidationError):
        return error.title == "AIMessage"
    return isinstance(error, langchain.OutputParserException)


def _words(error: Exception) -> str:
    """All that the provider said, in lower case."""
    return f"{error} {getattr(error, 'body', '')}".lower()
