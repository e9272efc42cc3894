"""Puts a model's error into our own words, with the cause and the fix.

A provider's words can hold a key or an account's name, so they go only to our own log.
"""

import re
from enum import Enum, auto

import httpx
import openai
from langchain_core import exceptions as langchain

from ..errors import A2AError, Status
from ..network import local_fault, retry_after

DECLINED = "the model declined to answer: reword the request"
CUT_OFF = "the model's answer was cut off: ask for less"

TIMED_OUT = (TimeoutError, openai.APITimeoutError, langchain.ModelTimeoutError)
UNREACHABLE = (
    ConnectionError,
    httpx.TransportError,
    openai.APIConnectionError,
    langchain.ModelConnectionError,
)
FILTER_CODES = ("content_filter", "content_policy_violation")
BUSY_STATUSES = (429, 503, 529)

# Some libraries give no HTTP status, but raise the LangChain error that stands for it.
STATUS_OF_ERROR = {
    langchain.ModelAuthenticationError: 401,
    langchain.ModelRateLimitError: 429,
}
MEANING_OF_STATUS = {
    401: ", so it refused the key",
    402: ", so the account is out of credit",
}
# This advice is only for the model that our settings name.
CHECK_THE_URL = ": check OPENAI_MODEL, and that OPENAI_BASE_URL ends in /v1"
ADVICE_FOR_STATUS = {
    400: ": check OPENAI_MODEL and OPENAI_TEMPERATURE, or shorten the request",
    401: ": check OPENAI_API_KEY; a key set in the shell wins over .env",
    402: ": check the billing for OPENAI_API_KEY",
    403: ": check that OPENAI_API_KEY may use OPENAI_MODEL",
    404: CHECK_THE_URL,
}
OTHER_ADVICE = ": try again, or check OPENAI_MODEL and the server at OPENAI_BASE_URL"

# How providers say that the model tried to call a tool, and got the syntax wrong.
BROKEN_CALL = re.compile("use_failed|failed to call|call validation|parse|parsing|malformed")


class Reason(Enum):
    """Why a request failed, when a simpler request with no tools may still work."""

    TOOLS_REFUSED = auto()  # the provider refused the tools, or the earlier calls in the thread
    GARBLED_REPLY = auto()  # the reply was blank or cut off, or its tool call was broken


class RecoverableError(A2AError):
    """The only kind of error after which the writer goes on. Its `reason` says how."""

    def __init__(
        self, message: str, status: Status = "failed", *, reason: Reason = Reason.GARBLED_REPLY
    ) -> None:
        super().__init__(message, status, try_plain=True)
        self.reason = reason


def explain(error: Exception, *, from_settings: bool) -> A2AError:
    """Our error for a model's error. `from_settings` says whether our settings made that model."""
    if isinstance(error, A2AError):
        return A2AError(error.message, error.status, error.http)
    if isinstance(error, TIMED_OUT):
        return A2AError("the model timed out: increase A2A_TIMEOUT", http=504)
    if isinstance(error, UNREACHABLE):
        address = "OPENAI_BASE_URL" if from_settings else "its address"
        fix = local_fault(error) or f"Start it, or check {address}"
        return A2AError(f"cannot reach the model. {fix}")
    if isinstance(error, langchain.ContextOverflowError) or "context_length_exceeded" in _words(
        error
    ):
        return A2AError("the conversation is too long for the model: start a new thread")
    if getattr(error, "code", None) in FILTER_CODES:
        return A2AError(DECLINED, "rejected", http=422)

    status = _status_of(error)
    if status:
        return _explain_status(error, status, from_settings)

    advice = CHECK_THE_URL if from_settings else ""
    message = f"the model sent an error or no chat reply{advice}"
    return RecoverableError(message, reason=Reason.TOOLS_REFUSED)


def _explain_status(error: Exception, status: int, from_settings: bool) -> A2AError:
    message = f"the model answered HTTP {status}"
    words = _words(error)
    if "insufficient_quota" in words:
        status = 402  # OpenAI sends 429 for this, but waiting would not help

    if status in BUSY_STATUSES:
        response = getattr(error, "response", None)
        wait = retry_after(response.headers) if response is not None else 0
        return A2AError("the model is busy: try again shortly", http=503, retry_after=wait)

    message += MEANING_OF_STATUS.get(status, "")
    if from_settings:
        message += ADVICE_FOR_STATUS.get(status, OTHER_ADVICE)

    if not _is_about_the_tools(status, words):
        return A2AError(message)
    if BROKEN_CALL.search(words):
        return RecoverableError(message, reason=Reason.GARBLED_REPLY)
    return RecoverableError(message, reason=Reason.TOOLS_REFUSED)


def _is_about_the_tools(status: int, words: str) -> bool:
    """Most providers refuse tools with a 400 or a 422. Some use a 404 or a 500, and say so."""
    return status in (400, 422) or "tool" in words


def _status_of(error: Exception) -> int | None:
    """The HTTP status that the error has, or stands for."""
    if status := getattr(error, "status_code", None):
        return int(status)
    for kind, status in STATUS_OF_ERROR.items():
        if isinstance(error, kind):
            return status
    return None


def _words(error: Exception) -> str:
    """All that the provider said, in lower case."""
    return f"{error} {getattr(error, 'body', '')}".lower()
