"""The steps around one POST: read the envelope, check it, run the route, and reply."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..context import CONTEXT_HEADER, hide_values, read_context
from ..current_request import ServedRequest, serving
from ..envelope import A2AMessage, new_id
from ..errors import A2AError, Status
from ..log import excerpt, log, with_cause
from .checks import check_caller, check_model_and_hints, read_depth, read_envelope
from .deadline import deadline, stop_at_hang_up

# Many callers try again after these codes. But a run that has started may have acted already.
BUSY_CODES = (429, 503)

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
            with serving(served):
                async with deadline():
                    await self._admit(http, served)
                    async with stop_at_hang_up(http):
                        response = await run_route(http)
        except A2AError as error:
            served.cancelled = True  # this tells any thread that still works for it to stop
            return self._failure(error, served)

        log.info("[%s] %s replies: completed", served.trace_id, self.name)
        return response

    async def _admit(self, http: Request, served: ServedRequest) -> None:
        """Check the request, and note its facts in `served`. Raise to refuse it."""
        try:
            request = await read_envelope(http)
        except A2AError:
            await check_caller(http)  # a stranger learns only that the token is wrong
            raise

        # We take the caller's trace id first, so that even a 401 has the same id in both logs.
        served.trace_id = request.trace_id or served.trace_id
        await check_caller(http)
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
        code = 502 if error.http in BUSY_CODES else error.http
        return JSONResponse(reply.model_dump(exclude_none=True), code, _headers_for(error))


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

    return {"WWW-Authenticate": "Bearer"} if error.http == 401 else {}
