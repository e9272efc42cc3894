"""Decides whether an agent's reply is an answer. If it is not, says why, and what to fix."""

import json
import re

import httpx
from pydantic import ValidationError

from ..context import CONTEXT_HEADER, hide_values
from ..envelope import A2AMessage, field_of, read_json, validate
from ..errors import FAILED_CALL_PATTERN, NO_RESEARCH, A2AError
from ..log import excerpt, hide, log, log_traceback, root_of
from ..network import local_fault
from .transport import DeadlineError

ANSWERED = "answered HTTP"
# What to do about a reply that has no envelope.
ADVICE_FOR_STATUS = {
    401: "Check the token that the tool sends",
    403: "Check that the tool's token may use this agent",
    413: "The question is too large, so send a shorter one",
}
OTHER_ADVICE = "Check that the agent is up and not overloaded, and that its URL ends in /a2a"

# When a failure passes through several agents, each of them puts words like these in front:
#     http://host/a2a answered HTTP 502: no research, so no brief. A2A call failed (failed):
_PASSED_ON = re.compile(
    rf"(?<!\S)\S+ {ANSWERED} \d+: ({re.escape(NO_RESEARCH)} )?{FAILED_CALL_PATTERN.pattern}"
)


def checked_reply(response: httpx.Response, request: A2AMessage, name: str) -> A2AMessage:
    """The reply, if it is a completed answer from the agent `name`. Otherwise, raise."""
    answered = f"{response.url} {ANSWERED} {response.status_code}"
    reply = _read_envelope(response, answered)

    if reply.status != "completed" or not response.is_success:
        # An HTTP error is a failure, even if the envelope in it says "completed".
        status = "failed" if reply.status == "completed" else reply.status
        cause = f"{answered}: {_without_our_secrets(reply.message, response.request)}"
        raise A2AError(_PASSED_ON.sub("", cause), status)  # this leaves only the original cause

    is_an_echo = reply == request  # some servers send back whatever they get
    if reply.sender != name or is_an_echo:
        raise A2AError(f"{answered} as {reply.sender!r}, not as {name!r}: check the URL")

    if reply.model_extra:  # this is no error, so that you can update a server before its callers
        log.warning("ignoring unknown envelope fields: %s", excerpt(", ".join(reply.model_extra)))
    return reply


def _read_envelope(response: httpx.Response, answered: str) -> A2AMessage:
    try:
        fields = read_json(response.content)
    except A2AError:
        raise _no_envelope(response, answered) from None

    try:
        return validate(fields)
    except A2AError as error:
        if not response.is_success:  # an error page in JSON, such as FastAPI's 404
            raise _no_envelope(response, answered) from None
        raise A2AError(f"{answered}, but {error}: fix it, or update the older side") from None


def _no_envelope(response: httpx.Response, answered: str) -> A2AError:
    fix = ADVICE_FOR_STATUS.get(response.status_code, OTHER_ADVICE)
    sent = _without_our_secrets(response.text, response.request) or "nothing"
    return A2AError(f"{answered} with no envelope. {fix}. It sent: {sent}")


def _without_our_secrets(text: str, request: httpx.Request) -> str:
    """The other side's words may repeat our headers. They go on to our error and to the log."""
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    context = json.loads(request.headers.get(CONTEXT_HEADER, "{}"))
    return hide_values(hide(text, token), context)


def explain(error: Exception, name: str, url: str) -> A2AError:
    """Our own words for any error from a call to the agent `name`."""
    if isinstance(error, A2AError):
        return error
    if isinstance(error, ValidationError) and error.title == A2AMessage.__name__:
        field = field_of(error.errors()[0])  # usually in our own request
        return A2AError(f"the envelope is wrong ({field})", "rejected")
    if isinstance(error, DeadlineError):
        return A2AError(f"{url} {error}")
    if isinstance(error, httpx.ConnectError):
        fix = local_fault(error) or _how_to_start(name, url)
        return A2AError(f"cannot connect to {url} ({root_of(error)}). {fix}")

    # From here on, we give only the error's type, because its text can repeat the token.
    kind = type(error).__name__
    if isinstance(error, httpx.HTTPError | httpx.InvalidURL):
        return A2AError(f"the call to {url} broke ({kind}): check the URL and the {name}'s log")

    log_traceback(f"the tool call_{name}", error)
    return A2AError(f"the code of the tool call_{name} raised {kind}: see the traceback in the log")


def _how_to_start(name: str, url: str) -> str:
    if name != "researcher":
        return f"Start the {name}"
    port = httpx.URL(url).port or 8000
    return f"Start the researcher with: uvicorn a2a_server:app --port {port}"
