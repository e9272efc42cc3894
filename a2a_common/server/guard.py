"""The steps around one POST: read the envelope, check it, run the route, and reply."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..context import CONTEXT_HEADER, hide_values, read_context
from ..current_request import ServedRequest, serving
from ..envelope import A2AMessage, new_id
from ..errors import TRY_AGAIN_STATUSES, A2AError, Status
from ..log import excerpt, log, with_cause
from .checks import check_model_and_hints, check_token, read_bearer, read_depth, read_envelope
from .deadline import deadline, stop_at_hang_up
from .progress import watching

Handler = Callable[[Request], Awaitable[Response]]  # FastAPI's code that calls a route's function


@dataclass
class Guard:
    """The guard of one agent."""

    name: str
    models: Sequence[str]  # the models that a caller may ask for
    context_names: Sequence[str]  # the values that a caller must send in its context

    async def handle(self, run_route: Handler, http: Request) -> Response:
        """Run the route if the request passes every check. Send any failure as an envelope."""
        served = ServedRequest(trace_id=new_id())
        try:
            with serving(served), watching(served):
                async with deadline():
                    await self._admit(http, served)
                    async with stop_at_hang_up(http):
                        response = await run_route(http)
        except A2AError as error:
            served.cancelled = True  # this tells any thread that still works for it to stop
            failure = _final_if_acted(error, served)
            return self._failure(failure, served)

        log.info("[%s] %s replies: completed", served.trace_id, self.name)
        return response

    async def _admit(self, http: Request, served: ServedRequest) -> None:
        """Check the request, and note its facts in `served`. Raise to refuse it."""
        bearer = await read_bearer(http)
        try:
            request = await read_envelope(http)
        except A2AError:
            check_token(bearer)  # a stranger learns only that the token is wrong
            raise

        # We take the caller's trace id first, so that even a 401 has the same id in both logs.
        served.trace_id = request.trace_id or served.trace_id
        check_token(bearer)
        heard = excerpt(f"{request.sender}: {request.message}")
        log.info("[%s] %s hears from %s", served.trace_id, self.name, heard)

        check_model_and_hints(request, self.models)
        served.depth = read_depth(http)
        served.context = read_context(http.headers.get(CONTEXT_HEADER), self.context_names)

    def _failure(self, error: A2AError, served: ServedRequest) -> JSONResponse:
        """Our log gets the raw cause. The caller gets only our own words."""
        cause = hide_values(with_cause(error), served.context)
        log.warning("[%s] %s replies: %s, %s", served.trace_id, self.name, error.status, cause)

        reply = A2AMessage(
            sender=self.name, message=error.message, status=error.status, trace_id=served.trace_id
        )
        return JSONResponse(reply.model_dump(exclude_none=True), error.http, _headers_for(error))


@contextmanager
def keep_http_errors() -> Iterator[None]:
    """A route may raise `HTTPException`. Its author chose the code and the words, so both stay."""
    try:
        yield
    except HTTPException as error:
        status: Status = "rejected" if error.status_code < 500 else "failed"
        message = str(error.detail).strip() or "no cause given"
        raise A2AError(message, status, http=error.status_code) from error


def _headers_for(error: A2AError) -> Mapping[str, str]:
    cause = error.__cause__
    if isinstance(cause, HTTPException) and cause.headers:  # from `keep_http_errors`, just above
        return cause.headers

    headers = {}
    if error.http == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.retry_after:
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    return headers


def _final_if_acted(error: A2AError, served: ServedRequest) -> A2AError:
    """A caller tries again after "busy". If the run may have acted, that would act twice."""
    if error.http not in TRY_AGAIN_STATUSES or not served.may_have_acted:
        return error
    final = A2AError(
        "the model or the route was busy after the work had started, so the run may have acted: "
        "check what it did before you try again"
    )
    final.__cause__ = error.__cause__  # keeps the provider's words for our log
    return final
