"""Puts a model's error into our own words, with the cause and the fix.

A provider's words can hold a key or an account's name, so they go only to our own log.
"""

import re
from enum import Enum, auto

import httpx
import openai
import pydantic
from langchain_core import exceptions as langchain
from openai.types.responses import ResponseError

from ..errors import A2AError, Status
from ..network_errors import local_fault, retry_after
from .advice import CHECK_THE_URL, MEANING_OF_STATUS, advice_for

DECLINED = "the model declined to answer: reword the request"
NO_TEXT = "the model sent no text, or a tool call that cannot be used: try another model"
CUT_OFF = "the model's answer was cut off: ask for less"
PROVIDER_FAILED = "the model's provider reported a failure: read its words in the log"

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
# How providers say that the model tried to call a tool, and got the syntax wrong.
BROKEN_CALL = re.compile("use_failed|failed to call|call validation|parse|parsing|malformed")


class Reason(Enum):
    """Why a request failed, when a simpler request with no tools may still work."""

    TOOLS_REFUSED = auto()  # the provider refused the tools, or the earlier calls in the thread
    GARBLED_REPLY = auto()  # the reply was blank or cut off, or its tool call was broken


class RecoverableError(A2AError):
    """The only kind of error that does not end the writer's run. See research/turn.py."""

    def __init__(
        self, message: str, status: Status = "failed", *, reason: Reason = Reason.GARBLED_REPLY
    ) -> None:
        super().__init__(message, status)
        self.reason = reason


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
        return RecoverableError(NO_TEXT, "empty", reason=Reason.GARBLED_REPLY)

    if _failed_response(error):
        return A2AError(PROVIDER_FAILED)

    kind = type(error).__name__
    if status := getattr(error, "status_code", None):
        return _explain_status(f"the model answered HTTP {status}", status, error, from_settings)
    for error_class, status in STATUS_OF_ERROR.items():
        if isinstance(error, error_class):
            return _explain_status(f"the model raised {kind}", status, error, from_settings)

    # We do not know this error, so we do not guess. It ends the run.
    advice = CHECK_THE_URL if from_settings else ""
    return A2AError(f"the model raised an error ({kind}) and gave no chat reply{advice}")


def _explain_status(message: str, status: int, error: Exception, from_settings: bool) -> A2AError:
    words = _words(error)
    if "insufficient_quota" in words:
        status = 402  # OpenAI sends 429 for this, but waiting would not help

    if status in BUSY_STATUSES:
        response = getattr(error, "response", None)  # not every library's error has one
        wait = retry_after(getattr(response, "headers", {}))
        return A2AError("the model is busy: try again shortly", http=503, retry_after=wait)

    message += MEANING_OF_STATUS.get(status, "") + advice_for(status, words, from_settings)

    if not _may_be_about_the_tools(status, words):
        return A2AError(message)
    if BROKEN_CALL.search(words):
        return RecoverableError(message, reason=Reason.GARBLED_REPLY)
    return RecoverableError(message, reason=Reason.TOOLS_REFUSED)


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
